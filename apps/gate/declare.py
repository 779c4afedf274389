"""Declaring tools. A tool is a typed function and a declaration, in its app's `tools.py`."""

import inspect
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cache
from typing import Any, get_type_hints

import pydantic
from django.db.models import Model
from django.utils.module_loading import autodiscover_modules

from apps.base.errors import NotFound, Refused, describe
from apps.base.jsons import JsonObject
from apps.gate.callers import Caller
from apps.gate.permissions import SAFE, Verdict
from apps.runs.models import Step
from apps.runs.wakeups import Heartbeat


class Arguments(pydantic.BaseModel):
    """The base of a tool's arguments. Unknown ones are errors, never dropped."""

    model_config = pydantic.ConfigDict(extra="forbid", use_attribute_docstrings=True, defer_build=True)


class Effect(Enum):
    NONE = auto()  # A quick read. It is journalled afterwards.
    STORED = auto()  # Changes our database alone, in one transaction with its step and with the run locked.
    OUTSIDE = auto()  # May block, or be async. Unless its level is safe, it is journalled before it is attempted.


class OutcomeUnknown(Exception):
    """Raised by a handler whose effect may or may not have happened. A person will settle it."""


@dataclass(frozen=True)
class Parked:
    """Returned by a STORED handler that leaves its step waiting. Something else calls `journal.finish` later."""

    meanwhile: JsonObject


@dataclass(frozen=True)
class Later:
    """Returned by a NONE handler that has set another thread to work. The calls behind it begin meanwhile."""

    rest: Callable[[], JsonObject]


@dataclass
class Call:
    caller: Caller
    verdict: Verdict = SAFE  # A handler only ever sees a dangerous verdict that has been cleared.
    step: Step | None = None  # Set unless the call is journalled afterwards.
    heartbeat: Heartbeat | None = None
    # A call with no step may add unsaved rows that have their primary keys. They are committed with its step.
    rows: list[Model] = field(default_factory=list)


def everyone(caller: Caller, name: str) -> bool:
    return True


def with_rails(caller: Caller, name: str) -> bool:
    return caller.workspace.rails_enabled


def agents(caller: Caller, name: str) -> bool:
    return caller.run.manifest_id is not None


def allowlisted(caller: Caller, name: str) -> bool:
    return caller.grants.allows_tool(name)


def allowlisted_without_rails(caller: Caller, name: str) -> bool:
    return not caller.workspace.rails_enabled and caller.grants.allows_tool(name)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Callable[[], JsonObject]
    parse: Callable[[JsonObject], Any]  # Validates the arguments, or raises Refused.
    handler: Callable[[Call, Any], Any]  # Returns a JSON object, Parked or Later, or raises Refused.
    visible: Callable[[Caller, str], bool]
    effect: Effect = Effect.NONE
    verdict: Verdict | Callable[[Caller, Any], Verdict] = SAFE
    live: bool = False  # A status check, which is never answered from the journal.
    skippable: bool = False  # A restarted process may rightly leave it out, having seen from `follow` that it is done.
    secret: tuple[str, ...] = ()  # Arguments that are never journalled or shown.
    withheld: tuple[str, ...] = ()  # Those of them that are credentials, to be masked wherever they appear later.
    incidental: tuple[str, ...] = ()  # Arguments, such as `wait`, that don't make a repeated call a different one.
    # For tools that park: how many seconds the call blocks, with None for no limit.
    patience: Callable[[Any], float | None] | None = None
    # For tools that park: the id of an earlier step to collect, if the arguments name one.
    earlier_step: Callable[[Any], str | None] | None = None
    # Turns the journalled result into the present one, after a first call and a replay alike. It may wait.
    follow: Callable[[Call, Any, JsonObject], Awaitable[JsonObject]] | None = None


_declared: dict[str, Tool] = {}

# Apps whose tools aren't known in advance add a function here. It is called in a thread, and must be quick.
providers: list[Callable[[Caller], Mapping[str, Tool]]] = []


def tool[F: Callable[..., Any]](*, visible: Callable[[Caller, str], bool], **declaration: Any) -> Callable[[F], F]:
    """Declare `def NAME(call: Call, arguments: SomeArguments)`. Its docstring is what the agent reads."""

    def declare(handler: F) -> F:
        model: type[Arguments] = get_type_hints(handler)["arguments"]
        name = handler.__name__

        def parse(arguments: JsonObject) -> Arguments:
            try:
                return model.model_validate(arguments)
            except pydantic.ValidationError as error:
                raise Refused(f"Wrong arguments for {name}. {describe(error)}") from None

        schema = cache(lambda: model.model_json_schema(schema_generator=_Untitled))
        _declared[name] = Tool(name, inspect.getdoc(handler) or "", schema, parse, handler, visible, **declaration)
        return handler

    return declare


@cache
def declared() -> Mapping[str, Tool]:
    autodiscover_modules("tools")
    return _declared


def visible_to(caller: Caller) -> list[Tool]:
    tools = [*declared().values(), *(tool for provide in providers for tool in provide(caller).values())]
    return [tool for tool in tools if tool.visible(caller, tool.name)]


def find(caller: Caller, name: str) -> Tool:
    tool = declared().get(name) or next(filter(None, (provide(caller).get(name) for provide in providers)), None)
    if tool and tool.visible(caller, name):
        return tool
    raise NotFound(f"There is no tool {name[:80]!r} for this caller. List the tools to see what is available.")


class _Untitled(pydantic.json_schema.GenerateJsonSchema):
    """Titles only repeat the names, and every agent would pay for them in tokens."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> JsonObject:
        return {key: value for key, value in super().model_schema(schema).items() if key != "title"}
