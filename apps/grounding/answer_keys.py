"""Answer keys, in our format and in Sioma's: importing one verifies its intents, and evaluating learns nothing."""

import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Annotated

import pydantic
from django.db import transaction

from apps.base.errors import NotFound, Refused, describe
from apps.base.jsons import Json, JsonObject
from apps.catalog.lookup import find_entity
from apps.grounding import focus, indexes, verified
from apps.grounding.indexes import Catalog
from apps.grounding.models import VerifiedIntent
from apps.grounding.ranking import answers
from apps.grounding.ranking.hearing import Heard

MOST_CASES = 10_000
LARGEST_KEY = 16 * 1024 * 1024

Names = Annotated[list[str], pydantic.Field(min_length=1)]


class Case(pydantic.BaseModel):
    intent: Annotated[
        str, pydantic.StringConstraints(strip_whitespace=True, min_length=1, max_length=verified.LONGEST_INTENT)
    ]
    needs: list[Names | str] | None = None
    expectedEntityId: str | None = None

    @pydantic.model_validator(mode="after")
    def has_one_answer(self) -> Case:
        if (self.needs is not None) == ("expectedEntityId" in self.model_fields_set):
            raise ValueError("give either needs or expectedEntityId")
        return self


class Group(pydantic.BaseModel):
    specs: list[str] = []
    cases: list[Case]


class Key(pydantic.BaseModel):
    groups: list[Group]


@dataclass
class Tally:
    """The measures, from results of `sioma_focus`."""

    complete: list[bool] = field(default_factory=list)
    first: list[bool] = field(default_factory=list)
    refused: list[bool] = field(default_factory=list)
    operations: list[int] = field(default_factory=list)
    tokens: list[float] = field(default_factory=list)
    verified: int = 0
    misses: list[JsonObject] = field(default_factory=list)

    def add(self, intent: str, needs: list[set[str]], served: list[str], result: JsonObject) -> None:
        """Each need holds the names of equally good operations, and `served` names them the same way."""
        right = all(need.intersection(served) for need in needs) if needs else not served
        (self.complete if needs else self.refused).append(right)
        if len(needs) == 1:
            self.first.append(bool(needs[0].intersection(served[:1])))
        if served:
            self.operations.append(len(served))
            self.tokens.append(len(result["systemText"]) / 4)
        self.verified += result["verified"]
        if not right:
            lacking = [sorted(need)[:3] for need in needs if not need.intersection(served)]
            self.misses.append({"intent": intent, "status": result["status"], "lacking": lacking, "served": served})

    def measures(self) -> JsonObject:
        shares = {"complete": self.complete, "first": self.first, "refused": self.refused}
        return {
            "intents": len(self.complete) + len(self.refused),
            **{name: round(100 * statistics.mean(marks), 1) if marks else None for name, marks in shares.items()},
            "operations": round(statistics.mean(self.operations), 2) if self.operations else None,
            "tokens": round(statistics.median(self.tokens)) if self.tokens else None,
            "verified": self.verified,
        }


def evaluate(workspace_id: int, document: Json) -> Tally:
    """What an agent with no history would get. Nothing is recorded."""
    catalog, tally = indexes.catalog(workspace_id), Tally()

    def name(row: int) -> str:
        return f"{catalog.index.cards[row].source}.{catalog.index.cards[row].operation_id}"

    for intent, needs in _cases(workspace_id, catalog, document):
        grounded = focus.ground(workspace_id, catalog, catalog.view(), Heard(catalog.index, intent))
        served = grounded.answer.rows if grounded.answer.status == "serve" else []
        tally.add(intent, [set(map(name, need)) for need in needs], list(map(name, served)), grounded.result())
    return tally


def import_key(workspace_id: int, document: Json, *, actor: object) -> int:
    """Verify all of a key's intents or none, and return how many. Of equally good operations, ranking picks one."""
    catalog = indexes.catalog(workspace_id)
    index, visible = catalog.index, catalog.view().visible
    chosen: dict[str, tuple[str, list[int]]] = {}
    for intent, needs in _cases(workspace_id, catalog, document):
        rows = [
            equals[0]
            if len(equals) == 1
            else answers.answer(index, Heard(index, intent), visible, among=equals).targets[0]
            for equals in needs
        ]
        if set(chosen.setdefault(verified.wording_of(intent), (intent, rows))[1]) != set(rows):
            raise Refused(f"The key gives two different answers to {intent[:80]!r}.")
    with transaction.atomic():
        for intent, rows in chosen.values():
            verified.confirm(workspace_id, catalog, intent, rows, actor=actor, origin=VerifiedIntent.Origin.ANSWER_KEY)
    return len(chosen)


def _cases(workspace_id: int, catalog: Catalog, document: Json) -> list[tuple[str, list[list[int]]]]:
    """Each intent with its needs, as rows of the catalog."""
    try:
        if isinstance(document, list):
            groups = [Group(cases=pydantic.TypeAdapter(list[Case]).validate_python(document))]
        elif isinstance(document, dict) and "cases" in document:
            groups = [Group.model_validate(document)]
        else:
            groups = Key.model_validate(document).groups
    except pydantic.ValidationError as error:
        raise Refused(f"That isn't an answer key. {describe(error)}") from None
    # A key may cover several workspaces, a group for each.
    mine = [g for g in groups if any(PurePosixPath(spec).stem in catalog.addresses for spec in g.specs)]
    cases = [case for group in mine or groups for case in group.cases]
    if not 0 < len(cases) <= MOST_CASES:
        raise Refused(f"An answer key holds from 1 to {MOST_CASES:,} intents.")
    by_entity = defaultdict(list)
    for row, card in enumerate(catalog.index.cards):
        by_entity[card.source, card.entity].append(row)

    def needs_of(case: Case) -> list[list[int]]:
        if not case.expectedEntityId:
            return [catalog.rows_named([need] if isinstance(need, str) else need) for need in case.needs or ()]
        entity = find_entity(workspace_id, lambda source: True, case.expectedEntityId)
        if rows := by_entity.get((entity.source.name, entity.slug)):
            return [rows]
        raise NotFound(f"The entity {entity.slug} has no operations.")

    found = []
    for case in cases:
        try:
            found.append((case.intent, needs_of(case)))
        except Refused as refusal:
            raise Refused(f"For {case.intent[:80]!r}: {refusal}") from None
    return found
