"""The admin site, open to every member of a workspace."""

from http import HTTPStatus
from typing import Any, cast

from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.shortcuts import redirect
from unfold.sites import UnfoldAdminSite

from apps.workspaces import pages, services
from apps.workspaces.models import Role


class Site(UnfoldAdminSite):
    login_form = AuthenticationForm  # The admin's own asks for `is_staff`, where we go by membership.
    login_template = "workspaces/login.html"

    def get_urls(self) -> list[Any]:
        """Without Django's "view on site" redirect, which would tell any member whether any row exists."""
        return [url for url in super().get_urls() if getattr(url, "name", "") != "view_on_site"]

    def has_permission(self, request: HttpRequest) -> bool:
        return request.user.is_active and pages.holds_anywhere(request, Role.VIEWER)

    def password_change(self, request: HttpRequest, extra_context: Any = None) -> Any:
        reply = super().password_change(request, extra_context)
        if reply.status_code == HTTPStatus.FOUND:
            services.record_account_change(cast(User, request.user), ["password"], actor=request.user)
        return reply

    def logout(self, request: HttpRequest, extra_context: Any = None) -> Any:
        reply = super().logout(request, extra_context)
        return redirect("admin:login") if request.method == "POST" else reply

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        return []  # Django builds it for every page, and our sidebar doesn't read it.

    def app_index(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        """The sidebar groups pages by task, so Django's page for each app has no place."""
        return redirect("admin:index")
