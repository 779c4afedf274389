"""Reading a JSON or YAML document that came from outside, into plain JSON values.

YAML scalars follow YAML 1.2, so `on`, `no` and dates stay text, and every key is text, as `200:` is meant to be.
"""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from apps.base.errors import Refused
from apps.base.jsons import DEEPEST_NESTING, Json, JsonObject, is_deeper

LARGEST_DOCUMENT = 128 * 1024 * 1024
MOST_ALIASED_VALUES = 2_000_000
CHARACTERS_PER_VALUE = 50  # A long text that an alias repeats counts as several values.

_WORDS = {
    **dict.fromkeys(["", "~", "null", "Null", "NULL"]),
    **dict.fromkeys(["true", "True", "TRUE"], True),
    **dict.fromkeys(["false", "False", "FALSE"], False),
}
# A leading zero marks a code, such as a postcode, which a number would spoil.
_NUMBER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,99}|(?=\.[0-9]))(\.[0-9]*)?([eE][-+]?[0-9]{1,2})?")
_STRAYS = {"\t": "indent with spaces, not tabs", "`": "remove the Markdown fence"}
_PLAIN_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


def read_file(path: Path | str, *, largest: int = LARGEST_DOCUMENT, **options: Any) -> Json:
    """The document in a file. It takes the options of `parse`."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise Refused(f"Can't read {path}: {error.strerror}.") from None
    return parse(data, str(path), largest=largest, **options)


def parse(
    data: bytes | str,
    name: str = "The document",
    *,
    largest: int = LARGEST_DOCUMENT,
    as_text: Collection[str] = (),
    on_repeat: Callable[[str], None] | None = None,
) -> Json:
    """Raises Refused, naming the line where there is one.

    `as_text` names top-level YAML keys whose values are text however they look (`version: 1.10`). A key given twice
    with different values is refused, unless `on_repeat` takes the complaint, and then the last value holds.
    """
    if len(data) > largest:
        raise Refused(f"{name} is larger than {largest:,} bytes.")
    try:
        text = data.removeprefix("\ufeff") if isinstance(data, str) else data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise Refused(f"{name}, line {line}: this isn't UTF-8 text. Save the file as UTF-8.") from None
    if not text or text.isspace():
        raise Refused(f"{name} is empty.")
    reader = _Reader(name, as_text, on_repeat)
    if re.match(r'\s*(\{\s*["}/]|\[\s*[\[{"\]]|/[/*])', text) and not name.endswith((".yaml", ".yml")):
        return reader.from_json(text)
    try:
        return reader.from_json(text)  # JSON under any name is read as JSON, whose escapes YAML parsers get wrong.
    except Refused:
        return reader.from_yaml(text)


@dataclass(slots=True)
class _Open:
    """A YAML mapping or sequence that is being read. A mapping's items alternate between keys and values."""

    is_mapping: bool
    anchor: str | None
    line: int
    items: list[Json]
    size: int = 1
    height: int = 1


