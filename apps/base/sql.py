"""The few statements that run on every tool call. Building one in the ORM costs ten times as much as running it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from django.db import connections, models
from django.db.models.base import ModelState

_SENT_AS_THEY_ARE = (models.BooleanField, models.CharField, models.TextField, models.PositiveIntegerField)


def first_row(statement: str, *parameters: object) -> tuple[Any, ...] | None:
    with connections["default"].cursor() as cursor:
        cursor.execute(statement, parameters)  # type: ignore[arg-type]
        row: tuple[Any, ...] | None = cursor.fetchone()
        return row


def unsaved[M: models.Model](model: type[M], **values: Any) -> M:
    """`model(**values)`, with each relation named by its column."""
    fixed, made = _defaults(model)
    if unknown := values.keys() - fixed.keys():
        raise TypeError(f"{model.__name__} has no column {unknown.pop()}.")
    row = model.__new__(model)
    row.__dict__ = {**fixed, **{name: make() for name, make in made if name not in values}, **values}
    row._state = ModelState()
    return row


def insert(rows: Sequence[models.Model]) -> None:
    """Insert rows of one model that already have their primary keys, in a single statement."""
    connection = connections["default"]
    start, placeholders, fields = _insertion(type(rows[0]))
    values = [
        columns[name] if prepare is None or columns[name] is None else prepare(columns[name], connection)
        for columns in map(vars, rows)
        for name, prepare in fields
    ]
    with connection.cursor() as cursor:
        cursor.execute(start + ",".join([placeholders] * len(rows)), values)
    for row in rows:
        row._state.adding, row._state.db = False, "default"


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    fields = model._meta.concrete_fields
    made = [(field.attname, field.default) for field in fields if field.has_default() and callable(field.default)]
    return {field.attname: field.get_default() for field in fields}, made


@cache
def _insertion(model: type[models.Model]) -> tuple[str, str, list[Any]]:
    columns = ",".join(f'"{field.column}"' for field in model._meta.concrete_fields)
    fields = [
        (field.attname, None if type(field) in _SENT_AS_THEY_ARE else field.get_db_prep_value)
        for field in model._meta.concrete_fields
    ]
    return f'INSERT INTO "{model._meta.db_table}" ({columns}) VALUES ', f"({','.join(['%s'] * len(fields))})", fields
