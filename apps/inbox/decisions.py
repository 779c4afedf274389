"""People's decisions. Every door (admin, form, REST, Slack, console) comes through here, and the first one wins."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.utils import timezone
from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from referencing import Registry

from apps.base.errors import Conflict, Refused
from apps.base.jsons import Json
from apps.inbox import services, topics
from apps.inbox.models import Item
from apps.runs.leases import locked
from apps.secrets import vault
from apps.workspaces import access, audit
from apps.workspaces.models import Role

TEXT_ANSWER = {"type": "string", "pattern": r"\S"}


def approve(item_id: object, *, actor: User, seen: str | None = None, edit: Json = None, for_run: bool = False) -> Item:
    """`seen` is the digest that the approver was shown. The item stays pending until enough people have approved."""
    with _deciding(item_id, actor, Item.Kind.APPROVAL) as item:
        if seen and seen != item.digest:
            raise Conflict("The request was edited after you opened it. Look at it again.")
        if for_run and not item.shown.get("allows"):
            raise Refused("This request can only be approved once, not for the whole run.")
        if edit is not None and edit != item.shown.get("editable"):
            _revise(item, edit, actor)
        earlier = list(Item.approvers.through.objects.filter(item=item).values_list("user", flat=True))
        if actor.pk in earlier:
            raise Conflict("You have already approved this. It needs a second person.")
        item.approvers.add(actor)
        item.for_run = for_run
        if len(earlier) + 1 >= item.approvals_needed:
            services.settle(item, Item.Status.APPROVED, actor, digest=item.digest, for_run=for_run)
        else:
            item.save()
            audit.record("approval.seconded", item, actor=actor, workspace_id=item.workspace_id, digest=item.digest)
    return item


def deny(item_id: object, *, actor: User, reason: str = "") -> Item:
    """Refuse an approval, or give up on an unknown outcome without sending it again."""
    with _deciding(item_id, actor, Item.Kind.APPROVAL, Item.Kind.UNKNOWN_OUTCOME) as item:
        item.reason = vault.redactor_for(item.workspace_id).text(reason.strip())
        services.settle(item, Item.Status.DENIED, actor, reason=item.reason)
    return item


def answer(item_id: object, *, actor: User, answer: Json) -> Item:
    with _deciding(item_id, actor, Item.Kind.QUESTION) as item:
        # The empty registry keeps a `$ref` in an agent's schema from being fetched.
        validator = Draft202012Validator(item.form or TEXT_ANSWER, registry=Registry())
        if error := best_match(validator.iter_errors(answer)):
            problem = f"{error.json_path}: {error.message}" if item.form else "it must be text, and not empty"
            raise Refused(f"That answer doesn't fit the question ({problem}).")
        item.answer = vault.redactor_for(item.workspace_id).json(answer)
        services.settle(item, Item.Status.ANSWERED, actor)
    return item


def mark_done(item_id: object, *, actor: User) -> Item:
    with _deciding(item_id, actor, Item.Kind.UNKNOWN_OUTCOME) as item:
        services.settle(item, Item.Status.DONE, actor)
    return item


def resend(item_id: object, *, actor: User) -> Item:
    with _deciding(item_id, actor, Item.Kind.UNKNOWN_OUTCOME) as item:
        if not item.run.is_open:
            raise Refused("Its run has ended, so it can't be sent again. Say whether it happened.")
        if item.resend_after and (wait := (item.resend_after - timezone.now()).total_seconds()) > 0:
            raise Conflict(f"The first sender might still send it. Try again in {wait + 1:.0f} seconds.")
        services.settle(item, Item.Status.RESENT, actor)
    return item


def outcome(item: Item) -> str:
    """Such as "approved by ada on 2027-01-04 at 09:30 UTC"."""
    who = f" by {item.decided_by}" if item.decided_by else ""
    return f"{item.status}{who} on {timezone.localtime(item.decided_at):%Y-%m-%d at %H:%M %Z}"


@contextmanager
def _deciding(item_id: object, actor: User, *kinds: str) -> Iterator[Item]:
    items = Item.objects.select_related("run")
    item = access.fetch(items, item_id, actor, Role.APPROVER)
    if item.expires_at and item.expires_at <= timezone.now():
        services.expire(item)  # The sweeper may not have come by yet.
    with locked(item.run):
        item = items.get(pk=item.pk)
        if item.status != Item.Status.PENDING:
            raise Conflict(f"Already decided: {outcome(item)}.")
        if item.kind not in kinds:
            raise Refused(f"That doesn't apply to an item of the kind {item.kind}.")
        yield item


def _revise(item: Item, edit: Json, actor: User) -> None:
    revise = topics.topics[item.topic].revise
    if revise is None or "editable" not in item.shown:
        raise Refused("This request can't be edited. Approve or deny it as it is.")
    proposed = item.edit["from"] if item.edit else item.shown["editable"]
    shown, item.digest = revise(item, edit)
    redactor = vault.redactor_for(item.workspace_id)
    item.shown, item.edit = redactor.json(shown), redactor.json({"from": proposed, "to": edit})
    item.approvers.clear()  # They approved something else.
    audit.record("approval.edited", item, actor=actor, workspace_id=item.workspace_id, **item.edit)
