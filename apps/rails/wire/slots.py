"""The inputs of an operation, by name: `repo`, `path.id` where names clash, `body`, `body.title`, `body.lines.0`."""

import json
import math
import re
from collections.abc import Iterable
from typing import Any, TypedDict

from apps.base.errors import Refused
from apps.base.jsons import Json, JsonObject
from apps.catalog.openapi.shapes import Parameter, Schema
from apps.rails.wire import bodies, media, schemas, styles
from apps.rails.wire.checking import Checker, Findings, Later, schemas_at, unknown
from apps.rails.wire.operation import Operation

DEEPEST_INPUT = 32

Path = list[str | int]


class Slot(TypedDict):
    slot: str
    schema: Schema


def names(op: Operation) -> list[str]:
    return [*op["parameters"], *["body"] * bool(op["body"])]


def canonical(op: Operation, slot: str) -> str:
    return ".".join(map(str, _locate(op, slot)[0]))


def schema_of(op: Operation, slot: str) -> Schema:
    return schemas.small(_locate(op, slot)[1], op["named"])


def get(op: Operation, inputs: JsonObject, slot: str) -> Json:
    value: Json = inputs
    for key in _locate(op, slot)[0]:
        try:
            value = value[key]
        except LookupError, TypeError:
            return None
    return value


def accept(op: Operation, inputs: JsonObject, later: Iterable[str] = ()) -> JsonObject:
    """The inputs under their canonical names. Anything wrong or unknown is refused; something missing is not."""
    accepted: JsonObject = {}
    for slot in sorted(inputs, key=lambda slot: slot != "body"):
        if get(op, accepted, slot) is not None:
            raise Refused(f"{canonical(op, slot)} is given twice.")
        accepted = _set(op, accepted, slot, inputs[slot])
    _examine(op, with_later(op, accepted, later))
    return accepted


def put(
    op: Operation, inputs: JsonObject, slot: str, value: Json, later: Iterable[str] = (), *, converting: bool = False
) -> JsonObject:
    """With `converting`, 42 and "42" are the same in a body too: nobody is there to correct a flow's own values."""
    changed = _set(op, inputs, slot, value, converting)
    _examine(op, with_later(op, changed, later))
    return changed


def check(slot: str, value: Json, schema: Schema) -> None:
    """For a slot that is no operation's. The schema holds no references."""
    _check_json(slot, value, 1)
    _refuse_errors(Checker({}).check(slot, _as_declared(value, schemas.types([schema])), [schema]))


def check_formats(
    op: Operation, inputs: JsonObject, later: Iterable[str] = (), found: JsonObject | None = None
) -> None:
    """For what an agent or a person gave. What was `found` in an API's own replies is passed on as it is."""
    excused = _examine(op, found).misformatted if found else []
    given = _examine(op, with_later(op, inputs, later)).misformatted
    _refuse_errors(Findings([complaint for complaint in given if complaint not in excused]))


def missing(op: Operation, inputs: JsonObject, later: Iterable[str] = ()) -> list[Slot]:
    found = _examine(op, with_later(op, inputs, later))
    return [{"slot": slot, "schema": schemas.small(given, op["named"])} for slot, given in found.missing.items()]


def with_later(op: Operation, inputs: JsonObject, later: Iterable[str]) -> JsonObject:
    """The inputs as they will be sent, with a placeholder for each value that is still to come."""
    fixed = {slot: only for slot, p in op["parameters"].items() if (only := _only_value(op, p)) is not None}
    inputs = fixed | inputs
    for slot in later:
        if get(op, inputs, slot) is None:
            inputs = _set(op, inputs, slot, Later(f"{{{slot}}}"))
    return inputs


def _examine(op: Operation, inputs: JsonObject) -> Findings:
    checker, found = Checker(op["named"]), Findings()
    for slot, parameter in op["parameters"].items():
        if slot in inputs:
            found.add(checker.check(slot, inputs[slot], [parameter["schema"]]))
        elif parameter["required"]:
            found.missing[slot] = _top(op, slot)
    if (body := op["body"]) and "body" not in inputs:
        # Swagger specs seldom mark a body as required, so required properties count. `body: null` sends none.
        empty = checker.check("body", {}, [body["schema"]])
        if empty.missing and not empty.errors and not schemas.is_file([body["schema"]]):
            found.missing |= empty.missing
        elif body["required"]:
            found.missing["body"] = [body["schema"]]
    elif body and (inputs["body"] is not None or body["required"]):
        found.add(checker.check("body", inputs["body"], [body["schema"]]))
    for name in op.get("waived", ()):
        found.missing.pop(name, None)
    _refuse_errors(found)
    # What can't be put on the wire is refused now, rather than after someone has approved it.
    styles.serialise(op, inputs)
    if body and inputs.get("body") is not None and not any(slot.startswith("body.") for slot in found.missing):
        bodies.encode(body, inputs["body"], op["named"])
    return found


