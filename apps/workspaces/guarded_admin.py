"""The half of ScopedAdmin that decides who may see and do what, on Django's pages and on an admin's own."""

import inspect
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.http import url_has_allowed_host_and_scheme
from unfold.admin import ModelAdmin

from apps.base.errors import Refused
from apps.workspaces import access, pages
from apps.workspaces.models import Role


def workspace_id_of(row: Model) -> int:
    *hops, last = row.workspace_path.split("__")  # type: ignore[attr-defined]
    for hop in hops:
        row = getattr(row, hop)
    return row.serializable_value(last)  # type: ignore[no-any-return]


class GuardedAdmin(ModelAdmin):
    view_role: str = Role.VIEWER
    change_role: str | None = Role.ADMIN  # None makes the page read-only.

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        return access.within(super().get_queryset(request), pages.workspace_ids(request, self.view_role))

    def permits(self, request: HttpRequest, role: str | None, obj: Any = None) -> bool:
        if role is None:
            return False
        if obj is None:
            return pages.holds_anywhere(request, role)
        return request.user.is_superuser or workspace_id_of(obj) in pages.workspace_ids(request, role)

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.permits(request, self.view_role)

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.permits(request, self.view_role, obj)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.permits(request, self.change_role)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.permits(request, self.change_role, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return self.permits(request, self.change_role, obj)

    # Pages and verbs

    def url(self, name: str, *args: Any) -> str:
        return reverse(f"admin:{self.opts.app_label}_{self.opts.model_name}_{name}", args=args)

    def row(self, request: HttpRequest, pk: str) -> Any:
        if row := self.get_object(request, pk):
            return row
        raise Http404

    def render(self, request: HttpRequest, template: str, obj: Any = None, **context: Any) -> TemplateResponse:
        title = str(obj or self.opts.verbose_name_plural)
        can_change = self.permits(request, self.change_role, obj)
        defaults = {"opts": self.opts, "original": obj, "title": title, "can_change": can_change}
        return pages.render(request, template, **defaults | context)

    @classmethod
    def routes(cls) -> list[tuple[str, pages.Route]]:
        methods = inspect.getmembers(cls, inspect.isfunction)
        return [(name, method.route) for name, method in methods if hasattr(method, "route")]

    def get_urls(self) -> list[URLPattern]:
        prefix = f"{self.opts.app_label}_{self.opts.model_name}"
        own = [
            path(route.path, self.admin_site.admin_view(self._guarded(name, route)), name=f"{prefix}_{name}")
            for name, route in self.routes()
        ]
        return [*own, *super().get_urls()]

    def _guarded(self, name: str, route: pages.Route) -> Callable[..., HttpResponseBase]:
        def view(request: HttpRequest, pk: str | None = None, **kwargs: Any) -> HttpResponseBase:
            if request.method not in route.methods:
                return HttpResponseNotAllowed(route.methods)
            rows = [] if pk is None else [self.row(request, pk)]
            role = route.role or (self.change_role if request.method == "POST" else self.view_role)
            if not self.permits(request, role, *rows):
                raise PermissionDenied(f"This needs the {role or Role.ADMIN} role.")
            try:
                result = getattr(self, name)(request, *rows, **kwargs)
            except Refused as refusal:
                messages.error(request, str(refusal))
                result = None
            if isinstance(result, HttpResponseBase):
                return result
            if result:
                messages.success(request, result)
            back = request.headers.get("Referer", "") if request.method == "POST" else ""
            is_verb_itself = "GET" not in route.methods and urlsplit(back).path == request.path
            if url_has_allowed_host_and_scheme(back, request.get_host()) and not is_verb_itself:
                return redirect(back)
            return redirect(self.url("change", pk) if pk else self.url("changelist"))

        return view
