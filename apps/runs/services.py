"""Every change to a run's status."""

from datetime import datetime
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from apps.base.errors import Refused
from apps.base.jsons import Json
from apps.runs import doorbell, journal, kinds, leases, wakeups
from apps.runs.grants import Grants
from apps.runs.leases import Lease, locked
from apps.runs.models import ATTACHED, Run, Step
from apps.secrets import vault
from apps.workspaces import audit

MOST_CRASHES = 5
ADVANCE = "apps.runs.tasks.advance"


@transaction.atomic
def start(kind: str, *, grants: Grants, parent: Run | None = None, input: Json = None, **fields: Any) -> Run:
    """Create a run from `Run`'s fields: queued, unless `status` says otherwise. Hold the parent's lock, if any."""
    run = Run(kind=kind, queue=kinds.kinds[kind].queue if kind in kinds.kinds else "", parent=parent, **fields)
    run.root_id = run.pk
    if parent:
        run.workspace_id, run.tenant_id = parent.workspace_id, parent.tenant_id
        run.token_id = run.token_id or parent.token_id
        run.root_id, run.depth = parent.root_id, parent.depth + 1
        grants = grants.within(Grants(**parent.grants))
    if run.manifest:
        run.agent_name, run.application_id = run.manifest.agent_name, run.manifest.application_id
    run.grants = grants.to_json()
    run.input = vault.redactor_for(run.workspace_id).json(input)
    run.save(force_insert=True)
    if run.status == Run.Status.QUEUED:
        doorbell.ring(ADVANCE, run.pk, run.queue)
    return run


def claim(run_id: UUID | str) -> Lease | None:
    """Celery may deliver twice; only one delivery finds the row still queued."""
    lease = uuid4()
    won = Run.objects.filter(pk=run_id, status=Run.Status.QUEUED).update(
        status=Run.Status.RUNNING,
        lease=lease,
        lease_ends_at=leases.deadline(),
        attempts=F("attempts") + 1,
        woken=False,
        active_at=timezone.now(),
    )
    run = won and Run.objects.select_related("workspace", "tenant", "manifest").filter(pk=run_id, lease=lease).first()
    return Lease(run, lease) if run else None


def complete(lease: Lease, output: Json = None) -> None:
    with lease.fenced():
        end(lease.run, Run.Status.COMPLETED, output=output)


def fail(lease: Lease, error: str, output: Json = None) -> None:
    with lease.fenced():
        end(lease.run, Run.Status.FAILED, error=error, output=output)


def park(lease: Lease, until: datetime | None = None) -> None:
    """Give up the worker until something calls `wake`, or until the time given."""
    with lease.fenced():
        if Run.objects.filter(pk=lease.run.pk, woken=True).exists():
            _requeue(lease.run)
        else:
            _release(lease.run, Run.Status.WAITING, wake_at=until)


def wake(run: Run) -> None:
    """Have the run's executor look again, because something that it may be waiting for has happened."""
    if not run.queue:
        return
    with locked(run):
        # Writing to a queued run makes its claim wait for this transaction, and so see what it was woken for.
        if not Run.objects.filter(pk=run.pk, status__in=[Run.Status.QUEUED, Run.Status.RUNNING]).update(woken=True):  # noqa: SIM102
            if Run.objects.filter(pk=run.pk, status=Run.Status.WAITING).exists():
                _requeue(run)


def hand_back(lease: Lease) -> None:
    """Let another worker carry on, because this one is stopping."""
    with lease.fenced():
        _requeue(lease.run)


def recover(run: Run) -> None:
    """Requeue a run whose worker died or froze."""
    with locked(run):
        abandoned = Run.objects.filter(pk=run.pk, lease=run.lease, lease_ends_at__lt=timezone.now())
        if not abandoned.update(crashes=F("crashes") + 1):
            return
        if run.crashes + 1 < MOST_CRASHES:
            _requeue(run)
        else:
            end(run, Run.Status.FAILED, error=f"Its worker was lost {MOST_CRASHES} times, so it won't be tried again.")


def cancel(run: Run, *, actor: object, reason: str = "") -> bool:
    """End the run, its open steps and its descendants. Returns whether it was still open."""
    with locked(run):
        if ended := end(run, Run.Status.CANCELLED, error=reason or f"Cancelled by {actor}."):
            audit.record("run.cancelled", run, actor=actor, workspace_id=run.workspace_id)
        return ended


def end(run: Run, status: str, *, output: Json = None, error: str = "") -> bool:
    """End an open run, whoever holds it. An executor calls `complete` or `fail` instead."""
    with locked(run):
        if not Run.objects.filter(pk=run.pk, status__in=Run.OPEN).exists():
            return False
        redactor = vault.redactor_for(run.workspace_id)
        _release(run, status, output=redactor.json(output), error=redactor.text(error), finished_at=timezone.now())
        # A step in flight, or of unknown outcome, may have happened. It stays open until that is known.
        for step in run.steps.filter(status__in=[Step.Status.WAITING, Step.Status.QUEUED]):
            journal.finish(step, Step.Status.CANCELLED, error=f"Its run ended ({status}).")
        for hook in kinds.on_run_end:
            hook(run)
        if status != Run.Status.COMPLETED:
            for child in run.children.filter(status__in=Run.OPEN):
                end(child, Run.Status.CANCELLED, error=f"Its parent run ended ({status}).")
        return True


def set_mode(run: Run, mode: str, *, actor: object) -> None:
    """Only a person may call this. `clear` returns to `ask` and forgets what was allowed."""
    if mode not in (*Run.Mode.values, "clear"):
        raise Refused(f"{mode!r} is not a permission mode. Choose ask, repo, full or clear.")
    changes = {"mode": Run.Mode.ASK, "allowed": []} if mode == "clear" else {"mode": mode}
    with locked(run):
        Run.objects.filter(pk=run.pk).update(**changes)
        audit.record("run.mode_set", run, actor=actor, workspace_id=run.workspace_id, mode=mode)


def allow(run: Run, things: list[str]) -> None:
    with locked(run):
        run.refresh_from_db(fields=["allowed"])
        Run.objects.filter(pk=run.pk).update(allowed=sorted({*run.allowed, *things}))


def end_if_idle(run: Run, since: datetime) -> None:
    with locked(run):
        idle = Run.objects.filter(pk=run.pk, kind=ATTACHED, active_at__lt=since).exists()
        if idle and not is_pending(run):
            end(run, Run.Status.COMPLETED)


def is_pending(run: Run) -> bool:
    return run.children.filter(status__in=Run.OPEN).exists() or run.steps.filter(status__in=Step.OPEN).exists()


def _requeue(run: Run) -> None:
    _release(run, Run.Status.QUEUED)
    doorbell.ring(ADVANCE, run.pk, run.queue)


def _release(run: Run, status: str, **changes: Any) -> None:
    changes = {"status": status, "lease": None, "lease_ends_at": None, "wake_at": None, **changes}
    Run.objects.filter(pk=run.pk).update(active_at=timezone.now(), **changes)
    vars(run).update(changes)
    wakeups.notify(run.pk)
