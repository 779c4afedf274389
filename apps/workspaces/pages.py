"""Pages and actions of an admin's own, beside Django's lists and forms."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.response import TemplateResponse

from apps.workspaces import access
from apps.workspaces.models import Role, Workspace


@dataclass(frozen=True)
class Route:
    path: str
    methods: tuple[str, ...]
    role: str | None
    nav: str = ""
    icon: str = ""


def page[View: Callable[..., Any]](
    path: str, *, role: str | None = None, post: bool = False, nav: str = "", icon: str = ""
) -> Callable[[View], View]:
    """Make a method of a ScopedAdmin a page named `admin:APP_MODEL_METHOD`. With `<pk>` in the path, it gets the row.

    `role` defaults to the admin's `view_role`, and for a POST to its `change_role`. `nav` puts it in the sidebar.
    """
    return _routed(Route(path, ("GET", "HEAD", "POST") if post else ("GET", "HEAD"), role, nav, icon))


def verb[View: Callable[..., Any]](path: str, *, role: str | None = None) -> Callable[[View], View]:
    """Like `page`, for POST alone. It returns a response, or a message to show on the page that it came from."""
    return _routed(Route(path, ("POST",), role))


def _routed[View: Callable[..., Any]](route: Route) -> Callable[[View], View]:
    def mark(view: View) -> View:
        vars(view)["route"] = route
        return view

    return mark


def render(request: HttpRequest, template: str, *, status: int = 200, **context: Any) -> TemplateResponse:
    """A page inside the admin's frame. Its template extends interlock/page.html, and its context has a `title`."""
    return TemplateResponse(request, template, {**admin.site.each_context(request), **context}, status=status)


def workspace_ids(request: HttpRequest, role: str = Role.VIEWER) -> list[int]:
    """`access.workspace_ids`, asked once for each request: a page checks the same role dozens of times."""
    known: dict[str, list[int]] = vars(request).setdefault("_workspace_ids", {})
    if role not in known:
        known[role] = access.workspace_ids(request.user, role)
    return known[role]


def holds_anywhere(request: HttpRequest, role: str) -> bool:
    return bool(request.user.is_superuser or workspace_ids(request, role))


def workspaces(request: HttpRequest, role: str = Role.VIEWER) -> list[Workspace]:
    return list(Workspace.objects.filter(pk__in=workspace_ids(request, role)))
