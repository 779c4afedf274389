"""The shapes that a secret takes on its way through a program."""

import base64
import html
import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus, unquote

# Shorter values occur by chance, and masking them would garble ordinary output.
SHORTEST_SECRET = 4
SHORTEST_FRAGMENT = 8

_SECRET_NAME = re.compile(r"secret|pass|pwd|token|key|credential|auth|private|sig", re.IGNORECASE)
_URL = re.compile(r"[a-z][a-z0-9+.-]*://(?:([^/@]*)@)?[^/?#]*(.*)", re.IGNORECASE)


def forms_of(secret: str) -> set[str]:
    secret = secret.strip()
    if len(secret) < SHORTEST_SECRET:
        return set()
    parts = {part for part in _parts(secret) if len(part) >= SHORTEST_FRAGMENT}
    encoded = {form for value in (secret, *parts) for form in _encodings(value) if len(form) >= SHORTEST_FRAGMENT}
    return {secret} | parts | encoded


def _parts(secret: str) -> Iterator[str]:
    """The secret pieces of a JSON document, a key file, a URL or `user:password`."""
    try:
        document = json.loads(secret)
    except ValueError, RecursionError:
        document = None
    if isinstance(document, dict | list):
        for name, value in _leaves(document):
            if _SECRET_NAME.search(name) or _looks_random(value):
                yield value
            yield from _parts(value)
    elif "\n" in secret:
        for line in map(str.strip, secret.splitlines()):
            if not line.startswith("-----"):
                yield from (line, line.partition("=")[2].strip("\"' "))
    elif url := _URL.fullmatch(secret):
        password = (url[1] or "").rpartition(":")[2]
        yield from (password, unquote(password))
        yield from filter(_looks_random, re.split(r"[/?&=#]", url[2]))
    elif pair := re.fullmatch(r"(?:[^\s:]+:|Bearer |Basic |token )(.+)", secret):
        yield pair[1]


def _leaves(document: Any) -> Iterator[tuple[str, str]]:
    """Without recursion, since a secret may be nested to any depth."""
    unseen = [("", document)]
    while unseen:
        name, value = unseen.pop()
        if isinstance(value, dict):
            unseen += value.items()
        elif isinstance(value, list):
            unseen += [(name, item) for item in value]
        elif isinstance(value, str | int):
            yield name, str(value)


def _looks_random(value: str) -> bool:
    """Tells `T0123ABCD` from `services` and `us-east-1`, which are no secret even inside one."""
    return len(value) >= 16 or (len(value) >= 10 and any(map(str.isdigit, value)))


def _encodings(value: str) -> Iterator[str]:
    raw = value.encode(errors="replace")
    for escaped in (json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1]):
        yield from (escaped, escaped.replace("/", "\\/"))
    for quoted in (quote(raw), quote(raw, safe=""), quote_plus(raw)):
        yield from (quoted, re.sub("%..", lambda match: match[0].lower(), quoted))
    yield from (html.escape(value), repr(value)[1:-1], raw.hex(), raw.hex().upper())
    for encode in (base64.b64encode, base64.urlsafe_b64encode):
        yield encode(raw).decode()
        # Inside a longer text the secret starts at any of three offsets; keep the characters that it alone decides.
        for offset in range(3):
            yield encode(bytes(offset) + raw).decode()[(offset * 8 + 5) // 6 : (offset + len(raw)) * 8 // 6]
    yield from base64.encodebytes(raw).decode().splitlines()
