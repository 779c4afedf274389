"""The keywords of a schema that hold no further schema, put into JSON Schema 2020-12's form."""

import json
import math
import re
import warnings
from functools import lru_cache
from typing import Any

from apps.catalog.openapi.loose import flag, listed, text
from apps.catalog.openapi.shapes import Schema

_TYPES = {
    **{name: name for name in ("string", "integer", "number", "boolean", "array", "object", "null")},
    **{"int": "integer", "long": "integer", "float": "number", "double": "number", "bool": "boolean"},
    **{"file": "string", "str": "string", "date": "string", "list": "array", "dict": "object"},
}
_TEXTS = frozenset({"title", "description", "format", "contentMediaType", "contentEncoding"})
_FLAGS = frozenset({"readOnly", "writeOnly", "deprecated", "uniqueItems"})
_COUNTS = frozenset({"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"})
_BOUNDS = frozenset({"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"})


def plain(node: dict[str, Any]) -> Schema:
    schema: Schema = {}
    for key, value in node.items():
        if key == "type":
            names = ["null" if name is None else text(name).lower() for name in listed(value)]
            if types := list(dict.fromkeys(_TYPES[name] for name in names if name in _TYPES)):
                schema["type"] = types[0] if len(types) == 1 else types
            if "file" in names:
                schema["format"] = "binary"
        elif key in _TEXTS:
            if words := text(value):
                schema[key] = words
        elif key in _FLAGS:
            if flag(value):
                schema[key] = True
        elif key in _COUNTS:
            if (count := _number(value)) is not None and count >= 0:
                schema[key] = int(count)
        elif key in _BOUNDS:
            if (bound := _number(value)) is not None and (key != "multipleOf" or bound > 0):
                schema[key] = bound
        elif (
            key in ("default", "const")
            or (key == "example" and isinstance(value, str | int | float))
            or (key == "enum" and isinstance(value, list) and value)
            or (key == "pattern" and isinstance(value, str) and compiles(value))
        ):
            schema[key] = value
        elif key == "x-expansionResources":
            schema["x-expandable"] = True
    for exclusive, inclusive in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if inclusive in schema and flag(node.get(exclusive)):
            schema[exclusive] = schema.pop(inclusive)
    if isinstance(kind := schema.get("type"), str):
        if "enum" in schema:
            schema["enum"] = [_typed(value, kind) for value in schema["enum"]]
        for key in ("default", "const"):
            if key in schema:
                schema[key] = _typed(schema[key], kind)
    return schema


def or_null(schema: Schema) -> Schema:
    if "$ref" in schema or "allOf" in schema or "oneOf" in schema or "const" in schema:
        notes: Schema = {key: schema.pop(key) for key in ("description", "readOnly", "x-expandable") if key in schema}
        return {**notes, "anyOf": [schema, {"type": "null"}]}
    if "anyOf" in schema:
        schema["anyOf"].append({"type": "null"})
    if "type" in schema and "null" not in listed(schema["type"]):
        schema["type"] = [*listed(schema["type"]), "null"]
    if "enum" in schema and None not in schema["enum"]:
        schema["enum"] = [*schema["enum"], None]
    return schema


@lru_cache(1024)
def compiles(pattern: str) -> bool:
    """A pattern in another language's dialect would break every check of a value, so the API is left to apply it."""
    try:
        with warnings.catch_warnings(action="ignore"):
            re.compile(pattern)
    except re.error, RecursionError, OverflowError:
        return False
    return True


def _number(value: Any) -> int | float | None:
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,30}(\.\d+)?", value):
        value = float(value) if "." in value else int(value)
    return value if type(value) is int or (type(value) is float and math.isfinite(value)) else None


def _typed(value: Any, kind: str) -> Any:
    """A listed value, quoted or not as its type asks."""
    if kind == "string" and isinstance(value, int | float):
        return json.dumps(value)
    if kind in ("integer", "number") and (number := _number(value)) is not None:
        return number
    return value == "true" if kind == "boolean" and value in ("true", "false") else value
