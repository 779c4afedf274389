"""The exact request for some inputs, and the same request as an approver sees it."""

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING
from urllib.parse import quote

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.egress import addresses
from apps.egress.messages import Request
from apps.rails.wire import bodies, media, slots, styles
from apps.rails.wire.operation import Operation

if TYPE_CHECKING:
    from apps.inbox.topics import ShownRequest

LONGEST_URL = 32_000


def build(op: Operation, inputs: JsonObject) -> Request:
    """It holds no credential yet."""
    if open_slots := slots.missing(op, inputs):
        raise Refused(f"Still missing: {', '.join(slot['slot'] for slot in open_slots)}.")
    return _assemble(op, slots.with_later(op, inputs, ()))


def show(op: Operation, inputs: JsonObject, later: Mapping[str, str] | None = None) -> ShownRequest:
    """`later` says, for each slot that an earlier step will fill, where its value will come from."""
    pending = {slot: source for slot, source in (later or {}).items() if slots.get(op, inputs, slot) is None}
    filled = slots.with_later(op, inputs, pending)
    request = _assemble(op, filled)
    shown: ShownRequest = {"method": request.method, "url": request.url, "writes": request.writes}
    if op["summary"]:
        shown["summary"] = op["summary"]
    if headers := {name: value for name, value in request.headers.items() if name != "Accept"}:
        shown["headers"] = headers
    if filled.get("body") is not None and op["body"]:
        shown["body"] = filled["body"]
    if pending:
        shown["later"] = pending
    return shown


def origin(op: Operation) -> str:
    if variable := re.search(r"\{[^{}]*\}", op["server"]):
        raise Refused(f"This source's address still holds the variable {variable[0]}. An admin can set its base URL.")
    try:
        return addresses.origin(op["server"])
    except ValueError:
        raise Refused(
            "This source has no http(s) base URL. An admin can set one, or import it again with --base-url."
        ) from None


def _assemble(op: Operation, inputs: JsonObject) -> Request:
    origin(op)
    done = styles.serialise(op, inputs)
    # Some specs tell operations on one path apart by a fragment, which is never sent, or by a fixed query.
    template, _, fixed_query = op["path"].partition("#")[0].partition("?")
    server, _, server_query = op["server"].partition("?")
    query = "&".join(filter(None, [server_query, _fill(fixed_query, done.path), *done.query]))
    url = f"{server.rstrip('/')}/{_fill(template.removeprefix('/'), done.path)}{'?' * bool(query)}{query}"
    if len(url) > LONGEST_URL:
        raise Refused(f"These inputs make an address of more than {LONGEST_URL:,} characters.")
    headers, content = {"Accept": media.concrete(op["replyMediaType"], "*/*"), **done.headers}, b""
    if op["body"] and inputs.get("body") is not None:
        headers["Content-Type"], content = bodies.encode(op["body"], inputs["body"], op["named"])
    return Request(op["method"], url, headers, content, op["writes"])


def _fill(template: str, values: dict[str, str]) -> str:
    pieces = re.split(r"\{([^{}]+)\}", template)  # Literal text and names by turns.
    return "".join(
        values.get(piece, f"{{{piece}}}") if index % 2 else quote(piece, safe="/%:@!$&'()*+,;=")
        for index, piece in enumerate(pieces)
    )
