from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from unfold.widgets import UnfoldAdminCheckboxSelectMultipleWidget, UnfoldAdminPasswordWidget

from apps.base.links import public_url
from apps.inbox.models import Item
from apps.slack import notifications, setup
from apps.slack.models import Connection, Notification, Person
from apps.workspaces import navigation, pages, showing
from apps.workspaces.models import Role
from apps.workspaces.pages import verb
from apps.workspaces.scoped_admin import ScopedAdmin


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()


def _secret_field(name: str) -> forms.CharField:
    widget = UnfoldAdminPasswordWidget(attrs={"autocomplete": "new-password"})
    return forms.CharField(required=False, widget=widget, help_text=setup.SECRETS[name])


class ConnectionForm(forms.ModelForm[Connection]):
    bot_token = _secret_field("bot_token")
    webhook = _secret_field("webhook")
    signing_secret = _secret_field("signing_secret")
    app_token = _secret_field("app_token")
    remove = forms.MultipleChoiceField(
        choices=[(name, _label(name)) for name in setup.SECRETS],
        required=False,
        widget=UnfoldAdminCheckboxSelectMultipleWidget,
        help_text="A secret whose field is left empty is kept, unless it is ticked here.",
    )


@admin.register(Connection)
class ConnectionAdmin(ScopedAdmin):
    icon = "tag"
    view_role = Role.ADMIN
    empty_text = "Connect Slack to hear of new approvals and questions there, and to let agents post."
    form = ConnectionForm
    detail_template = "slack/connection.html"
    list_display = ["workspace", "channel", "announces"]

    def get_fields(self, request: HttpRequest, obj: Any = None) -> list[Any]:
        own = ["workspace", "bot_token", "channel", "webhook", "signing_secret", "app_token"]
        return [*own, *["remove"] * bool(obj), "announces", *["api_url"] * request.user.is_superuser]

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> list[str]:
        return ["workspace"] if obj else []

    def detail_context(self, request: HttpRequest, obj: Connection) -> dict[str, Any]:
        present = setup.secrets_of(obj.workspace_id)
        return {
            "present": present,
            "secrets": {_label(name): present.get(name) for name in setup.SECRETS},
            "request_url": public_url(reverse("slack-actions")),
            "people": Person.objects.filter(workspace=obj.workspace_id).select_related("user"),
        }

    def save_model(self, request: HttpRequest, obj: Any, form: Any, change: bool) -> None:
        given = {name: value for name in setup.SECRETS if (value := form.cleaned_data[name])}
        setup.save(obj, dict.fromkeys(form.cleaned_data["remove"], "") | given, actor=request.user)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        setup.disconnect(obj, actor=request.user)

    @verb("<pk>/test/")
    def test(self, request: HttpRequest, connection: Connection) -> str:
        from apps.slack import posting

        posting.post_test(connection.workspace_id, request.user)
        return "Slack took the test message."


@admin.register(Person)
class PersonAdmin(ScopedAdmin):
    icon = None
    view_role = Role.ADMIN
    empty_text = "Say who is who in Slack, and approvers can decide from a message's buttons."
    fields = list_display = ("user", "slack_id", "workspace")


@admin.register(Notification)
class NotificationAdmin(ScopedAdmin):
    icon = None
    change_role = None
    empty_text = "Nothing has been sent yet. Connect Slack or set up email, and new inbox items are announced."
    detail_template = "slack/notification.html"
    list_display = ["about", "kind", "recipient", "state", "problem", "created_at"]
    list_filter = ["status", "kind"]
    list_select_related = ["item"]
    ordering = ["-id"]

    @admin.display(description="About")
    def about(self, row: Notification) -> str:
        return showing.visible(row.item)

    @admin.display(description="Status")
    def state(self, row: Notification) -> str:
        return showing.badge(row.status)

    @admin.display(description="Problem")
    def problem(self, row: Notification) -> str:
        return showing.visible(row.error[:120])

    def detail_context(self, request: HttpRequest, obj: Notification) -> dict[str, Any]:
        can_retry = obj.status == Notification.Status.FAILED and self.permits(request, Role.ADMIN, obj)
        return {"title": obj.get_kind_display(), "can_retry": can_retry}

    @verb("<pk>/retry/", role=Role.ADMIN)
    def retry(self, request: HttpRequest, row: Notification) -> str:
        notifications.retry(row, actor=request.user)
        return "It will be sent again."


def _failures(request: HttpRequest) -> str:
    """Those that still matter: someone has not been told of an item that waits."""
    failed = Notification.objects.filter(status=Notification.Status.FAILED, item__status=Item.Status.PENDING)
    count = failed.filter(workspace__in=pages.workspace_ids(request)).count()
    return f"{count} failed" if count else ""


navigation.links.append(
    navigation.Link("slack", "Notifications", "notifications", "admin:slack_notification_changelist", count=_failures)
)
