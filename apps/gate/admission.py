"""Deciding what becomes of a call: answered from the journal, held for a person, or executed."""

import json
from contextlib import AbstractContextManager
from threading import Event

from apps.base.errors import Refused
from apps.base.jsons import JsonObject, is_deeper
from apps.gate import approvals, declare, execution, permissions, replay
from apps.gate.callers import Caller
from apps.gate.declare import Effect
from apps.gate.ticket import Ticket
from apps.runs import journal
from apps.runs.leases import LeaseLost, locked
from apps.runs.models import Run, Step
from apps.secrets import vault

LARGEST_ARGUMENTS = 2_000_000
DEEPEST_ARGUMENTS = 64


def admit(caller: Caller, name: str, raw: JsonObject, key: str | None, abandoned: Event) -> tuple[Ticket, Step | None]:
    """Quick tools are executed here. With no step, the ticket is an OUTSIDE call that is now ours to attempt."""
    try:
        _check_size(raw)
        _withhold_secrets(caller, name, raw)
        ticket = Ticket.issue(caller, name, raw, key, abandoned)
        if step_id := ticket.tool.earlier_step and ticket.tool.earlier_step(ticket.arguments):
            return ticket, replay.named_step(ticket, step_id)
        if caller.lease:
            if not caller.lease.is_held():
                raise LeaseLost
            if step := replay.recorded(ticket):
                return ticket, step
            _check_step_limit(ticket)
        if ticket.tool.effect is Effect.OUTSIDE and (step := replay.still_open(ticket)):
            return ticket, step  # Before classifying, since having been executed may have changed what it would do.
        ticket.classify()
    except LeaseLost:
        raise
    except Refused as refusal:
        raise Refused(_record_refusal(caller, name, raw, refusal).error) from None

    held = permissions.needs_person(caller.run, ticket.call.verdict)
    if not held and not ticket.has_effect:
        return ticket, execution.read(ticket) if ticket.tool.effect is Effect.NONE else None
    with _fenced(caller):
        if abandoned.is_set():  # Its repetition may be next in line for the lock.
            raise Refused("The caller left while this call waited for the database, so it was not made.")
        return ticket, replay.attach(ticket) or _begin(ticket, held)


def _begin(ticket: Ticket, held: bool) -> Step | None:
    run = ticket.call.caller.run
    if not ticket.call.caller.lease and not Run.objects.filter(pk=run.pk, status__in=Run.OPEN).exists():
        raise Refused("A person has just ended this run. Call again to start a new one.")
    if ticket.has_effect and ticket.key is None and run.attempts > 1:
        if step := replay.decided_divergence(ticket):
            return step
        if skipped := list(replay.unreplayed(run)[:10]):
            return approvals.hold(ticket, skipped)
    if held:
        return approvals.hold(ticket)
    step = ticket.call.step = ticket.draft(Step.Status.RUNNING)
    step.save(force_insert=True)
    return execution.store(ticket) if ticket.tool.effect is Effect.STORED else None


def _check_step_limit(ticket: Ticket) -> None:
    """The refusal's own step takes the count past the limit, and the run's executor then fails it."""
    caller = ticket.call.caller
    most = caller.manifest.get("limits", {}).get("steps")
    if most and ticket.key is None and caller.run.steps.count() >= most and not replay.still_open(ticket):
        raise Refused(f"This run has reached its step limit of {most:,} (limits.steps).")


def _withhold_secrets(caller: Caller, name: str, raw: JsonObject) -> None:
    """Before anything can refuse the call, since the agent may go on to print or pass the value."""
    tool = declare.declared().get(name)
    for value in map(raw.get, tool.withheld if tool else ()):
        if value is not None:
            vault.withhold(caller.run.workspace_id, value if isinstance(value, str) else json.dumps(value))


def _fenced(caller: Caller) -> AbstractContextManager[None]:
    return caller.lease.fenced() if caller.lease else locked(caller.run)


def _record_refusal(caller: Caller, name: str, raw: JsonObject, refusal: Refused) -> Step:
    tool = declare.declared().get(name)
    # A secret may be under any name in arguments that didn't validate, and an unknown tool may be a misspelt one.
    keep = tool is not None and not tool.secret and not isinstance(refusal, _TooLarge)
    return journal.record(caller.run, name[:128], Step.Status.FAILED, input=raw if keep else None, error=str(refusal))


class _TooLarge(Refused):
    pass


def _check_size(raw: JsonObject) -> None:
    if is_deeper(raw, DEEPEST_ARGUMENTS):
        raise _TooLarge(f"The arguments are nested more than {DEEPEST_ARGUMENTS} levels deep.")
    try:
        size = len(json.dumps(raw, allow_nan=False, ensure_ascii=False).encode())
    except ValueError:
        raise _TooLarge("The arguments hold NaN, an infinite number or half of a surrogate pair.") from None
    if size > LARGEST_ARGUMENTS:
        raise _TooLarge(f"The arguments are larger than {LARGEST_ARGUMENTS:,} bytes.")
