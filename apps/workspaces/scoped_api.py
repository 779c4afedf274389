"""The base of every REST view: it sees the token's workspace alone, with the lower of its role and its person's."""

from types import ModuleType
from typing import Any, cast

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.core.validators import ProhibitNullCharactersValidator
from django.db.models import QuerySet
from rest_framework import exceptions, filters, permissions, viewsets
from rest_framework.request import Request

from apps.base.errors import Refused
from apps.workspaces import access
from apps.workspaces.models import Role, Token, Workspace


class Filters(filters.BaseFilterBackend):
    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        for name, lookup in view.filters.items():
            if value := request.query_params.get(name):
                field = None if "__" in lookup else queryset.model._meta.get_field(lookup)
                choices = [key for key, _ in field.flatchoices] if field else []
                if field and field.is_relation:
                    lookup += "__id"  # Only then does Django keep a number past 64 bits from SQLite.
                if choices and value not in choices:
                    raise Refused(f"{name} must be one of {', '.join(choices)}.")
                try:
                    ProhibitNullCharactersValidator()(value)
                    queryset = queryset.filter(**{lookup: value})
                except ValueError, ValidationError:
                    raise Refused(f"{value[:80]!r} is not a valid {name}.") from None
        return queryset

    def get_schema_operation_parameters(self, view: Any) -> list[Any]:
        return [{"name": name, "in": "query", "required": False, "schema": {"type": "string"}} for name in view.filters]


class ScopedViewSet(viewsets.GenericViewSet[Any]):
    view_role: str = Role.VIEWER
    change_role: str = Role.ADMIN
    filter_backends = [Filters]
    filters: dict[str, str] = {}  # Query parameters of the list, each with the look-up that it stands for.

    @property
    def workspace(self) -> Workspace:
        return cast(Token, self.request.auth).workspace

    @property
    def person(self) -> User:
        return cast(User, self.request.user)

    def check_permissions(self, request: Request) -> None:
        super().check_permissions(request)
        token = cast(Token, request.auth)
        role = self.view_role if request.method in permissions.SAFE_METHODS else self.change_role
        if token.role not in access.at_least(role) or not access.holds(request.user, role, token.workspace_id):
            raise exceptions.PermissionDenied(f"This needs the {role} role.")

    def get_queryset(self) -> QuerySet[Any]:
        if getattr(self, "swagger_fake_view", False):  # The OpenAPI document is being made, for no workspace.
            return super().get_queryset().none()
        return access.within(super().get_queryset(), [self.workspace.pk])


class ConfigViewSet(ScopedViewSet, viewsets.ModelViewSet[Any]):
    """Rows that are checked, saved and deleted by the `save` and `delete` of a module of services."""

    services: ModuleType

    def blank(self) -> Any:
        return self.get_queryset().model(workspace=self.workspace)

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = self.blank()
        self.perform_update(serializer)

    def perform_update(self, serializer: Any) -> None:
        for name, value in serializer.validated_data.items():
            setattr(serializer.instance, name, value)
        self.services.save(serializer.instance, actor=self.person)

    def perform_destroy(self, instance: Any) -> None:
        self.services.delete(instance, actor=self.person)
