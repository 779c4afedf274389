"""A question's JSON Schema as a typed form. `decisions.answer` checks the result against the whole schema."""

import json
from collections.abc import Callable
from typing import Any

from django import forms

from apps.base.jsons import DEEPEST_NESTING, Json, JsonObject, is_deeper
from apps.inbox.models import Item
from apps.workspaces.showing import spelt_out, visible

Reader = Callable[[], Json]
MISSING = object()
INPUT_TYPES = {"date": "date", "email": "email", "uri": "url"}


class AnswerForm(forms.Form):
    def __init__(self, item: Item, data: Any = None) -> None:
        super().__init__(data, auto_id=f"%s-{item.pk.hex[-8:]}")
        self._read = self._add("answer", [], item.form or {"type": "string"}, required=True)

    def value(self) -> Json:
        return self._read()

    def _add(self, name: str, path: list[str], schema: Json, *, required: bool, needed: bool = True) -> Reader:
        """`required` is within the enclosing object. `needed` says that the object itself can't be left out."""
        schema, nullable = _without_null(schema if isinstance(schema, dict) else {})
        if schema.get("properties") and schema.get("type", "object") == "object":
            return self._add_object(name, path, schema, required=required, needed=needed and required)
        field, decode = _field(schema, alone=not path)
        is_list = schema.get("type") == "array"
        field.required = required and needed and not nullable and not (is_list and not schema.get("minItems"))
        label = " › ".join(path) or schema.get("title") or "Your answer"
        field.label = visible(label if field.required else f"{label} (optional)")
        field.help_text = visible(schema.get("description", ""))
        self.fields[name] = field

        def read() -> Json:
            if (given := self.cleaned_data[name]) not in (None, "") and (given != [] or (required and needed)):
                return decode(given)
            if required and needed:
                return [] if is_list else None
            return MISSING

        return read

    def _add_object(self, name: str, path: list[str], schema: JsonObject, *, required: bool, needed: bool) -> Reader:
        readers = {}
        for place, (key, part) in enumerate(schema["properties"].items()):
            title = (isinstance(part, dict) and part.get("title")) or key.replace("_", " ").capitalize()
            inner = f"{name}-{key if key.isascii() and key.isidentifier() else place}"
            readers[key] = self._add(
                inner, [*path, title], part, required=key in schema.get("required", ()), needed=needed
            )

        def read() -> Json:
            given = {key: value for key, reader in readers.items() if (value := reader()) is not MISSING}
            return given if given or needed else MISSING

        return read


def _without_null(schema: JsonObject) -> tuple[JsonObject, bool]:
    types, branches = schema.get("type"), schema.get("anyOf", [])
    if isinstance(types, list) and len(others := [t for t in types if t != "null"]) == 1:
        return {**schema, "type": others[0]}, "null" in types
    if len(branches) == 2 and {"type": "null"} in branches:
        other = branches[1 - branches.index({"type": "null"})]
        return {**schema, **(other if isinstance(other, dict) else {})}, True
    return schema, False


def _options(schema: Json) -> list[tuple[Json, str]]:
    if not isinstance(schema, dict):
        return []
    branches = [schema] if "const" in schema else schema.get("oneOf") or schema.get("anyOf") or []
    if branches and all(isinstance(branch, dict) and "const" in branch for branch in branches):
        return [(branch["const"], branch.get("title") or _wording(branch["const"])) for branch in branches]
    if "enum" in schema:
        return [(value, _wording(value)) for value in schema["enum"]]
    return [(True, "Yes"), (False, "No")] if schema.get("type") == "boolean" else []


def _wording(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _field(schema: JsonObject, *, alone: bool) -> tuple[forms.Field, Callable[[Any], Json]]:
    kind, default = schema.get("type"), schema.get("default")
    if isinstance(default, str) and default != spelt_out(default):
        default = None  # The person would send back characters that they can't see.
    items = schema.get("items") if kind == "array" else None
    if options := _options(items or schema):
        # A browser changes line breaks in a value, so only plain text stands for itself.
        plain = all(isinstance(value, str) and value and value.isprintable() for value, _ in options)
        key_of: Callable[[Json], str] = str if plain else json.dumps
        values = {key_of(value): value for value, _ in options}
        choices = [(key_of(value), visible(title)) for value, title in options]
        if items:
            chosen = [key_of(value) for value in default] if isinstance(default, list) else []
            several = forms.MultipleChoiceField(choices=choices, initial=chosen, widget=forms.CheckboxSelectMultiple)
            return several, lambda keys: [values[key] for key in keys]
        initial = None if default is None else key_of(default)
        return forms.ChoiceField(choices=choices, initial=initial, widget=forms.RadioSelect), values.__getitem__
    if kind in ("integer", "number"):
        number = forms.IntegerField if kind == "integer" else forms.FloatField
        field = number(min_value=schema.get("minimum"), max_value=schema.get("maximum"), initial=default)
        return field, lambda given: int(given) if abs(given) < 2**53 and given == int(given) else given
    if kind == "string":
        one_line = forms.TextInput({"type": INPUT_TYPES.get(schema.get("format", ""), "text")})
        widget = forms.Textarea({"rows": 4 if alone else 2}) if "format" not in schema else one_line
        text = forms.CharField(max_length=schema.get("maxLength"), initial=default, widget=widget)
        return text, lambda given: given.replace("\r\n", "\n")
    if isinstance(items, dict) and items.get("type") == "string":
        lines = forms.CharField(widget=forms.Textarea({"rows": 3, "placeholder": "One on each line"}))
        return lines, lambda given: [line.strip() for line in given.splitlines() if line.strip()]
    return JsonInput(initial=None if default is None else json.dumps(default)), lambda given: given[0]


class JsonInput(forms.CharField):
    """Cleans to a tuple of one value, since Django's JSONField takes `[]`, `{}` and `null` for no input."""

    widget = forms.Textarea({"rows": 5, "class": "il-mono", "placeholder": "JSON", "spellcheck": "false"})

    def clean(self, value: Any) -> Any:
        if not (text := super().clean(value)):
            return None
        try:
            parsed = json.loads(text)
            json.dumps(parsed, allow_nan=False)
        except (ValueError, RecursionError) as error:
            raise forms.ValidationError(f"This is not valid JSON: {error}.") from None
        if is_deeper(parsed):
            raise forms.ValidationError(f"This is nested more than {DEEPEST_NESTING} levels deep.")
        return (parsed,)
