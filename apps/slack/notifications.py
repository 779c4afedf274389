"""Notifications are rows, written with the change that they tell of, and sent afterwards until they arrive."""

import logging
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.mail import EmailMessage
from django.db import transaction
from django.utils import timezone

from apps.base.errors import Conflict, Refused
from apps.base.threads import release_connection
from apps.egress.messages import Blocked, EgressError
from apps.inbox.models import Item
from apps.runs import doorbell
from apps.secrets import vault
from apps.slack.models import Connection, Notification
from apps.workspaces import access, audit
from apps.workspaces.models import Role

DELIVER = "apps.slack.tasks.deliver"
RETRY_SECONDS = (2, 15, 60, 300, 1800)
LONGEST_SEND = timedelta(minutes=2)

Kind, Status = Notification.Kind, Notification.Status

log = logging.getLogger(__name__)


def announce(item: Item) -> None:
    if connection := Connection.objects.filter(workspace=item.workspace_id, announces=True).first():
        queue(item, Kind.SLACK, recipient=connection.channel)
    if settings.MAILERS:
        operators = User.objects.filter(is_superuser=True, is_active=True)
        for address in _addresses(access.people(item.workspace_id, Role.APPROVER)) or _addresses(operators) or [""]:
            queue(item, Kind.EMAIL, recipient=address)


def update(item: Item) -> None:
    if item.notifications.filter(kind=Kind.SLACK, status__in=[Status.QUEUED, Status.SENT]).exists():
        queue(item, Kind.SLACK_UPDATE)


def queue(item: Item, kind: str, **fields: Any) -> None:
    row = Notification.objects.create(workspace_id=item.workspace_id, item=item, kind=kind, **fields)
    doorbell.ring(DELIVER, row.pk)


@transaction.atomic
def retry(row: Notification, *, actor: object) -> None:
    failed = Notification.objects.filter(pk=row.pk, status=Status.FAILED)
    if not failed.update(status=Status.QUEUED, attempts=0, due_at=timezone.now()):
        raise Conflict("Only a failed notification can be sent again.")
    audit.record("notification.retried", row, actor=actor, workspace_id=row.workspace_id)
    doorbell.ring(DELIVER, row.pk)


def ring_for_due() -> None:
    due = Notification.objects.filter(status=Status.QUEUED, due_at__lte=timezone.now()).order_by("due_at")
    for row_id in due.values_list("pk", flat=True)[:8]:  # A backlog must leave the chore threads to others too.
        doorbell.ring(DELIVER, row_id)


def deliver(row_id: str) -> None:
    from apps.slack.client import RateLimited, Unavailable

    rows, now = Notification.objects.filter(pk=row_id, status=Status.QUEUED), timezone.now()
    if not rows.filter(due_at__lte=now).update(due_at=now + LONGEST_SEND):
        return
    row = rows.select_related("item__run__tenant", "item__workspace", "item__decided_by").get()
    try:
        rows.update(**_send(row))
    except RateLimited as limit:
        rows.update(due_at=timezone.now() + timedelta(seconds=limit.seconds), error=str(limit))
    except Exception as error:
        if not isinstance(error, Refused | EgressError | OSError):  # OSError covers SMTP's errors.
            log.exception("Notification %s could not be made", row.pk)
        text = vault.redactor_for(row.workspace_id).text(str(error) or type(error).__name__)
        is_final = isinstance(error, Refused | Blocked) and not isinstance(error, Unavailable)
        if is_final or row.attempts >= len(RETRY_SECONDS):
            log.warning("Notification %s failed: %s", row.pk, text)
            rows.update(status=Status.FAILED, attempts=row.attempts + 1, error=text)
        else:
            due_at = timezone.now() + timedelta(seconds=RETRY_SECONDS[row.attempts])
            rows.update(due_at=due_at, attempts=row.attempts + 1, error=text)


def _send(row: Notification) -> dict[str, Any]:
    """Returns the row's changes."""
    from apps.slack import wording
    from apps.slack.client import Slack

    item, sent = row.item, {"status": Status.SENT, "attempts": row.attempts + 1, "error": ""}
    if row.kind in (Kind.SLACK, Kind.EMAIL) and item.status != Item.Status.PENDING:
        return {"status": Status.SKIPPED}
    if row.kind == Kind.EMAIL:
        if not row.recipient:
            raise Refused("No approver of this workspace, and no operator, has an email address.")
        subject, body = wording.email(item, vault.redactor_for(row.workspace_id))
        release_connection()
        EmailMessage(subject, body, to=[row.recipient], headers={"Auto-Submitted": "auto-generated"}).send()
        return sent
    slack = Slack(row.workspace_id)
    message = wording.slack_message(item, slack.redactor, with_buttons=slack.takes_clicks)
    if row.kind == Kind.SLACK:
        if slack.takes_clicks:
            slack.learn_team()
        posted = slack.post(message)
        return {**sent, "recipient": posted.get("channel", "webhook"), "slack_ts": posted.get("ts", "")}
    first = item.notifications.filter(kind=Kind.SLACK).first()
    if first and first.status == Status.QUEUED:  # It may be on its way at this moment.
        return {"due_at": timezone.now() + timedelta(seconds=1)}
    if not first or not first.slack_ts:
        return {"status": Status.SKIPPED}
    if row.kind == Kind.SLACK_UPDATE:
        slack.call("chat.update", channel=first.recipient, ts=first.slack_ts, **message)
    else:
        slack.call("chat.postEphemeral", channel=first.recipient, user=row.recipient, **wording.agent_message(row.text))
    return sent


def _addresses(people: Any) -> list[str]:
    return sorted(set(people.exclude(email="").values_list("email", flat=True)))
