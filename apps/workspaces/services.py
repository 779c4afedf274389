"""Changes to workspaces and to who and what is in them."""

import re
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import ProtectedError

from apps.base.errors import Conflict, Refused
from apps.workspaces import access, audit
from apps.workspaces.models import Membership, Named, Workspace

MOST_APPROVAL_DAYS = 36_500


@transaction.atomic
def ensure_workspace(name: str, *, actor: object) -> tuple[Workspace, bool]:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise Refused(f"{name!r} can't name a workspace. Use up to 64 letters, digits, hyphens and underscores.")
    workspace, created = Workspace.objects.get_or_create(name=name)
    if created:
        audit.record("workspace.created", workspace, actor=actor, workspace_id=workspace.pk)
    return workspace, created


@transaction.atomic
def ensure_named[N: Named](model: type[N], workspace: Workspace, name: str, *, actor: object) -> tuple[N, bool]:
    """Find or create an application or a tenant."""
    if not (0 < len(name) <= 128 and name.isprintable() and name == name.strip()):
        raise Refused(
            f"{name[:130]!r} can't be the {model._meta.verbose_name}'s name. Use 1 to 128 visible characters."
        )
    row, created = model._default_manager.get_or_create(workspace=workspace, name=name)
    if created:
        audit.record(f"{model._meta.model_name}.created", row, actor=actor, workspace_id=workspace.pk)
    return row, created


@transaction.atomic
def delete_named(row: Named, *, actor: object) -> None:
    audit.record(f"{row._meta.model_name}.deleted", row, actor=actor, workspace_id=row.workspace_id)
    try:
        row.delete()
    except ProtectedError as error:
        users = sorted({str(other._meta.verbose_name_plural) for other in error.protected_objects})
        raise Conflict(f"{row} can't be deleted, since it has {' and '.join(users)}.") from None


def ensure_user(name: str) -> tuple[User, bool]:
    """A new user has no password until they follow a sign-in link."""
    if not re.fullmatch(r"[\w.@+-]{1,150}", name):
        raise Refused(f"{name!r} can't be a user name. Use up to 150 letters, digits and @.+-_ characters.")
    if user := User.objects.filter(username=name).first():
        return user, False
    return User.objects.create_user(name, is_staff=True), True


def record_account_change(user: User, fields: list[str], *, actor: object) -> None:
    """An account spans workspaces, so each of them is told. That goes for one just deactivated, too."""
    for workspace_id in access.workspace_ids(User(pk=user.pk, is_superuser=user.is_superuser)):
        audit.record("account.changed", user, actor=actor, workspace_id=workspace_id, fields=fields)


@transaction.atomic
def configure(workspace: Workspace, *, actor: object, **changes: Any) -> None:
    if (days := changes.get("approval_days")) is not None and not 0 < days <= MOST_APPROVAL_DAYS:
        raise Refused(f"Approvals expire after more than 0 and up to {MOST_APPROVAL_DAYS:,} days, or never.")
    for name, value in changes.items():
        setattr(workspace, name, value)
    workspace.save(update_fields=list(changes))
    audit.record("workspace.configured", workspace, actor=actor, workspace_id=workspace.pk, **changes)


@transaction.atomic
def set_role(workspace: Workspace, user: User, role: str, *, actor: object) -> Membership:
    membership, _ = Membership.objects.update_or_create(workspace=workspace, user=user, defaults={"role": role})
    audit.record("role.set", user, actor=actor, workspace_id=workspace.pk, role=role)
    return membership
