from django.contrib import admin
from django.db.models import Model
from django.http import HttpRequest

from apps.rails import workflows
from apps.rails.models import Workflow
from apps.workspaces import showing
from apps.workspaces.scoped_admin import ScopedAdmin


@admin.register(Workflow)
class WorkflowAdmin(ScopedAdmin):
    icon = "route"
    empty_text = "Import an Arazzo file, as you would a spec, to add flows of several steps."
    list_display = ["__str__", "what", "writes", "imported_at"]
    list_filter = ["source"]
    list_select_related = ["source"]
    search_fields = ["name", "summary"]
    ordering = ["name"]
    fields = readonly_fields = ("source", "what", "writes", "slots", "steps", "imported_at")

    @admin.display(description="Summary")
    def what(self, workflow: Workflow) -> str:
        return showing.visible(workflow.summary)

    @admin.display(boolean=True)
    def writes(self, workflow: Workflow) -> bool:
        return bool(workflow.outline["writes"])

    def slots(self, workflow: Workflow) -> str:
        return showing.visible(", ".join(workflow.outline["slots"]))

    def steps(self, workflow: Workflow) -> str:
        return showing.visible(" → ".join(workflow.outline["steps"]))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: object = None) -> bool:
        return False

    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        assert isinstance(obj, Workflow)
        workflows.delete(obj, actor=request.user)
