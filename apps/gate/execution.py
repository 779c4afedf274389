"""Executing a call's handler, and journalling what came of it."""

import inspect
import json
import logging
from collections.abc import Callable
from contextlib import nullcontext
from datetime import datetime
from functools import partial
from threading import Event

from django.db import InterfaceError, OperationalError, transaction
from django.utils import timezone

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.base.threads import in_slow_thread, in_thread
from apps.gate.callers import Caller
from apps.gate.declare import Effect, Later, OutcomeUnknown, Parked
from apps.gate.permissions import Level
from apps.gate.ticket import Ticket
from apps.inbox import unknowns
from apps.inbox.models import Item
from apps.runs import group_commit, journal, leases
from apps.runs.models import Run, Step
from apps.secrets import keyring

log = logging.getLogger(__name__)

Result = JsonObject | Parked | Exception


def read(ticket: Ticket) -> Step | None:
    """With no step, the ticket's `rest` is still to be done."""
    return _read(ticket, partial(ticket.tool.handler, ticket.call, ticket.arguments), timezone.now())


def _read(ticket: Ticket, work: Callable[[], Result | Later], started: datetime) -> Step | None:
    try:
        result = work()
    except Exception as error:
        result = error
    if isinstance(result, Later):
        ticket.rest = partial(_read, ticket, result.rest, started)
        return None
    return _conclude(ticket, result, started)


def store(ticket: Ticket) -> Step:
    """Call it with the run locked, in the transaction that made the step running."""
    try:
        with transaction.atomic():
            result = ticket.tool.handler(ticket.call, ticket.arguments)
    except OperationalError, InterfaceError:
        raise
    except Exception as error:
        result = error
    return _conclude(ticket, result)


async def attempt(ticket: Ticket) -> Step:
    started, step = timezone.now(), ticket.call.step
    with leases.renewing(step) if step else nullcontext():
        try:
            if step and step.lease_ends_at and started >= step.lease_ends_at:  # A person may have had it made again.
                raise Refused("This call was held up for too long, so it was not made. Call again.")
            if inspect.iscoroutinefunction(ticket.tool.handler):
                result = await ticket.tool.handler(ticket.call, ticket.arguments)
            else:
                result = await in_slow_thread(ticket.tool.handler, ticket.call, ticket.arguments)
        except Exception as error:
            result = error
        return await group_commit.prepare(partial(_conclude, ticket, result, started), ticket.unsaved)


async def execute_cleared(step_id: object) -> None:
    """Execute a queued call, unless a worker or a repeated call has got to it first."""
    if ticket := await in_thread(_claim, step_id):
        await attempt(ticket)


def _claim(step_id: object) -> Ticket | None:
    step = Step.objects.filter(pk=str(step_id), status=Step.Status.QUEUED).exclude(sealed="").first()
    if step is None:
        return None
    run = step.run = Run.objects.select_related("workspace", "tenant", "manifest").get(pk=step.run_id)
    try:
        ticket = _reissue(step)
    except Refused as refusal:
        with leases.locked(run):
            if journal.claim(step):
                journal.finish(step, Step.Status.FAILED, error=str(refusal))
        return None
    with leases.locked(run):
        if not journal.claim(step):
            return None
        if ticket.tool.effect is Effect.STORED:
            store(ticket)
            return None
    return ticket


def _reissue(step: Step) -> Ticket:
    """Check the call again, since tools, settings and files may have changed while it waited."""
    ticket = Ticket.issue(Caller(step.run), step.name, json.loads(keyring.unseal(step.sealed)), None, Event())
    ticket.call.step = step
    ticket.abandoned.set()
    ticket.classify()
    approval = step.items.filter(status=Item.Status.APPROVED).first()
    grew = ticket.call.verdict.level is Level.DANGEROUS and step.level != Level.DANGEROUS
    if grew or (approval and approval.digest != ticket.shown_digest):
        raise Refused("What this call would do changed while it waited, so it was not made. Call again.")
    return ticket


def _conclude(ticket: Ticket, result: Result, started: datetime | None = None) -> Step:
    """Journal the result. A call that had no step yet gets an unsaved one, for the gate to commit with others."""
    step = ticket.call.step
    if isinstance(result, Exception) and not isinstance(result, Refused | OutcomeUnknown):
        log.error("The tool %s failed", ticket.tool.name, exc_info=result)
        # It may have got part of the way.
        unsure = ticket.has_effect and ticket.tool.effect is Effect.OUTSIDE
        result = (OutcomeUnknown if unsure else Refused)("Interlock hit an internal error. Its log has the details.")
    failed = isinstance(result, Exception)
    status = Step.Status.FAILED if failed else Step.Status.COMPLETED
    ending: JsonObject = {"error": str(result)} if failed else {"output": result}

    if step is None:
        return ticket.draft(status, started_at=started, **ending)
    if isinstance(result, Parked):
        journal.hold(step, result.meanwhile)
    elif isinstance(result, OutcomeUnknown):
        unknowns.flag(step, str(result))
    else:
        redactor = ticket.redactor()
        # The lock may be long in coming, and only then is it known whether the caller is still there.
        with leases.locked(step.run) if ticket.tool.effect is Effect.OUTSIDE else nullcontext():
            step.collected = not ticket.abandoned.is_set()
            journal.finish(step, status, as_sender=True, redactor=redactor, collected=step.collected, **ending)
    return step
