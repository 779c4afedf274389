from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from apps.base.errors import Refused
from apps.redaction.forms import SHORTEST_SECRET
from apps.secrets import overview, vault
from apps.secrets.forms import RotationForm, SecretForm
from apps.secrets.models import Secret
from apps.workspaces import pages
from apps.workspaces.models import Role
from apps.workspaces.pages import verb
from apps.workspaces.scoped_admin import ScopedAdmin


@admin.register(Secret)
class SecretAdmin(ScopedAdmin):
    view_role = Role.ADMIN
    icon = "key"
    change_list_template = "secrets/list.html"
    detail_template = "secrets/secret.html"
    search_fields = ["alias", "tenant__name", "application__name"]
    ordering = ["alias", "id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Secret]:
        return super().get_queryset(request).select_related("workspace", "application", "tenant")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False  # Only its value changes, through `rotate`.

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> Any:
        response: Any = super().changelist_view(request)
        if changelist := getattr(response, "context_data", {}).get("cl"):
            users = {pk: overview.users(pk) for pk in {secret.workspace_id for secret in changelist.result_list}}
            response.context_data["rows"] = [
                (secret, overview.scope(secret), users[secret.workspace_id].get(secret.alias, []))
                for secret in changelist.result_list
            ]
            response.context_data["missing"] = [
                (workspace, *entry)
                for workspace in pages.workspaces(request, Role.ADMIN)
                for entry in overview.missing(workspace.pk).items()
            ]
        return response

    def detail_context(self, request: HttpRequest, obj: Secret) -> dict[str, Any]:
        resolutions = overview.resolutions(obj.workspace_id, obj.alias, request.GET.get("tenant", ""))
        return {
            "scope": overview.scope(obj),
            "users": overview.users(obj.workspace_id).get(obj.alias, []),
            "resolutions": [(row, row.winner and overview.scope(row.winner)) for row in resolutions],
            "by_application": any(row.application for row in resolutions),
            "is_long": len(resolutions) > 20 or "tenant" in request.GET,
            "form": RotationForm(),
        }

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        if not self.has_add_permission(request):
            raise PermissionDenied
        form = SecretForm(request)
        try:
            if form.is_valid():
                given = form.cleaned_data
                place = Secret(**{name: value for name, value in given.items() if name != "value"})
                return redirect(self.url("change", self._save(request, place, given["value"]).pk))
        except Refused as refusal:
            form.add_error(None, str(refusal))
        return self.render(request, "interlock/form.html", title="Add secret", form=form, submit="Save")

    @verb("<pk>/rotate/")
    def rotate(self, request: HttpRequest, secret: Secret) -> None:
        form = RotationForm(request.POST)
        if not form.is_valid():
            raise Refused(f"The value was not replaced. {form.errors['value'][0]}")
        self._save(request, secret, form.cleaned_data["value"])

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        vault.delete(obj, actor=request.user)

    def _save(self, request: HttpRequest, place: Secret, value: str) -> Secret:
        scope = {"application_id": place.application_id, "tenant_id": place.tenant_id}
        secret = vault.save(place.workspace_id, place.alias, value, actor=request.user, **scope)
        messages.success(request, f"{'Replaced' if secret.sealed_before else 'Saved'} the value of {secret}.")
        if len(value) < SHORTEST_SECRET:
            messages.warning(request, f"Under {SHORTEST_SECRET} characters is too short to be masked in runs and logs.")
        return secret
