"""Approve and Deny buttons. That Slack sent a click doesn't mean that the clicker may decide."""

from collections.abc import Collection, Mapping
from typing import Literal
from uuid import UUID

import pydantic

from apps.base.errors import Refused
from apps.base.jsons import Json
from apps.inbox import decisions
from apps.inbox.models import Item
from apps.secrets import vault
from apps.slack import notifications, setup
from apps.slack.models import Connection, Notification, Person
from apps.workspaces import access
from apps.workspaces.models import Role


class _Named(pydantic.BaseModel, defer_build=True):
    id: str = pydantic.Field(pattern=r"^\w{1,32}$")


class _Action(pydantic.BaseModel, defer_build=True):
    action_id: Literal["approve", "deny"]
    value: str


class _Click(pydantic.BaseModel, defer_build=True):
    type: Literal["block_actions"]
    team: _Named
    user: _Named
    actions: tuple[_Action]


def signed_for(body: bytes, headers: Mapping[str, str]) -> list[int]:
    """The workspaces whose Slack app signed this request. Several may share one app."""
    from slack_sdk.signature import SignatureVerifier

    def signed(key: str) -> bool:
        return SignatureVerifier(key).is_valid_request(body, headers)

    secrets = setup.stored().filter(alias=setup.PREFIX + "signing_secret")
    return [secret.workspace_id for secret in secrets if vault.proves(secret, signed)]


def handle(payload: Json, workspace_ids: Collection[int]) -> None:
    """Act on an interaction that surely came from the Slack app of these workspaces."""
    try:
        click = _Click.model_validate(payload)
        item_id, _, digest = click.actions[0].value.partition(" ")
        ours = Connection.objects.filter(workspace__in=workspace_ids, team_id=click.team.id).values("workspace")
        item = Item.objects.get(pk=UUID(item_id), workspace__in=ours)
    except ValueError, Item.DoesNotExist:  # Slack also reports clicks on links.
        return
    try:
        reply = _decide(item, click, digest)
    except Refused as refusal:
        reply = str(refusal)
    if reply:
        notifications.queue(item, Notification.Kind.SLACK_REPLY, recipient=click.user.id, text=reply)


def _decide(item: Item, click: _Click, digest: str) -> str:
    person = Person.objects.filter(workspace=item.workspace_id, slack_id=click.user.id).first()
    if person is None:
        raise Refused(f"Nothing was decided: an admin must first add you ({click.user.id}) under Slack people.")
    if not access.holds(person.user, Role.APPROVER, item.workspace_id):
        raise Refused("Nothing was decided: this needs the approver role.")
    if click.actions[0].action_id == "deny":
        decisions.deny(item.pk, actor=person.user)
    elif decisions.approve(item.pk, actor=person.user, seen=digest).status == Item.Status.PENDING:
        return "Your approval is recorded. It needs a second person too."
    return ""
