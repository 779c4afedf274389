"""Every change to a step. Whatever is written here is redacted first."""

from typing import Any
from uuid import uuid4

from django.utils import timezone

from apps.base import sql
from apps.base.jsons import Json
from apps.redaction.redactor import Redactor
from apps.runs import kinds, leases, wakeups
from apps.runs.leases import locked
from apps.runs.models import Run, Step
from apps.secrets import vault


def draft(run: Run, name: str, status: str, *, redactor: Redactor | None = None, **fields: Any) -> Step:
    """An unsaved step, from `Step`'s fields. A running one gets a lease: attempt it inside `leases.renewing`."""
    redactor = redactor or vault.redactor_for(run.workspace_id)
    step = sql.unsaved(Step, run_id=run.pk, name=redactor.text(name), status=status, attempt=run.attempts, **fields)
    step._state.fields_cache["run"] = run
    step.input, step.output = redactor.json(step.input), redactor.json(step.output)
    step.error = redactor.text(step.error)
    if status == Step.Status.RUNNING:
        step.lease, step.lease_ends_at = uuid4(), leases.deadline()
    elif not step.is_open:
        step.finished_at = timezone.now()
    return step


def record(run: Run, name: str, status: str, **fields: Any) -> Step:
    """Append a step. Record an effect as running, and commit, before attempting it."""
    step = draft(run, name, status, **fields)
    sql.insert([step])
    return step


def hold(step: Step, meanwhile: Json) -> None:
    """Leave the step waiting. Whoever it waits for calls `finish` or `queue`."""
    output = vault.redactor_for(step.run.workspace_id).json(meanwhile)
    _move(step, Step.OPEN, Step.Status.WAITING, output=output, meanwhile=output, collected=False)


def queue(step: Step) -> bool:
    """Clear the step for an attempt. An earlier sender's lease is void from here on."""
    return _move(step, Step.OPEN, Step.Status.QUEUED, lease_ends_at=timezone.now())


def claim(step: Step) -> bool:
    """Take a queued step, to attempt it inside `leases.renewing`. Only one taker wins."""
    return _move(step, [Step.Status.QUEUED], Step.Status.RUNNING, lease=uuid4(), lease_ends_at=leases.deadline())


def doubt(step: Step, why: str) -> bool:
    """The effect may or may not have happened. The sender keeps its lease, so a late reply still counts."""
    error = vault.redactor_for(step.run.workspace_id).text(why)
    return _move(
        step, [Step.Status.RUNNING], Step.Status.UNKNOWN, lease=step.lease, error=error, collected=False, as_sender=True
    )


def finish(
    step: Step,
    status: str,
    *,
    output: Json = None,
    error: str = "",
    as_sender: bool = False,
    redactor: Redactor | None = None,
    **fields: Any,
) -> bool:
    """End an open step. Whoever attempted it passes `as_sender`, and is ignored if it has been given to another."""
    redactor = redactor or vault.redactor_for(step.run.workspace_id)
    result = {"output": redactor.json(output), "error": redactor.text(error), "finished_at": timezone.now()}
    with locked(step.run):
        if ended := _move(step, Step.OPEN, status, as_sender=as_sender, sealed="", **result, **fields):
            for hook in kinds.on_step_end:
                hook(step)
        return ended


def _move(step: Step, before: Any, status: str, *, as_sender: bool = False, **changes: Any) -> bool:
    changes = {"status": status, "lease": None, "lease_ends_at": None, **changes}
    rows = Step.objects.filter(pk=step.pk, status__in=before)
    if not (rows.filter(lease=step.lease) if as_sender else rows).update(**changes):
        return False
    vars(step).update(changes)
    wakeups.notify(step.pk)
    return True
