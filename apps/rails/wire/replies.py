"""A reply, as JSON."""

import base64
import json
import math
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from email.utils import parsedate_to_datetime

from apps.base.jsons import Json, JsonObject, is_deeper
from apps.egress.messages import Response
from apps.rails.wire import media

DEEPEST_REPLY = 100

ROW_NAMES = ("data", "items", "results", "entries", "rows", "records", "values", "value")


@dataclass
class Reply:
    status: int
    ok: bool
    headers: dict[str, str]
    body: Json
    problem: str = ""  # When it is not ok, a sentence that says why.
    retry_after: float | None = None
    warnings: list[str] = field(default_factory=list)
    # When rows remain: the next page's `url`, and the `inputs` that ask for it when boarding again.
    more: JsonObject | None = None


def decode(response: Response) -> Json:
    """JSON as itself, text as a string, and anything else in base64."""
    if not response.body:
        return None
    declared = Message()
    declared["Content-Type"] = response.headers.get("content-type", "application/json")
    try:
        text = response.body.decode(
            declared.get_content_charset() or "utf-8-sig", "ignore" if response.cut else "strict"
        )
    except ValueError, LookupError:
        content = base64.b64encode(response.body).decode()
        return {"contentType": declared.get_content_type(), "size": len(response.body), "base64": content}
    if media.kind(declared.get_content_type()) == "json":
        with suppress(ValueError, RecursionError):
            body = json.loads(text.removeprefix("\ufeff"), parse_constant=str, parse_float=_finite)
            return text if is_deeper(body, DEEPEST_REPLY) else body
    return text


def rows_key(body: Json) -> str | None:
    """The field under which an envelope holds its rows."""
    if not isinstance(body, dict):
        return None
    lists = [name for name, value in body.items() if isinstance(value, list)]
    known = [name for name in ROW_NAMES if name in lists]
    return known[0] if known else max(lists, key=lambda name: len(body[name]), default=None)


def rows_of(body: Json) -> list[Json] | None:
    rows = body if (key := rows_key(body)) is None else body[key]
    return rows if isinstance(rows, list) else None


def with_rows(body: Json, rows: list[Json]) -> Json:
    return rows if (key := rows_key(body)) is None else {**body, key: rows}


def merged(so_far: Json, page: Json) -> Json:
    """Two pages as one, or None if the second is not a further page of the same list."""
    if isinstance(so_far, list):
        return so_far + page if isinstance(page, list) else None
    key = rows_key(so_far)
    if key is None or not isinstance(page, dict) or not isinstance(page.get(key), list):
        return None
    if page.get("id") != so_far.get("id"):  # One record that points to the next.
        return None
    # The later envelope wins, so that its `has_more` or `next` is true of the whole. Lists beside the rows, such as
    # JSON:API's `included`, grow with them.
    lists = [name for name in page if isinstance(page[name], list) and isinstance(so_far.get(name), list)]
    return so_far | page | {n: so_far[n] + page[n] for n in lists if n == key or page[n] != so_far[n]}


def retry_after(headers: dict[str, str]) -> float | None:
    given = headers.get("retry-after", "")
    with suppress(ValueError, OverflowError):
        return float(int(given)) if given.isdigit() else max(0, parsedate_to_datetime(given).timestamp() - time.time())
    return None


def _finite(number: str) -> float | str:
    return value if math.isfinite(value := float(number)) else number
