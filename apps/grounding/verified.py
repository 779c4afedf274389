"""Verified intents. Only a person, a spec's author or an imported answer key makes one; no tool leads here."""

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.db import transaction

from apps.base import jsons, sql
from apps.base.errors import Refused
from apps.grounding.models import FocusRecord, VerifiedIntent
from apps.secrets import vault
from apps.workspaces import audit
from apps.workspaces.models import Workspace

if TYPE_CHECKING:
    from apps.grounding.indexes import Catalog

LONGEST_INTENT = 4000
MOST_OPERATIONS = 16


def check_intent(intent: str) -> None:
    if not intent.strip() or len(intent) > LONGEST_INTENT:
        raise Refused(f"An intent is from 1 to {LONGEST_INTENT:,} characters long.")


def wording_of(intent: str) -> str:
    from apps.grounding.ranking.words import wording

    return jsons.digest(wording(intent))[:32]


def rows_for(workspace_id: int, catalog: Catalog, intent: str) -> list[int] | None:
    """The operations verified for exactly this intent. Empty means verified as impossible, and None not verified."""
    from apps.grounding.ranking.words import wording

    stored = sql.first_row(
        "SELECT operations, catalog_digest FROM grounding_verifiedintent WHERE workspace_id = %s AND wording = %s",
        workspace_id,
        wording_of(intent),
    )
    if stored and (rows := _standing(catalog, json.loads(stored[0]), stored[1])) is not None:
        return rows
    return catalog.index.declared.get(wording(intent))


def stands(verified: VerifiedIntent) -> bool:
    from apps.grounding import indexes

    return _standing(indexes.catalog(verified.workspace_id), verified.operations, verified.catalog_digest) is not None


def _standing(catalog: Catalog, operations: list[jsons.JsonObject], catalog_digest: str) -> list[int] | None:
    """The rows of a stored answer, or None once it has lapsed."""
    if not operations:
        return [] if catalog_digest == catalog.digest else None
    rows = []
    for operation in operations:
        row = catalog.index.row_of.get((operation["source"], operation["operationId"]))
        if row is None or catalog.index.cards[row].digest != operation["digest"]:
            return None
        rows.append(row)
    return rows


def confirm(
    workspace_id: int,
    catalog: Catalog,
    intent: str,
    rows: Sequence[int],
    *,
    actor: object,
    origin: str = VerifiedIntent.Origin.PERSON,
) -> VerifiedIntent:
    """Say that these operations, or none at all, answer the intent. That also takes it off the review queue."""
    check_intent(intent)
    if len(rows) > MOST_OPERATIONS:
        raise Refused(f"An answer has at most {MOST_OPERATIONS} operations.")
    intent = vault.redactor_for(workspace_id).text(intent.strip())
    cards = [catalog.index.cards[row] for row in dict.fromkeys(rows)]
    same = {"workspace_id": workspace_id, "wording": wording_of(intent)}
    with transaction.atomic():
        Workspace.objects.select_for_update(no_key=True).get(pk=workspace_id)  # Or two confirmations would collide.
        VerifiedIntent.objects.filter(**same).delete()
        verified = VerifiedIntent.objects.create(
            **same,
            intent=intent,
            operations=[{"source": c.source, "operationId": c.operation_id, "digest": c.digest} for c in cards],
            catalog_digest="" if cards else catalog.digest,
            origin=origin,
            confirmed_by=str(actor),
        )
        FocusRecord.objects.filter(**same, needs_review=True).update(needs_review=False)
        names = [f"{card.source}.{card.operation_id}" for card in cards]
        audit.record("intent.verified", verified, actor=actor, workspace_id=workspace_id, operations=names, by=origin)
    return verified


@transaction.atomic
def withdraw(verified: VerifiedIntent, *, actor: object) -> None:
    audit.record("intent.withdrawn", verified, actor=actor, workspace_id=verified.workspace_id)
    verified.delete()
