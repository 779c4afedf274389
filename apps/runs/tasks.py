from datetime import timedelta

from celery import Task, shared_task
from django.conf import settings
from django.utils import timezone

from apps.runs import doorbell, execution, services, sweeper
from apps.runs.models import ATTACHED, Run

IDLE = timedelta(minutes=30)


@shared_task(bind=True)
def advance(self: Task[[str], None], run_id: str) -> None:
    execution.work(run_id, str((self.request.delivery_info or {})["routing_key"]))


@sweeper.every()
def ring_for_due_runs() -> None:
    now = timezone.now()
    for run in Run.objects.filter(lease_ends_at__lt=now)[:500]:
        services.recover(run)
    for run in Run.objects.filter(wake_at__lte=now)[:500]:
        services.wake(run)
    for queue in settings.WORKER_SLOTS:
        for run_id in execution.queued(queue):
            doorbell.ring(services.ADVANCE, run_id, queue)


@sweeper.every(60)
def end_idle_attached_runs() -> None:
    since = timezone.now() - IDLE
    for run in Run.objects.filter(status=Run.Status.RUNNING, queue="", kind=ATTACHED, active_at__lt=since):
        services.end_if_idle(run, since)
