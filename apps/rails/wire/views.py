"""The part of a reply that an agent sees: valid JSON under a budget, and a way to the rest."""

import json
from collections.abc import Iterable
from typing import Any

from apps.base.errors import Refused
from apps.base.jsons import Json, JsonObject
from apps.rails.wire import replies

BUDGET = 16_000  # Characters of JSON.

# How hard to shorten a value that is too large by itself: characters of a string, members of a list, levels.
_SQUEEZES = [(2000, 50, 8), (500, 10, 5), (200, 5, 3), (80, 3, 2), (40, 1, 1)]

_Selection = dict[str, Any]


def view(
    body: Json,
    path: str = "",
    fields: Iterable[str] = (),
    offset: int = 0,
    limit: int | None = None,
    budget: int = BUDGET,
) -> tuple[Json, JsonObject | None]:
    """The output, in the shape of the body, and what was left out of it, if anything.

    `path` picks one value. `offset` and `limit` count its rows, or the characters of a text, or else its fields.
    `fields` picks from each row.
    """
    value = _descend(body, path)
    selection = _selection(fields)
    rows = replies.rows_of(value)
    # A record with a list in it, such as an issue and its labels, is no page of rows.
    if isinstance(value, dict) and rows is not None and not _is_envelope(value, rows, selection):
        rows = None
    if selection:
        _check_selection(selection, value if rows is None else rows)
        value = _select(value, selection) if rows is None else replies.with_rows(value, _select(rows, selection))
        rows = rows and _select(rows, selection)
    if not offset and limit is None and _size(value) <= budget:
        return value, None
    if isinstance(value, str):
        return _text(value, offset, limit, budget)
    if rows is not None:
        return _rows(value, rows, offset, limit, budget)
    return _record(value, offset, limit, budget) if isinstance(value, dict) else (value, None)


def _is_envelope(value: JsonObject, rows: list[Json], selection: _Selection) -> bool:
    if _size(replies.rows_key(value)) > 64:  # Such a key is data, not the name of a field.
        return False
    if selection:
        in_rows = {name for row in rows if isinstance(row, dict) for name in row}
        return not selection.keys() <= value.keys() and (not rows or bool(selection.keys() & in_rows))
    return "id" not in value or 2 * _size(rows) > _size(value)


def _rows(value: Json, rows: list[Json], offset: int, limit: int | None, budget: int) -> tuple[Json, JsonObject | None]:
    key = replies.rows_key(value)
    envelope, shortened = _fit({**value, key: []}, budget // 4) if key is not None else ({}, False)
    room, kept = budget - _size({**envelope, key: []}), list[Json]()
    for row in rows[offset : None if limit is None else offset + limit]:
        if not kept:
            row, squeezed = _fit(row, room - 2)
            shortened |= squeezed
        if (room := room - _size(row) - 2) < 0:
            break
        kept.append(row)
    cut = _cut("rows", len(rows), offset, len(kept), shortened)
    if cut and rows and isinstance(rows[0], dict):
        cut["fields"] = [name[:60] for name in list(rows[0])[:60]]
    return kept if key is None else {**envelope, key: kept}, cut


def _record(value: JsonObject, offset: int, limit: int | None, budget: int) -> tuple[Json, JsonObject | None]:
    members = list(value.items())[offset : None if limit is None else offset + limit]
    # A map of many small members is paged whole, while a record with a few large ones is shortened.
    while len(members) > 200 and _size(dict(members)) > budget:
        members = members[: len(members) // 2]
    kept, shortened = _fit(dict(members), budget)
    return kept, _cut("fields", len(value), offset, len(kept), shortened)


def _text(value: str, offset: int, limit: int | None, budget: int) -> tuple[str, JsonObject | None]:
    kept = value[offset : offset + min(limit or budget, budget - 2)]
    while _size(kept) > budget and kept:
        kept = kept[: len(kept) * 3 // 4]
    return kept, _cut("characters", len(value), offset, len(kept), False)


def _cut(unit: str, total: int, offset: int, shown: int, shortened: bool) -> JsonObject | None:
    if shown == total and not shortened:
        return None
    cut: JsonObject = {"unit": unit, "total": total, "offset": offset, "shown": shown, "shortened": shortened}
    hints = [f"This is {shown} of {total} {unit}."]
    if offset + shown < total:
        cut["nextOffset"] = offset + shown
        hints.append(f"Inspect the ride with offset={offset + shown} for the next, or with fields for less of each.")
    if shortened:
        hints.append("Values marked … were shortened: inspect the ride with the path of one to read it whole.")
    return {**cut, "hint": " ".join(hints)}


def _fit(value: Json, budget: int) -> tuple[Json, bool]:
    if _size(value) <= budget:
        return value, False
    for squeeze in _SQUEEZES:
        if _size(smaller := _squeeze(value, *squeeze)) <= budget:
            return smaller, True
    while isinstance(smaller, dict) and smaller and _size(smaller) > budget:
        smaller = dict(list(smaller.items())[: len(smaller) * 3 // 4])
    return smaller, True


def _squeeze(value: Json, characters: int, members: int, levels: int) -> Json:
    if isinstance(value, str):
        return value if len(value) <= characters else f"{value[:characters]}… ({len(value)} characters)"
    if not isinstance(value, dict | list) or not value:
        return value
    if not levels:
        return f"… ({len(value)} {'fields' if isinstance(value, dict) else 'items'})"
    if isinstance(value, dict):
        return {_squeeze(k, characters, 0, 0): _squeeze(v, characters, members, levels - 1) for k, v in value.items()}
    rest = [f"… ({len(value) - members} more)"] if len(value) > members else []
    return [_squeeze(item, characters, members, levels - 1) for item in value[:members]] + rest


def _descend(value: Json, path: str) -> Json:
    rest = path
    while rest:
        key = rest if isinstance(value, dict) and rest in value else rest.partition(".")[0]
        try:
            value = value[int(key)] if isinstance(value, list) else value[key]
        except LookupError, ValueError, TypeError:
            raise Refused(f"The reply has nothing at {path!r}: {key!r} is not there.") from None
        rest = rest[len(key) + 1 :]
    return value


def _selection(fields: Iterable[str]) -> _Selection:
    """`["id", "user.login"]` as `{"id": [""], "user": ["login"]}`, where "" keeps the whole value."""
    selection: _Selection = {}
    for field in fields:
        name, _, rest = field.partition(".")
        selection.setdefault(name, []).append(rest)
    return selection


def _check_selection(selection: _Selection, value: Json) -> None:
    records = value if isinstance(value, list) else [value]
    known = dict.fromkeys(name for record in records if isinstance(record, dict) for name in record)
    if records and (absent := [name for name in selection if name not in known]):
        raise Refused(f"The reply has no field {absent[0]!r}. It has: {', '.join(list(known)[:60]) or 'none'}.")


def _select(value: Json, selection: _Selection) -> Json:
    if isinstance(value, list):
        return [_select(item, selection) for item in value]
    if not isinstance(value, dict):
        return value
    chosen = {name: rests for name, rests in selection.items() if name in value}
    return {n: value[n] if "" in rests else _select(value[n], _selection(rests)) for n, rests in chosen.items()}


def _size(value: Json) -> int:
    return len(json.dumps(value, ensure_ascii=False))