@dataclass
class _Reader:
    name: str
    as_text: Collection[str]
    on_repeat: Callable[[str], None] | None

    def from_json(self, text: str) -> Json:
        try:
            document = json.loads(text, object_pairs_hook=self.mapping, parse_constant=str, strict=False)
        except json.JSONDecodeError as error:
            raise Refused(f"{self.name}, line {error.lineno}: this isn't valid JSON ({error.msg}).") from None
        except RecursionError:
            raise self.too_deep() from None
        except ValueError:
            raise Refused(f"{self.name} holds a number that is too long.") from None
        if is_deeper(document):
            raise self.too_deep()
        return document

    def from_yaml(self, text: str) -> Json:
        import yaml

        try:
            documents = [each for each in self.build(yaml.parse(text, yaml.CSafeLoader)) if each is not None]
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            start = "".join(text.split("\n")[line - 1 : line]).lstrip(" ")[:1]
            cause = _STRAYS.get(start, error.problem)
            if pasted := re.search(r"^[ -]*[\w-]+:\xa0", text, re.MULTILINE):
                line, cause = text.count("\n", 0, pasted.end()) + 1, "replace the no-break space after the colon"
            raise Refused(f"{self.name}, line {line}: this isn't valid YAML ({cause}).") from None
        except yaml.reader.ReaderError as error:
            line = text.encode().count(b"\n", 0, error.position) + 1
            raise Refused(f"{self.name}, line {line}: this isn't valid YAML ({error.reason}).") from None
        if len(documents) != 1:
            raise Refused(f"{self.name} holds {len(documents)} documents. It should hold one.")
        return documents[0]

    def build(self, events: Any) -> list[Json]:
        """Works from the parser's events, so that limits apply while reading, and no tag can make an object."""
        stack = [_Open(False, None, 1, [])]
        anchors: dict[str, tuple[Json, int, int]] = {}
        aliased = 0
        for event in events:
            kind, top = type(event).__name__, stack[-1]
            if kind == "ScalarEvent":
                value, size, height, anchor = event.value, 1 + len(event.value) // CHARACTERS_PER_VALUE, 0, event.anchor
                is_text = top.is_mapping and (
                    len(top.items) % 2 == 0 or (len(stack) == 2 and top.items[-1] in self.as_text)
                )
                if not is_text and (event.implicit[0] or event.tag in _PLAIN_TAGS):
                    value = _scalar(value)
            elif kind in ("MappingStartEvent", "SequenceStartEvent"):
                if len(stack) > DEEPEST_NESTING:
                    raise self.too_deep()
                stack.append(_Open(kind == "MappingStartEvent", event.anchor, event.start_mark.line + 1, []))
                continue
            elif kind in ("MappingEndEvent", "SequenceEndEvent"):
                done, top = stack.pop(), stack[-1]
                value = self.merged(done) if done.is_mapping else done.items
                size, height, anchor = done.size, done.height, done.anchor
            elif kind == "AliasEvent":
                where = f"{self.name}, line {event.start_mark.line + 1}"
                if event.anchor not in anchors:
                    raise Refused(f"{where}: the alias *{event.anchor} has no finished anchor before it.")
                (value, size, height), anchor = anchors[event.anchor], None
                if (aliased := aliased + size) > MOST_ALIASED_VALUES:
                    raise Refused(f"{where}: its aliases expand to more than {MOST_ALIASED_VALUES:,} values.")
                if len(stack) + height > DEEPEST_NESTING:
                    raise self.too_deep()
            else:
                continue
            if top.is_mapping and len(top.items) % 2 == 0 and not isinstance(value, str):
                raise Refused(f"{self.name}, line {event.start_mark.line + 1}: a key must be text. Put it in quotes.")
            if anchor:
                anchors[anchor] = value, size, height
            top.items.append(value)
            top.size += size
            top.height = max(top.height, height + 1)
        return stack[0].items

    def merged(self, done: _Open) -> JsonObject:
        mapping = self.mapping(list(zip(done.items[::2], done.items[1::2], strict=True)), done.line)
        if "<<" in mapping:
            bases = mapping.pop("<<")
            for base in bases if isinstance(bases, list) else [bases]:
                if not isinstance(base, dict):
                    raise Refused(f"{self.name}, line {done.line}: `<<` can merge only mappings.")
                mapping = {**base, **mapping}
        return mapping

    def mapping(self, pairs: list[tuple[str, Json]], line: int | None = None) -> JsonObject:
        mapping = dict(pairs)
        if len(mapping) < len(pairs):
            for key in dict.fromkeys(key for key, value in pairs if mapping[key] != value):
                where = f"{self.name}, in the mapping at line {line}" if line else self.name
                complaint = f"{where}: the key {key[:80]!r} is given twice, with different values."
                if self.on_repeat is None:
                    raise Refused(complaint)
                self.on_repeat(complaint)
        return mapping

    def too_deep(self) -> Refused:
        return Refused(f"{self.name} is nested more than {DEEPEST_NESTING} levels deep.")


def _scalar(text: str) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if number := _NUMBER.fullmatch(text):
        return float(text) if number.lastindex else int(text)
    return text
