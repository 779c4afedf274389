"""Restoring a backup. Whatever was open when it was taken may have gone on since, so a person looks at it first."""

from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.contrib.auth.models import User
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.manifests import cron
from apps.operations import archive
from apps.runs import kinds
from apps.runs import services as runs
from apps.runs.models import ATTACHED, Run, Step
from apps.secrets import keyring
from apps.workspaces import audit, tokens
from apps.workspaces.models import Membership, Workspace

TOPIC = "restored"


def restore(path: Path, *, nothing_ran_since: bool, keep_tokens: bool) -> int:
    """Returns how many runs are held for a person."""
    try:
        with ZipFile(path) as file:
            manifest = archive.read_manifest(file)
            keys = _keys_for(manifest)
            with archive.loading(file, manifest) as registry:
                if not nothing_ran_since:
                    _stop_everything(registry)
                    _end_access(registry, keep_tokens)
                if not settings.VAULT_KEYS:
                    keyring.store_keys(keys)
    except (OSError, BadZipFile, KeyError) as error:
        raise Refused(f"Can't read {path} as an Interlock backup: {error}") from None
    call_command("migrate", verbosity=0, interactive=False)
    with transaction.atomic():
        for workspace in Workspace.objects.all():
            detail = {"taken_at": manifest["taken_at"], "tokens_revoked": not (nothing_ran_since or keep_tokens)}
            audit.record("backup.restored", workspace, actor=audit.OPERATOR, workspace_id=workspace.pk, **detail)
        return 0 if nothing_ran_since else _ask_people(manifest["taken_at"])


def live_access() -> list[str]:
    """Everyone and everything that can get in."""
    operators = User.objects.filter(is_superuser=True, is_active=True)
    members = Membership.objects.filter(user__is_active=True).select_related("workspace", "user")
    valid = tokens.valid().select_related("workspace", "user")
    return [
        *(f"{user}, an operator" for user in operators),
        *(f"{member}, as {member.role}" for member in members.order_by("workspace", "user")),
        *(f"the token {token} in {token.workspace}" for token in valid.order_by("workspace", "pk")),
    ]


def settled(item: Item) -> None:
    if item.status == Item.Status.APPROVED:
        _let_go(item.run)
    else:
        runs.cancel(item.run, actor=item.decided_by or audit.SYSTEM, reason="It was stopped after a restore.")


def _keys_for(manifest: JsonObject) -> list[str]:
    ours = keyring.keys() if settings.VAULT_KEYS or keyring.key_file().exists() else []
    keys = ours if settings.VAULT_KEYS else list(dict.fromkeys([*ours, *(manifest["keys"] or [])]))
    try:
        MultiFernet(map(Fernet, keys)).decrypt(manifest["key_check"])
    except InvalidToken, ValueError:
        raise Refused(
            f"The key that this backup is encrypted with is missing. Copy the old vault.key to {keyring.key_file()}, "
            "or set INTERLOCK_VAULT_KEYS."
        ) from None
    return keys


def _stop_everything(registry: Any) -> None:
    """In the transaction that loads the rows, so no worker ever sees them ready. A run with no queue can't wake."""
    registry.get_model("runs.Run").objects.filter(status__in=Run.OPEN).exclude(kind=ATTACHED).update(
        status=Run.Status.WAITING, queue="", lease=None, lease_ends_at=None, wake_at=None
    )
    # As if its sender had died, which the sweeper turns into an unknown outcome.
    registry.get_model("runs.Step").objects.filter(status__in=[Step.Status.QUEUED, Step.Status.RUNNING]).update(
        status=Step.Status.RUNNING, repeatable=False, lease=uuid4(), lease_ends_at=timezone.now()
    )
    # The old installation may have run the ticks that look missed.
    for schedule in registry.get_model("manifests.Schedule").objects.all():
        schedule.due_at = cron.next_tick(schedule.cron, schedule.timezone, timezone.now())
        schedule.save(update_fields=["due_at"])


def _end_access(registry: Any, keep_tokens: bool) -> None:
    """Any of these may have been revoked, used or signed out of since the backup."""
    for label in ("sessions.Session", "workspaces.Invitation"):
        registry.get_model(label).objects.all().delete()
    if not keep_tokens:
        registry.get_model("workspaces.Token").objects.filter(revoked_at=None).update(revoked_at=timezone.now())


def _ask_people(taken_at: str) -> int:
    warning = (
        f"This comes from a backup taken at {taken_at}. It may have gone on since, so check what already happened."
    )
    pending = Item.objects.filter(status=Item.Status.PENDING)
    for item in pending:
        item.shown = {**item.shown, "warnings": [warning, *item.shown.get("warnings", [])]}
        item.save(update_fields=["shown"])
    held = 0
    for run in Run.objects.filter(status=Run.Status.WAITING, queue="", kind__in=kinds.kinds):
        if pending.filter(run=run).exists():
            _let_go(run)  # It is with a person as it is.
        else:
            approved = run.items.filter(status=Item.Status.APPROVED).order_by("pk").last()
            shown = {"requests": approved.shown.get("requests", []) if approved else [], "warnings": [warning]}
            title = f"Carry on with {run.entrypoint or run} after the restore?"
            inbox.open_item(run, Item.Kind.APPROVAL, TOPIC, title, why="Its writes could happen twice.", shown=shown)
            held += 1
    return held


def _let_go(run: Run) -> None:
    run.queue = kinds.kinds[run.kind].queue
    run.save(update_fields=["queue"])
