"""Checking a value that may be unfinished.

A JSON Schema validator alone can't do this job: a missing property is a slot to ask for rather than an error, a value
may be still to come, and an undeclared property is an error even where the schema is silent about it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from fractions import Fraction
from itertools import islice
from typing import Any

from apps.base import patterns
from apps.base.jsons import Json
from apps.catalog.openapi.shapes import DEFS, Schema
from apps.rails.wire import formats, media, schemas

MOST_READINGS = 1000

_DELEGATED = frozenset(
    """type enum const minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems
    uniqueItems contains minContains maxContains maxProperties propertyNames not""".split()  # noqa: SIM905
)
_NEVER: Schema = {"not": {}}


class Later(str):
    """Stands for a value that an earlier step will supply."""


@dataclass
class Findings:
    errors: list[str] = field(default_factory=list)
    missing: dict[str, list[Any]] = field(default_factory=dict)  # The schemas of each slot.
    misformatted: list[str] = field(default_factory=list)  # Errors only in what an agent or a person gave.
    wrong_type: bool = False

    def add(self, other: Findings) -> None:
        self.errors += other.errors
        self.missing |= other.missing
        self.misformatted += other.misformatted


class Checker:
    def __init__(self, named: schemas.Named) -> None:
        from jsonschema import Draft202012Validator

        self._named = named
        self._validator = Draft202012Validator({"$defs": named})
        # Branches often share their properties, and checking those afresh for each is exponential in the depth.
        self._known: dict[tuple[object, ...], Findings] = {}

    def check(self, slot: str, value: Json, given: list[Any]) -> Findings:
        """The findings under the branch of each `oneOf` and `anyOf` that fits best."""
        if isinstance(value, Later):
            return Findings()
        key = (slot, id(value), *map(id, given))
        if key not in self._known:
            tried = []
            start = [_NEVER if schema is False else schema for schema in given]
            for flat in islice(self._readings(value, start, frozenset()), MOST_READINGS):
                tried.append(found := self._check_flat(slot, value, flat))
                if not (found.errors or found.missing or found.misformatted):
                    break
            self._known[key] = min(
                tried, key=lambda f: (f.wrong_type, len(f.errors), len(f.missing), len(f.misformatted))
            )
        return self._known[key]

    def _readings(self, value: Json, given: list[Any], decided: frozenset[tuple[int, str]]) -> Iterator[list[Schema]]:
        flat = schemas.parts(given, self._named)
        for part in flat:
            for keyword in ("oneOf", "anyOf", "if"):
                if part.get(keyword) and (id(part), keyword) not in decided:
                    for option in self._options(value, part, keyword):
                        yield from self._readings(value, [*given, option], decided | {(id(part), keyword)})
                    return
        yield flat

    def _options(self, value: Json, part: Schema, keyword: str) -> list[Any]:
        if keyword == "if":
            return [part.get("then" if self._validator.evolve(schema=part["if"]).is_valid(value) else "else")]
        options: list[Schema] = part[keyword]
        if isinstance(value, dict) and (rule := part.get("discriminator")):
            tag = str(value.get(rule["propertyName"]))
            wanted = rule["mapping"].get(tag, DEFS + tag)
            named = [option for option in options if option.get("$ref", "").lower() == wanted.lower()]
            return [option for option in named if option["$ref"] == wanted] or named or options
        return options

    def _check_flat(self, slot: str, value: Json, flat: list[Schema]) -> Findings:
        if isinstance(value, dict) and schemas.is_file(flat):
            return self.check(slot, value, [media.FILE_OBJECT])
        found = Findings()
        for part in flat:
            if rules := {keyword: part[keyword] for keyword in part if keyword in _DELEGATED}:
                for error in self._validator.evolve(schema=rules).iter_errors(value):
                    found.wrong_type |= error.validator == "type"
                    found.errors.append(f"{slot}: {_shorten(error.message, value)}")
            if isinstance(value, str) and "pattern" in part and not _matches(part["pattern"], value):
                found.errors.append(f"{slot} must match the pattern {part['pattern']}")
            # In binary floating point, 19.99 is no multiple of 0.01.
            if type(value) in (int, float) and (step := part.get("multipleOf")) and _exact(value) % _exact(step):
                found.errors.append(f"{slot} must be a multiple of {step}")
        if isinstance(value, str) and (complaint := formats.complaint(value, flat)):
            found.misformatted.append(f"{slot} {complaint}, not {value[:80]!r}")
        if isinstance(value, dict) and not found.wrong_type:
            self._check_object(slot, value, flat, found)
        elif isinstance(value, list) and not found.wrong_type:
            for index, item in enumerate(value):
                if given := schemas_at(index, flat):
                    found.add(self.check(f"{slot}.{index}", item, given))
        return found

    def _check_object(self, slot: str, value: dict[str, Json], flat: list[Schema], found: Findings) -> None:
        needed = schemas.required(flat, self._named)
        needed += [n for part in flat for key in value for n in part.get("dependentRequired", {}).get(key, ())]
        for key, item in value.items():
            given = schemas_at(key, flat)
            if given is None:  # A value may fit several branches of an `anyOf` at once.
                loose = [option for part in flat if "discriminator" not in part for option in part.get("anyOf", ())]
                others = schemas.parts(loose, self._named)
                given = schemas.properties(others).get(key, [])[:1] or None
            if given is None:
                found.errors.append(unknown(f"{slot}.{key}", [f"{slot}.{name}" for name in schemas.properties(flat)]))
            else:
                found.add(self.check(f"{slot}.{key}", item, given))
        found.missing |= {f"{slot}.{name}": schemas_at(name, flat) or [] for name in needed if name not in value}
        if not value and not needed and any(part.get("minProperties") for part in flat):
            found.errors.append(f"{slot} must not be empty")


def schemas_at(key: str | int, flat: list[Schema]) -> list[Any] | None:
    """The schemas of a property or an item. None if there is no such property."""
    if isinstance(key, int):
        items = [[*part.get("prefixItems", ())[key : key + 1], part.get("items")][0] for part in flat]
        return [item for item in items if item is not None]
    found = [part["properties"][key] for part in flat if key in part.get("properties", ())]
    found += [s for part in flat for pattern, s in part.get("patternProperties", {}).items() if _matches(pattern, key)]
    if found:
        return found
    further = [part[k] for part in flat for k in ("additionalProperties", "unevaluatedProperties") if k in part]
    if further:
        return None if any(schema is False for schema in further) else further
    is_closed = any(part.get("properties") or part.get("patternProperties") for part in flat)
    return None if is_closed and key not in schemas.required(flat, {}) else []


def unknown(slot: str, known: list[str]) -> str:
    problem = f"{slot[:200]} is not an input of this operation"
    prefix = slot[: slot.rfind(".") + 1]
    if close := get_close_matches(slot.removeprefix(prefix)[:200], [name.removeprefix(prefix) for name in known], 1):
        return f"{problem} (did you mean {close[0] if close[0] in known else prefix + close[0]}?)"
    return f"{problem} (it takes {', '.join(known[:30]) or 'none here'}{', …' * (len(known) > 30)})"


def _matches(pattern: str, text: str) -> bool:
    found = patterns.search(pattern, text)
    return bool(re.search(pattern, text)) if found is None else found


def _exact(number: float) -> Fraction:
    return Fraction(str(number))


def _shorten(message: str, value: Json) -> str:
    shown = repr(value)
    return (message.replace(shown, "the value") if len(shown) > 60 else message)[:400]
