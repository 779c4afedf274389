from collections.abc import Callable
from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, routers, serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from apps.inbox import decisions
from apps.inbox.models import Item
from apps.workspaces import access
from apps.workspaces.models import Role
from apps.workspaces.scoped_api import ScopedViewSet
from apps.workspaces.serializers import Body, ScopedSerializer, name_of


class ItemSerializer(ScopedSerializer):
    question = serializers.SerializerMethodField()
    agent_name = serializers.CharField(source="run.agent_name")
    tenant = name_of("run.tenant")
    decided_by = name_of()
    approvers = serializers.StringRelatedField[Any](many=True)
    url = serializers.URLField()

    class Meta:
        model = Item
        exclude = ["workspace"]

    def get_question(self, item: Item) -> str | None:
        return item.title if item.kind == Item.Kind.QUESTION else None


class ApprovalSerializer(Body):
    seen = serializers.CharField(required=False, help_text="The item's `digest`. If it has changed, the reply is 409.")
    edit = serializers.JSONField(required=False, allow_null=True, help_text="A replacement for `shown.editable`.")
    for_run = serializers.BooleanField(required=False, help_text="Allow `shown.allows` for the rest of the run.")


class DenialSerializer(Body):
    reason = serializers.CharField(required=False, allow_blank=True, help_text="The agent is told this.")


class AnswerSerializer(Body):
    answer = serializers.JSONField(allow_null=True, help_text="Text, or a value that fits the item's `form`.")


class InboxViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Approvals, questions and unknown outcomes."""

    queryset = (
        Item.objects.select_related("run__tenant", "decided_by")
        .defer("run__input", "run__output", "run__state")
        .prefetch_related("approvers")
    )
    serializer_class = ItemSerializer
    change_role = Role.APPROVER
    filters = {
        "status": "status",
        "kind": "kind",
        "run": "run",
        "agent_name": "run__agent_name",
        "tenant": "run__tenant__name",
    }

    def _decide(self, decision: Callable[..., Item], body: type[Body] = Body) -> Response:
        ours = access.within(Item.objects.only("pk"), [self.workspace.pk])  # The decision fetches it whole.
        item = decision(
            get_object_or_404(ours, pk=self.kwargs["pk"]).pk, actor=self.request.user, **body.read(self.request)
        )
        return Response(self.get_serializer(item).data)

    @extend_schema(request=ApprovalSerializer, responses=ItemSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: str) -> Response:
        """Approve a request."""
        return self._decide(decisions.approve, ApprovalSerializer)

    @extend_schema(request=DenialSerializer, responses=ItemSerializer)
    @action(detail=True, methods=["post"])
    def deny(self, request: Request, pk: str) -> Response:
        """Deny a request, or give up on an unknown outcome."""
        return self._decide(decisions.deny, DenialSerializer)

    @extend_schema(request=AnswerSerializer, responses=ItemSerializer)
    @action(detail=True, methods=["post"])
    def answer(self, request: Request, pk: str) -> Response:
        """Answer an agent's question."""
        return self._decide(decisions.answer, AnswerSerializer)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def done(self, request: Request, pk: str) -> Response:
        """Confirm that an effect of unknown outcome did happen."""
        return self._decide(decisions.mark_done)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resend(self, request: Request, pk: str) -> Response:
        """Send an effect of unknown outcome again."""
        return self._decide(decisions.resend)


router = routers.SimpleRouter()
router.register("inbox", InboxViewSet)
urlpatterns = router.urls
