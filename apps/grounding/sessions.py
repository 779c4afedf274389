"""A conversation: the question that is waiting for its answer, and what may be wanted next."""

from dataclasses import dataclass
from datetime import timedelta

import numpy as np
from django.utils import timezone

from apps.base.jsons import JsonObject
from apps.catalog.models import Relation
from apps.grounding.models import FocusRecord
from apps.grounding.ranking import answers, doubts, reading, words
from apps.grounding.ranking.answers import Answer
from apps.grounding.ranking.english import Act
from apps.grounding.ranking.hearing import Heard
from apps.grounding.ranking.index import Index

LASTS = timedelta(hours=1)
REMEMBERED_TURNS = 10
MOST_SUGGESTIONS = 3


@dataclass(frozen=True)
class Turn:
    intent: str
    status: str
    rows: list[int]


def turns(index: Index, visible: np.ndarray, session: str) -> list[Turn]:
    """The latest first."""
    # The exclusion lets the database use its partial index.
    records = FocusRecord.objects.exclude(session="").filter(session=session, created_at__gt=timezone.now() - LASTS)
    found = []
    for intent, status, operations in records.order_by("-created_at").values_list("intent", "status", "operations")[
        :REMEMBERED_TURNS
    ]:
        rows = [index.row_of.get((each["source"], each["operationId"])) for each in operations]
        found.append(Turn(intent, status, [row for row in rows if row is not None and visible[row]]))
    return found


def resolve(index: Index, visible: np.ndarray, asked: Turn, reply: str) -> Answer | None:
    """Read the intent as the answer to the last question. None means that it is a new request instead."""
    if asked.rows and (row := doubts.picked(index, reply, asked.rows)) is not None:
        return answers.settled(index, Heard(index, asked.intent), visible, [row])
    question, *_ = reading.read(asked.intent, index.lexicon.vocabulary)
    clause, *more = reading.read(reply, index.lexicon.vocabulary)
    says_own_act = bool(clause.verb and (clause.head or len(clause.words) > 1))
    of_source = [row for row in asked.rows if index.cards[row].source.lower() in reply.lower().rstrip(".").split()]
    if len(of_source) == 1 and not says_own_act:
        return answers.settled(index, Heard(index, asked.intent), visible, of_source)
    if more or says_own_act or not clause.words or (clause.act == Act.READ and reply.rstrip().endswith("?")):
        return None
    if not any(match.known > 0.6 for match in index.lexicon.match(clause.words).values()):
        return None
    joined = " ".join([question.verb, reply, *(["for", question.head] * bool(question.head))])
    said = set(map(words.stem, clause.words))
    fitting = [row for row in asked.rows if said <= _terms(index, row)]
    served = answers.answer(index, Heard(index, joined), visible, among=fitting or None)
    return served if served.status != "none" else None


def _terms(index: Index, row: int) -> set[str]:
    card = index.cards[row]
    return {*f"{card.leaf} {card.named} {card.scope}".split(), *words.terms(f"{card.source} {card.entity}")}


def suggestions(
    index: Index, visible: np.ndarray, workspace_id: int, served: Answer, past: list[Turn]
) -> list[JsonObject]:
    """Reads that lead on from what was just served, along declared relations, and that the session hasn't had."""
    card = index.cards[served.targets[0]]
    relations = Relation.objects.filter(
        source__workspace=workspace_id, source__name=card.source, from_entity__slug=card.entity, action__isnull=False
    )
    seen = {*served.rows, *(row for turn in past for row in turn.rows)}
    found: dict[str, JsonObject] = {}
    ordered = relations.order_by("-kind", "-to_entity__weight", "pk")
    for entity, kind, operation_id in ordered.values_list("to_entity__slug", "kind", "action__operation_id")[:60]:
        row = index.row_of.get((card.source, operation_id))
        if row is not None and visible[row] and row not in seen and entity not in found:
            following = index.cards[row]
            found[entity] = {
                "intent": following.title,
                "from": card.entity,
                "entityId": entity,
                "relation": kind,
                **following.reference,
            }
    return list(found.values())[:MOST_SUGGESTIONS]
