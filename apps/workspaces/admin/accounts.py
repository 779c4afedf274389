"""Accounts. They span workspaces, so they are the operator's alone."""

from typing import Any

from django.contrib import admin
from django.contrib.auth import admin as auth
from django.contrib.auth.models import Group, User
from django.db.models import QuerySet
from django.http import HttpRequest
from unfold.admin import ModelAdmin
from unfold.forms import AdminPasswordChangeForm, UserChangeForm, UserCreationForm

from apps.workspaces import navigation, services

admin.site.unregister([User, Group])  # Roles take the place of groups and permissions.


@admin.register(User)
class UserAdmin(auth.UserAdmin[User], ModelAdmin):
    form, add_form, change_password_form = UserChangeForm, UserCreationForm, AdminPasswordChangeForm
    fieldsets = [(None, {"fields": ["username", "password", "email", "is_active", "is_superuser"]})]
    list_display = ["username", "email", "is_active", "is_superuser", "last_login"]
    list_filter = ["is_active", "is_superuser"]
    actions = None

    def get_queryset(self, request: HttpRequest) -> QuerySet[User]:
        return User.objects.all() if request.user.is_superuser else User.objects.none()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.is_superuser

    has_module_permission = has_add_permission = has_change_permission = has_view_permission

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Decisions name their decider. Deactivate the account instead.

    def log_change(self, request: HttpRequest, obj: Any, message: Any) -> Any:
        """Django calls this after every change here, a new password included."""
        fields = [name for part in message for name in part.get("changed", {}).get("fields", [])]
        services.record_account_change(obj, fields, actor=request.user)


navigation.links.append(
    navigation.Link("auth", "Accounts", "manage_accounts", "admin:auth_user_changelist", navigation.OPERATOR)
)
