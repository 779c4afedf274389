"""The plan: what a single operation, a look-up chain and an Arazzo workflow all compile to.

A plan is JSON, and stands alone, so that a ride can keep it whatever becomes of the spec. A template is any JSON
value whose strings may be, or embed, runtime expressions. Templates come only from specs, never from an agent.
"""

from collections.abc import Iterator
from typing import Literal, NotRequired, TypedDict, cast

from apps.base.jsons import Json
from apps.catalog.openapi.shapes import Parameter, Schema
from apps.rails.wire import slots
from apps.rails.wire.operation import Operation, freeze


class Target(TypedDict):
    source: str
    base_url: str  # The source's, when the plan was compiled.
    operation_id: str
    operation: Operation


class Criterion(TypedDict):
    type: Literal["simple", "regex", "jsonpath"]
    condition: str
    context: str


class Turn(TypedDict):
    """What to do after a leg, instead of going on to the next."""

    type: Literal["end", "goto", "retry"]
    criteria: list[Criterion]
    to: NotRequired[str]  # The leg to go to or, for a retry, to run first.
    plan: NotRequired[Plan]  # Likewise, a workflow.
    seconds: NotRequired[float]
    limit: NotRequired[int]


class Pick(TypedDict):
    """Makes a leg a look-up: its reply is a list, and the one row that is meant takes the reply's place."""

    entity: str
    key: str  # The field that tells rows apart.
    match: dict[str, str]  # For each field, the flow's slot that it must equal.
    latest: str  # The field to take the greatest of, or "".
    slots: list[str]  # What to ask for again when nothing is found.


class Leg(TypedDict):
    """One request, or one nested plan."""

    id: str
    target: NotRequired[Target]
    plan: NotRequired[Plan]
    passed: NotRequired[dict[str, str]]  # For each of its slots, the flow's input that is handed on as it is.
    fills: NotRequired[dict[str, Json]]  # For each of its slots, a template.
    undeclared: NotRequired[list[str]]  # Slots that a workflow fills and the spec doesn't have.
    pick: NotRequired[Pick]
    success: NotRequired[list[Criterion]]
    on_success: NotRequired[list[Turn]]
    on_failure: NotRequired[list[Turn]]
    outputs: NotRequired[dict[str, Json]]


class Plan(TypedDict):
    name: str  # Without its source.
    source: str
    summary: str
    form: Operation  # The flow's own slots, as those of an operation, so that one set of rules checks them all.
    bound: list[str]  # The parts of the form's body that earlier legs fill.
    defaults: NotRequired[dict[str, Json]]
    legs: list[Leg]
    outputs: dict[str, Json]


def single(target: Target) -> Plan:
    operation = target["operation"]
    name = target["operation_id"]
    return {
        "name": name,
        "source": target["source"],
        "summary": operation["summary"] or name,
        "form": operation,
        "bound": [],
        "legs": [{"id": "request", "target": target, "passed": {slot: slot for slot in slots.names(operation)}}],
        "outputs": {},
    }


def form_of(parameters: list[Json]) -> Operation:
    """An operation that has only these parameters, less any that are Interlock's alone to set."""
    blank: Json = {"body": None, "reply": None, "replyMediaType": "", "security": [], "server": ""}
    return freeze("GET", "/", blank | {"parameters": parameters}, {}, base_url="", writes=False)


def input_slot(name: str, schema: Schema, required: bool) -> Parameter:
    """A slot of a flow's form that isn't any operation's. It is never sent, so it may hold any JSON."""
    as_json = {"in": "query", "style": "form", "explode": False, "mediaType": "application/json", "description": ""}
    return cast(Parameter, {"name": name, "schema": schema, "required": required, **as_json})


def turns(leg: Leg) -> list[Turn]:
    return [*leg.get("on_success", []), *leg.get("on_failure", [])]


def targets(plan: Plan) -> Iterator[Target]:
    """Every operation that the plan could call."""
    for leg in plan["legs"]:
        if "target" in leg:
            yield leg["target"]
        for nested in (leg.get("plan"), *(turn.get("plan") for turn in turns(leg))):
            if nested:
                yield from targets(nested)
