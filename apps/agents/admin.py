from typing import Any

from django.contrib import admin, messages
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from apps.agents import services
from apps.agents.forms import ApplyForm, StartForm
from apps.base.errors import Refused
from apps.manifests import lookup, reading
from apps.manifests import services as manifests
from apps.manifests.models import Manifest
from apps.secrets.models import Secret
from apps.workspaces import pages
from apps.workspaces.models import Role
from apps.workspaces.pages import page
from apps.workspaces.scoped_admin import ScopedAdmin

_SAME_AGENT = Manifest.objects.filter(workspace=OuterRef("workspace"), agent_name=OuterRef("agent_name"))
_IS_CURRENT = ~Exists(_SAME_AGENT.filter(pk__gt=OuterRef("pk")))


@admin.register(Manifest)
class AgentAdmin(ScopedAdmin):
    """The list has each agent's current version, and its page leads to the others."""

    icon = "smart_toy"
    empty_text = "An agent is declared by a manifest: what it may use, and how it is run. Apply one to begin."
    detail_template = "agents/agent.html"
    list_display = ["agent_name", "version", "entrypoints", "application", "workspace", "created_at"]
    list_select_related = ["application", "workspace"]
    search_fields = ["agent_name"]
    ordering = ["agent_name"]

    def get_search_results(self, request: HttpRequest, queryset: QuerySet[Manifest], search_term: str) -> Any:
        return super().get_search_results(request, queryset.filter(_IS_CURRENT), search_term)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def entrypoints(self, manifest: Manifest) -> str:
        return ", ".join(lookup.entrypoints(manifest.document))

    def detail_context(self, request: HttpRequest, obj: Manifest) -> dict[str, Any]:
        versions = Manifest.objects.filter(workspace=obj.workspace_id, agent_name=obj.agent_name)
        schedules = {schedule.entrypoint: schedule for schedule in obj.schedules.all()}
        declared = obj.document.get("secrets") or {}
        reachable = Secret.objects.filter(workspace=obj.workspace_id, alias__in=declared)
        held = {secret.alias for secret in reachable if secret.application_id in (None, obj.application_id)}
        return {
            "text": _as_yaml(obj),
            "versions": list(versions.defer("document").order_by("-pk")[:50]),
            "entrypoints": [
                {"name": name, "kind": lookup.kind_of(entrypoint), "schedule": schedules.get(name)}
                for name, entrypoint in lookup.entrypoints(obj.document).items()
            ],
            "unset": [alias for alias in declared if alias not in held],
        }

    def add_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        return redirect(self.url("apply"))

    @page("apply/", role=Role.ADMIN, post=True)
    def apply(self, request: HttpRequest) -> HttpResponseBase:
        base = self.row(request, request.GET["from"]) if "from" in request.GET else None
        initial = {"workspace": base.workspace_id, "text": _as_yaml(base)} if base else {}
        form = ApplyForm(pages.workspace_ids(request, Role.ADMIN), request.POST or None, initial=initial)
        if form.is_valid():
            try:
                document = reading.parse(form.cleaned_data["text"])
                manifest, created = manifests.apply(form.cleaned_data["workspace"], document, actor=request.user)
            except Refused as refusal:
                form.add_error(None, str(refusal).splitlines())
            else:
                messages.success(request, f"Applied {manifest}." if created else f"{manifest} is already stored.")
                return redirect(self.url("change", manifest.pk))
        return self.render(request, "agents/form.html", title="Apply a manifest", form=form, verb="Apply")

    @page("start/", role=Role.ADMIN)
    def start(self, request: HttpRequest) -> HttpResponseBase:
        current = Manifest.objects.filter(_IS_CURRENT, workspace__in=pages.workspace_ids(request, Role.ADMIN))
        agents = [m for m in current.select_related("workspace").order_by("agent_name") if self.entrypoints(m)]
        if len(agents) == 1:
            return redirect(self.url("run", agents[0].pk))
        return self.render(request, "agents/start.html", title="Start a run", agents=agents)

    @page("<pk>/run/", role=Role.ADMIN, post=True)
    def run(self, request: HttpRequest, manifest: Manifest) -> HttpResponseBase:
        form = StartForm(manifest, request.POST or None, initial={"entrypoint": request.GET.get("entrypoint")})
        if form.is_valid():
            chosen = form.cleaned_data
            wanted = chosen["entrypoint"], chosen["input"], chosen["tenant"] and chosen["tenant"].name
            try:
                run = services.start(
                    manifest.workspace, manifest.agent_name, *wanted, actor=request.user, version=manifest.version
                )
            except Refused as refusal:
                form.add_error(None, str(refusal))
            else:
                return redirect("admin:runs_run_change", run.pk)
        return self.render(request, "agents/form.html", manifest, title=f"Run {manifest}", form=form, verb="Start")


def _as_yaml(manifest: Manifest) -> str:
    import yaml

    return yaml.safe_dump(manifest.document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=100)