def _refuse_errors(found: Findings) -> None:
    if found.errors:
        raise Refused("; ".join(list(dict.fromkeys(found.errors))[:8]) + ".")


def _set(op: Operation, inputs: JsonObject, slot: str, value: Json, converting: bool = False) -> JsonObject:
    path, given = _locate(op, slot)
    _check_json(slot, value, len(path))
    if converting or path[0] in op["parameters"]:
        value = _as_declared(value, schemas.types(schemas.parts(given, op["named"], branches=True)))

    def placed(holder: Json, rest: Path) -> Json:
        if not rest:
            return value
        key = rest[0]
        if isinstance(key, str) and isinstance(holder, dict | None):
            return {**(holder or {}), key: placed((holder or {}).get(key), rest[1:])}
        if isinstance(key, int) and isinstance(holder, list | None) and key <= len(items := holder or []):
            return [*items[:key], placed([*items, None][key], rest[1:]), *items[key + 1 :]]
        raise Refused(f"{slot} has no place in what was given so far. Give the value that holds it, whole.")

    return dict(placed(inputs, path))


def _locate(op: Operation, slot: str) -> tuple[Path, list[Any]]:
    tops = {f"{p['in']}.{p['name']}": name for name, p in op["parameters"].items()} | {n: n for n in names(op)}
    top = _longest(slot, tops)
    if top is None:
        if clashing := [name for name, parameter in op["parameters"].items() if parameter["name"] == slot]:
            raise Refused(f"{slot} could mean {' or '.join(clashing)}. Use one of those names.")
        if op["body"] and slot in schemas.properties(schemas.parts(_top(op, "body"), op["named"], branches=True)):
            if media.kind(op["body"]["mediaType"]) in ("form", "multipart"):  # Swagger calls these parameters.
                return _locate(op, f"body.{slot}")
            raise Refused(f"{slot} belongs in the request body: give it as body.{slot}.")
        raise Refused(unknown(slot, names(op)) + ".")
    path: Path = [tops[top]]
    given, rest = _top(op, tops[top]), slot[len(top) :]
    while rest:
        rest = rest.removeprefix(".")
        flat = schemas.parts(given, op["named"], branches=True)
        declared, kinds = schemas.properties(flat), schemas.types(flat)
        name = _longest(rest, declared) or rest.partition(".")[0]
        is_index = re.fullmatch(r"[0-9]{1,6}", name) and ("array" in kinds or any("items" in part for part in flat))
        found = schemas_at(key := int(name) if is_index else name, flat)
        if (
            found is None
            or len(path) > DEEPEST_INPUT
            or (kinds and not is_index and not declared and "object" not in kinds)
        ):
            holder = ".".join(map(str, path))
            raise Refused(unknown(f"{holder}.{name}", [f"{holder}.{known}" for known in declared]) + ".")
        path, given, rest = [*path, key], found, rest[len(name) :]
    return path, given


def _longest(slot: str, known: Iterable[str]) -> str | None:
    """A name may itself hold dots."""
    return max((name for name in known if slot == name or slot.startswith(name + ".")), key=len, default=None)


def _top(op: Operation, name: str) -> list[Any]:
    if parameter := op["parameters"].get(name):
        return [{"description": parameter["description"]}, parameter["schema"]]
    return [op["body"]["schema"]] if op["body"] else []


def _only_value(op: Operation, parameter: Parameter) -> Json:
    """Nobody need be asked for a required parameter that can have only one value, such as an API version."""
    for part in schemas.parts([parameter["schema"]], op["named"]) if parameter["required"] else ():
        if len(choices := [part["const"]] if "const" in part else part.get("enum", ())) == 1:
            return choices[0]
    return None


def _as_declared(value: Json, kinds: set[str]) -> Json:
    """In a URL, 42 and "42" are the same, and APIs often return as one what they take as the other."""
    if type(value) is int and "string" in kinds and not kinds & {"integer", "number"}:
        return str(value)
    is_digits = type(value) is str and re.fullmatch(r"0|-?[1-9][0-9]{0,30}", value)
    return json.loads(value) if is_digits and "string" not in kinds and kinds & {"integer", "number"} else value


def _check_json(slot: str, value: Json, depth: int) -> None:
    if depth > DEEPEST_INPUT:
        raise Refused(f"{slot} is nested more than {DEEPEST_INPUT} levels deep.")
    if isinstance(value, dict | list):
        for item in [*value, *value.values()] if isinstance(value, dict) else value:
            _check_json(slot, item, depth + 1)
    elif isinstance(value, float) and not math.isfinite(value):
        raise Refused(f"{slot} holds {value}, which is not a JSON number.")
    elif isinstance(value, str) and re.search("[\ud800-\udfff]", value):
        raise Refused(f"{slot} holds half of a surrogate pair, which is not text.")
