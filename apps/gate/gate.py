"""The one gate. Every tool call comes through `call`, whether from MCP, the agent loop or the console."""

import asyncio
import threading
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from apps.base import logs
from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.base.threads import in_thread
from apps.gate import admission, approvals, execution, pace, replay
from apps.gate.callers import Caller
from apps.gate.ticket import Ticket
from apps.inbox.models import Item
from apps.runs import group_commit, wakeups
from apps.runs.models import Step

BLOCKED = (Step.Status.WAITING, Step.Status.UNKNOWN)

_unfinished: set[asyncio.Task[Any]] = set()


class Blocked(Exception):
    """The call waits for a person or another run. The same call with the same key collects its result."""


async def call(
    caller: Caller,
    name: str,
    arguments: JsonObject,
    *,
    key: str | None = None,
    parks: bool = False,
    heartbeat: wakeups.Heartbeat | None = None,
) -> JsonObject:
    """Check, classify, hold or execute, redact and journal. Returns the result, or raises Refused.

    An executor that knows where it is passes a `key`, unique in its run. The same call with the same key is always
    answered from the same step, and is not checked against the order of earlier attempts. One that would
    rather give up its worker than block passes `parks`, and is told by `Blocked`.
    """
    pace.check(caller)
    logs.current_run.set(str(caller.run.pk))
    abandoned = threading.Event()
    try:
        admit = partial(admission.admit, caller, name, arguments, key, abandoned)
        ticket, step = await _regardless(_carry_out(admit, heartbeat))
        if ticket.early:
            return dict(step.meanwhile)
        if step.is_open or not step.collected:
            step = await _collect(ticket, step, 0 if parks else _patience(ticket))
    except asyncio.CancelledError:
        abandoned.set()
        raise
    if step.is_open:
        chose_not_to_wait = ticket.tool.patience and _patience(ticket) == 0 and step.status == Step.Status.WAITING
        if parks and not chose_not_to_wait:
            raise Blocked
        return await in_thread(_meanwhile, step)
    if step.status != Step.Status.COMPLETED:
        raise Refused(step.error)
    output: JsonObject = step.output
    if ticket.tool.follow:
        present = await ticket.tool.follow(ticket.call, ticket.arguments, output)
        output = await in_thread(lambda: ticket.redactor().json(present))
    return output


async def finish_attempts(seconds: float | None = None) -> None:
    """Call this before closing an event loop, which would interrupt the effects of cancelled calls."""
    loop = asyncio.get_running_loop()
    if tasks := [task for task in list(_unfinished) if task.get_loop() is loop]:
        await asyncio.wait(tasks, timeout=seconds)


async def _carry_out(
    admit: Callable[[], tuple[Ticket, Step | None]], heartbeat: wakeups.Heartbeat | None
) -> tuple[Ticket, Step]:
    """Take the call as far as it goes without waiting for anyone. Its step is committed."""
    ticket, step = await group_commit.prepare(admit, lambda admitted: admitted[0].unsaved(admitted[1]))
    ticket.call.heartbeat = heartbeat
    if ticket.rest:
        step = await group_commit.prepare(ticket.rest, ticket.unsaved)
    return ticket, step or await execution.attempt(ticket)


def _patience(ticket: Ticket) -> float | None:
    return ticket.tool.patience(ticket.arguments) if ticket.tool.patience else 0


async def _collect(ticket: Ticket, step: Step, patience: float | None) -> Step:
    """Wait for the step as long as patience lasts, and always while it is being executed."""
    steps = Step.objects.filter(pk=step.pk)

    async def outlast(statuses: tuple[str, ...], seconds: float | None) -> Step:
        def look() -> tuple[bool, Step]:
            now = steps.get()
            return now.status not in statuses, now

        return await wakeups.until(step.pk, look, seconds, ticket.call.heartbeat)

    while step.is_open:
        if step.status in BLOCKED:
            if (step := await outlast(BLOCKED, patience)).status in BLOCKED:
                return step
        else:
            if step.status == Step.Status.QUEUED:
                await _regardless(execution.execute_cleared(step.pk))
            step = await outlast((Step.Status.RUNNING,), None)
    await in_thread(replay.hand_over, ticket, step)
    return step


def _meanwhile(step: Step) -> JsonObject:
    if step.status == Step.Status.UNKNOWN and (item := step.items.filter(status=Item.Status.PENDING).first()):
        return {**approvals.pending(item), "reason": f"Its outcome is unknown until a person settles it. {step.error}"}
    return step.output or {"status": "pending_approval", "step_id": str(step.pk)}


async def _regardless[T](work: Coroutine[Any, Any, T]) -> T:
    """A client that disconnects must not interrupt an effect halfway."""
    task = asyncio.create_task(work)
    _unfinished.add(task)
    task.add_done_callback(_forget)
    return await asyncio.shield(task)


def _forget(task: asyncio.Task[Any]) -> None:
    _unfinished.discard(task)
    if not task.cancelled():
        task.exception()  # A refusal that nobody stayed for is not worth a line in the log.
