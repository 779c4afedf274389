"""The one scoped way to fetch. What a person may not see looks the same as what doesn't exist."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db.models import Model, QuerySet

from apps.base.errors import NotFound
from apps.workspaces.audit import OPERATOR
from apps.workspaces.models import Membership, Role, Workspace


def is_operator(actor: object) -> bool:
    """Whoever runs commands on the host, or a superuser. They alone may grant access to the host."""
    return actor == OPERATOR or getattr(actor, "is_superuser", False)


def at_least(role: str) -> list[str]:
    return Role.values[Role.values.index(role) :]


def workspace_ids(user: Any, role: str = Role.VIEWER) -> list[int]:
    """The workspaces where this person holds the role. The operator (a superuser) holds every role everywhere."""
    if not user.is_active:
        return []
    if user.is_superuser:
        return list(Workspace.objects.values_list("pk", flat=True))
    return list(Membership.objects.filter(user=user, role__in=at_least(role)).values_list("workspace_id", flat=True))


def holds(user: Any, role: str, workspace_id: int) -> bool:
    return workspace_id in workspace_ids(user, role)


def people(workspace_id: int, role: str) -> QuerySet[User]:
    return User.objects.filter(
        is_active=True, memberships__workspace=workspace_id, memberships__role__in=at_least(role)
    )


def within[M: Model](rows: QuerySet[M], workspaces: list[int]) -> QuerySet[M]:
    return rows.filter(**{f"{rows.model.workspace_path}__in": workspaces})  # type: ignore[attr-defined]


def scoped[M: Model](rows: QuerySet[M], user: Any, role: str = Role.VIEWER) -> QuerySet[M]:
    return within(rows, workspace_ids(user, role))


def fetch[M: Model](rows: QuerySet[M], pk: object, user: Any, role: str = Role.VIEWER) -> M:
    try:
        row = scoped(rows, user, role).filter(pk=pk).first()
    except ValueError, ValidationError:
        row = None
    if row is None:
        raise NotFound(f"There is no such {rows.model._meta.verbose_name}.")
    return row
