"""The base of every admin page: rows, choices and permissions follow the person's role in each workspace."""

from typing import Any

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import get_fields_from_path
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.db import models, transaction
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import redirect
from unfold.widgets import UnfoldAdminTextareaWidget

from apps.base.errors import Refused
from apps.base.fields import JsonText
from apps.workspaces import access, audit, listing, pages
from apps.workspaces.forms import NO_WORKSPACE
from apps.workspaces.guarded_admin import GuardedAdmin, workspace_id_of


class ScopedAdmin(GuardedAdmin):
    icon: str | None = "table_rows"  # A Material Symbol for the sidebar. None leaves the list out of it.
    empty_text = ""  # What an empty list says.
    detail_template: str | None = None  # Shown instead of Django's form, with `detail_context`.

    actions = None
    view_on_site = False
    formfield_overrides = {JsonText: {"widget": UnfoldAdminTextareaWidget({"rows": 3, "class": "il-mono"})}}
    list_per_page = 50
    list_max_show_all = 0
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    # Lists

    def get_list_filter(self, request: HttpRequest) -> list[Any]:
        filters = [self._scoped_filter(entry) for entry in super().get_list_filter(request) if entry != "workspace"]
        return filters if listing.WorkspaceFilter in filters else [listing.WorkspaceFilter, *filters]

    def _scoped_filter(self, entry: Any) -> Any:
        if not isinstance(entry, str):
            return entry
        field: Any = get_fields_from_path(self.model, entry)[-1]
        if field.is_relation:
            return entry, listing.RelatedFilter
        fixed_choices = field.choices or isinstance(field, models.BooleanField | models.DateField)
        return entry if fixed_choices else (entry, listing.ValuesFilter)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest) -> bool:
        # Django lets an address filter on any column, which would spell out a hidden one letter by letter.
        hidden = lookup.startswith(("sealed", "digest"))
        return not hidden and "\0" not in value and super().lookup_allowed(lookup, value, request)

    def get_paginator(self, request: HttpRequest, queryset: QuerySet[Any], per_page: int, *_: Any, **__: Any) -> Any:
        return listing.Window(queryset, per_page, request.GET.get("p") or request.GET.get("page", "1"))

    # Forms

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget = field.widget.widget  # Its pop-ups expect Django's own pages, which many of ours are not.
        return field

    def formfield_for_foreignkey(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_foreignkey(db_field, request, **self._choices(db_field, request, kwargs))

    def formfield_for_manytomany(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        return super().formfield_for_manytomany(db_field, request, **self._choices(db_field, request, kwargs))

    def _choices(self, db_field: Any, request: HttpRequest, kwargs: dict[str, Any]) -> dict[str, Any]:
        rows = kwargs.get("queryset", db_field.related_model._default_manager.all())
        mine = pages.workspace_ids(request, self.change_role or self.view_role)
        if not mine and db_field.name == "workspace":
            kwargs = {**kwargs, "help_text": NO_WORKSPACE}
        if hasattr(rows.model, "workspace_path"):
            rows = access.within(rows, mine)
        elif hasattr(rows.model, "memberships") and not request.user.is_superuser:
            rows = rows.filter(pk__in=rows.model.objects.filter(memberships__workspace__in=mine))
        return {**kwargs, "queryset": rows}

    def get_changeform_initial_data(self, request: HttpRequest) -> dict[str, Any]:
        mine = pages.workspace_ids(request, self.change_role or self.view_role)
        return ({"workspace": mine[0]} if len(mine) == 1 else {}) | dict(super().get_changeform_initial_data(request))

    def get_form(self, request: HttpRequest, obj: Any = None, change: bool = False, **kwargs: Any) -> Any:
        class Form(super().get_form(request, obj, change, **kwargs)):  # type: ignore[misc]
            def clean(self) -> Any:
                if refusal := vars(request).get("_refusal"):
                    raise forms.ValidationError(refusal)
                chosen = [v if isinstance(v, QuerySet) else [v] for v in (obj, *self.cleaned_data.values())]
                if len({workspace_id_of(r) for rows in chosen for r in rows if hasattr(r, "workspace_path")}) > 1:
                    raise forms.ValidationError("Everything chosen here must belong to the same workspace.")
                return super().clean()

        return Form

    def changeform_view(self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any) -> Any:
        if object_id and self.detail_template and request.method != "POST":
            row = self.row(request, object_id)
            if "edit" not in request.GET or not self.has_change_permission(request, row):
                return self.render(request, self.detail_template, row, **self.detail_context(request, row))
        try:
            return super().changeform_view(request, object_id, *args, **kwargs)
        except Refused as refusal:
            # Everything was rolled back. Going through the form again shows the refusal beside what was typed.
            vars(request)["_refusal"] = str(refusal)
            return super().changeform_view(request, object_id, *args, **kwargs)

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        one_button = {"show_save_and_add_another": False, "show_save_and_continue": False}
        return super().render_change_form(request, one_button | context, *args, **kwargs)

    def detail_context(self, request: HttpRequest, obj: Any) -> dict[str, Any]:
        return {}

    # Changes. An admin that overrides these to call a service leaves the auditing to it.

    def save_model(self, request: HttpRequest, obj: Model, form: Any, change: bool) -> None:
        super().save_model(request, obj, form, change)
        self._audit(request, obj, "changed" if change else "created", fields=form.changed_data)

    @transaction.atomic
    def delete_model(self, request: HttpRequest, obj: Model) -> None:
        self._audit(request, obj, "deleted")
        super().delete_model(request, obj)

    def _audit(self, request: HttpRequest, obj: Model, what: str, **detail: Any) -> None:
        action = f"{self.opts.model_name}.{what}"
        audit.record(action, obj, actor=request.user, workspace_id=workspace_id_of(obj), **detail)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """A row's read-only parts go with it."""
        listed, counts, _, protected = super().get_deleted_objects(objs, request)
        return listed, counts, set(), protected

    def delete_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        try:
            return super().delete_view(request, *args, **kwargs)
        except Refused as refusal:
            messages.error(request, str(refusal))
            return redirect(self.url("changelist"))

    def history_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        raise Http404("History is in the audit log.")
