"""Executing queued runs inside a worker."""

import logging
import threading
from contextlib import suppress
from uuid import UUID

from django.conf import settings
from django.db import InterfaceError, OperationalError

from apps.base import logs
from apps.base.errors import Refused
from apps.runs import kinds, leases, services
from apps.runs.leases import Lease, LeaseLost
from apps.runs.models import Run

log = logging.getLogger(__name__)

# Set when this process is shutting down. A long executor watches it, and calls services.hand_back.
stopping = threading.Event()

_slots = {queue: threading.BoundedSemaphore(count) for queue, count in settings.WORKER_SLOTS.items()}


def queued(queue: str) -> list[UUID]:
    """The oldest queued runs, as many as one worker could take."""
    runs = Run.objects.filter(status=Run.Status.QUEUED, queue=queue).order_by("active_at")
    return list(runs.values_list("pk", flat=True)[: settings.WORKER_SLOTS[queue]])


def work(run_id: str, queue: str) -> None:
    """Execute the run if a slot is free, and then whatever has queued up behind it."""
    if stopping.is_set() or not _slots[queue].acquire(blocking=False):
        return
    try:
        lease = services.claim(run_id)
        while lease:
            execute(lease)
            lease = None if stopping.is_set() else next(filter(None, map(services.claim, queued(queue))), None)
    finally:
        _slots[queue].release()


def execute(lease: Lease) -> None:
    tag = logs.current_run.set(str(lease.run.pk))
    try:
        with suppress(LeaseLost), leases.renewing(lease.run):
            try:
                kinds.kinds[lease.run.kind].execute(lease)
            except LeaseLost, OperationalError, InterfaceError:
                raise  # A database that went away is no fault of the run: its lease ends and it is tried again.
            except Refused as refusal:
                services.fail(lease, str(refusal))
            except Exception:
                log.exception("The executor failed")
                services.fail(lease, "Interlock hit an internal error. The server's log has the details.")
    finally:
        logs.current_run.reset(tag)
