"""The five tools that every caller has."""

from typing import Annotated

from pydantic import Field, StringConstraints

from apps.base.jsons import JsonObject
from apps.catalog import navigation
from apps.gate.declare import Arguments, Call, Later, everyone, tool
from apps.grounding.verified import LONGEST_INTENT

Name = Annotated[str, Field(min_length=1, max_length=500)]
Tokens = Annotated[int, Field(ge=0, le=2_000_000_000)]


class Focus(Arguments):
    intent: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_INTENT)]
    """What the user wants, in their own words."""
    userId: str | None = Field(None, max_length=500)
    """Sharpens recall for this person."""
    sessionId: str | None = Field(None, max_length=500)
    """The same for a whole conversation. It gives follow-up suggestions, and lets an answer settle a question."""


@tool(visible=everyone)
def sioma_focus(call: Call, arguments: Focus) -> Later:
    """Start here. Turns an intent into the few API operations that it needs. With status `serve`, follow systemText.
    With `ask`, put the options to the user and focus on their answer. With `none`, the APIs can't do it."""
    from apps.grounding import focus

    catalog, heard = focus.begin(call.caller.run.workspace_id, arguments.intent)

    def rest() -> JsonObject:
        result, record = focus.finish(call.caller, catalog, heard, arguments.userId, arguments.sessionId)
        call.rows.append(record)
        return result

    return Later(rest)


class ListEntities(Arguments):
    cursor: str | None = None
    """The last reply's nextCursor."""


@tool(visible=everyone)
def sioma_list_entities(call: Call, arguments: ListEntities) -> JsonObject:
    """List what exists in the connected systems, with a one-line shape for each. For a task, use sioma_focus."""
    return navigation.list_entities(call.caller.run.workspace_id, call.caller.grants.allows_source, arguments.cursor)


class ExploreEntity(ListEntities):
    entityId: Name


@tool(visible=everyone)
def sioma_explore_entity(call: Call, arguments: ExploreEntity) -> JsonObject:
    """Show one entity's fields, declared relations and actions."""
    workspace_id, grants = call.caller.run.workspace_id, call.caller.grants
    return navigation.explore_entity(
        workspace_id, grants.allows_source, arguments.entityId, arguments.cursor, allows_flow=grants.allows_flow
    )


class ResolvePath(Arguments):
    start: Name = Field(alias="from")
    to: Name


@tool(visible=everyone)
def sioma_resolve_path(call: Call, arguments: ResolvePath) -> JsonObject:
    """Give the chain of declared relations from one entity to another, with the endpoint to call at each hop. There
    are no hops when no path is declared."""
    workspace_id, grants = call.caller.run.workspace_id, call.caller.grants
    return navigation.resolve_path(
        workspace_id, grants.allows_source, arguments.start, arguments.to, allows_flow=grants.allows_flow
    )


class RecordOutcome(Arguments):
    recordId: str
    correct: bool
    """Whether the served context was the right one."""
    inputTokens: Tokens | None = None
    outputTokens: Tokens | None = None


@tool(visible=everyone)
def sioma_record_outcome(call: Call, arguments: RecordOutcome) -> JsonObject:
    """After acting on a focus, report once whether it was right. An honest `correct: false` helps most. A report
    nudges later ranking, and never verifies anything."""
    from apps.grounding import recall

    first = recall.report(
        call.caller, arguments.recordId, arguments.correct, arguments.inputTokens, arguments.outputTokens
    )
    return {"recorded": True} if first else {"recorded": False, "reason": "This record already has its report."}
