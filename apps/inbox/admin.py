from typing import Any

from django.contrib import admin, messages
from django.db.models import QuerySet, TextField
from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import url_has_allowed_host_and_scheme

from apps.inbox import browser
from apps.inbox.models import Item
from apps.runs.filters import AgentFilter, TenantFilter
from apps.runs.models import Step
from apps.workspaces import access, navigation, pages, showing
from apps.workspaces.listing import choice_filter, rough_count
from apps.workspaces.models import Role
from apps.workspaces.pages import page, verb
from apps.workspaces.scoped_admin import ScopedAdmin

STEPS_SHOWN = 8
CONFIRMATIONS = {
    "pending": "Your approval is recorded, and it needs one more",
    "done": "Marked as having happened",
    "resent": "Sending again",
}


def pending(request: HttpRequest, role: str = Role.VIEWER) -> QuerySet[Item]:
    return access.within(Item.objects.filter(status=Item.Status.PENDING), pages.workspace_ids(request, role))


def pending_count(request: HttpRequest) -> str:
    return rough_count(pending(request))


class StatusFilter(admin.SimpleListFilter):
    title = parameter_name = "status"
    in_tabs = True

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [*Item.Status.choices, ("decided", "Decided"), ("all", "All")]

    def queryset(self, request: HttpRequest, queryset: QuerySet[Item]) -> QuerySet[Item]:
        if self.value() == "decided":
            return queryset.exclude(status=Item.Status.PENDING)
        return queryset if self.value() == "all" else queryset.filter(status=self.value() or Item.Status.PENDING)


@admin.register(Item)
class ItemAdmin(ScopedAdmin):
    change_role = None
    icon = None
    change_list_template = "inbox/list.html"
    detail_template = "inbox/item.html"
    list_filter = [StatusFilter, choice_filter("kind", lambda: Item.Kind.choices), AgentFilter, TenantFilter]
    search_fields = ["title"]
    ordering = ["-id"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Item]:
        # Joined to its workspace, a row is sought by SQLite through the workspace's index instead of by its key.
        rows = super().get_queryset(request).prefetch_related("workspace").select_related("decided_by", "run__tenant")
        return rows.defer("shown", "edit", "form", "run__input", "run__output", "run__state")

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        from_insights = lookup in ("run__agent_name__exact", "run__tenant__id__exact", "run__tenant__isnull")
        return from_insights or super().lookup_allowed(lookup, value, request)

    def detail_context(self, request: HttpRequest, obj: Item) -> dict[str, Any]:
        # A ride's own steps say little: the calls that led to it are its parent's.
        steps = [
            step
            for run_id in filter(None, (obj.run.parent_id, obj.run_id))
            for step in Step.objects.filter(run=run_id, id__lt=obj.pk)
            .only("name", "status", "run_id", "started_at")
            .annotate(input_start=Substr("input", 1, 500, output_field=TextField()))
            .order_by("-id")[:STEPS_SHOWN]
        ]
        # An agent need not say which intent a call serves.
        focus = Step.objects.filter(pk__in=[step.pk for step in steps if step.name == "sioma_focus"]).order_by("-id")
        queue = pending(request).only("pk")
        return {
            "title": obj.get_kind_display().capitalize(),
            "item": obj,
            "steps": sorted(steps, key=lambda step: step.pk)[-STEPS_SHOWN:],
            "last_focus": focus.values_list("input", flat=True).first,
            "newer": queue.filter(pk__gt=obj.pk).order_by("pk").first(),
            "older": queue.filter(pk__lt=obj.pk).order_by("-pk").first(),
        }

    @page("count/")
    def count(self, request: HttpRequest) -> HttpResponse:
        return render(request, "inbox/count.html", {"count": pending_count(request)})

    @page("<pk>/state/")
    def state(self, request: HttpRequest, item: Item) -> HttpResponse:
        return render(request, "inbox/state.html", {"item": item})

    @verb("<pk>/decide/", role=Role.APPROVER)
    def decide(self, request: HttpRequest, item: Item) -> HttpResponse:
        result = browser.decide(request, item, request.POST.get("decision", ""))
        if not isinstance(result, Item):
            return self.render(request, "inbox/item.html", item, form=result, **self.detail_context(request, item))
        outcome = CONFIRMATIONS.get(result.status, result.get_status_display())
        messages.success(request, f"{outcome}: {showing.spelt_out(result)}")
        if url_has_allowed_host_and_scheme(back := request.POST.get("back", ""), request.get_host()):
            return redirect(back)
        queue = pending(request, Role.APPROVER).exclude(approvers=request.user.pk).order_by("-pk").only("pk")
        following = queue.filter(pk__lt=item.pk).first() or queue.first()
        return redirect(self.url("change", following.pk) if following else self.url("changelist"))


navigation.links.append(navigation.Link("inbox", "Inbox", "inbox", "admin:inbox_item_changelist", count=pending_count))
