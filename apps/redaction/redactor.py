"""Masks known secrets in text and JSON. Mask whole values first, and only then cut or chunk them."""

import marshal
from collections.abc import Iterable
from typing import Any

from ahocorasick_rs import BytesAhoCorasick, Implementation

from apps.redaction.forms import forms_of

MASK = "[redacted]"


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        forms = {form for secret in secrets for form in forms_of(secret)}
        # One pass over the text finds every form, however many tenants have secrets.
        patterns = [form.encode(errors="surrogatepass") for form in forms]
        self._finders = [BytesAhoCorasick(patterns, implementation=Implementation.ContiguousNFA)] if patterns else []
        self._has_numbers = any(form.removeprefix("-").isdecimal() for form in forms)

    def including(self, *secrets: str) -> Redactor:
        """A redactor that also masks values that aren't in the vault, such as a fetched access token."""
        wider = Redactor(secrets)
        wider._finders += self._finders
        wider._has_numbers |= self._has_numbers
        return wider

    def finds(self, value: Any) -> bool:
        return bool(self.json(value) != value)

    def text(self, text: str) -> str:
        raw = text.encode(errors="surrogatepass")
        found = [
            match[1:] for finder in self._finders for match in finder.find_matches_as_indexes(raw, overlapping=True)
        ]
        if not found:
            return text
        # Overlapping secrets become one mask, so no part of either survives.
        pieces, done = [], 0
        for start, end in sorted(found):
            if start >= done:
                pieces += [raw[done:start], MASK.encode()]
            done = max(done, end)
        return b"".join([*pieces, raw[done:]]).decode(errors="surrogatepass")

    def json(self, value: Any) -> Any:
        """Mask inside keys and values, so the result is still valid JSON."""
        return self._masked(value) if self._finders and value is not None and self._may_hold(value) else value

    def _may_hold(self, value: Any) -> bool:
        """One search, in place of one for each string. Unlike JSON, marshal writes them as they are, in UTF-8."""
        try:
            return self._has_numbers or any(
                each.find_matches_as_indexes(marshal.dumps(value)) for each in self._finders
            )
        except ValueError:  # A subclass, such as one of Django's choices.
            return True

    def _masked(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            return {self._masked(key): self._masked(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [self._masked(item) for item in value]
        return MASK if type(value) is int and self.text(str(value)) == MASK else value
