"""From an intent to an answer: operations to serve, readings to choose between, or nothing."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from apps.grounding.ranking import doubts, serving
from apps.grounding.ranking.confidence import LEAST_CONFIDENCE
from apps.grounding.ranking.hearing import Heard
from apps.grounding.ranking.index import Index
from apps.grounding.ranking.weighing import Recall, Weighed, weigh


@dataclass
class Answer:
    status: Literal["serve", "ask", "none"]
    targets: list[int] = field(default_factory=list)  # For `ask`, the options.
    lookups: list[int] = field(default_factory=list)
    alternatives: list[int] = field(default_factory=list)
    terms: set[str] = field(default_factory=set)  # What the intent speaks of, for choosing fields to show.
    clauses: list[Weighed] = field(default_factory=list)

    @property
    def rows(self) -> list[int]:
        return [*self.targets, *self.lookups, *self.alternatives]


def answer(
    index: Index, heard: Heard, visible: np.ndarray, *, recall: Recall | None = None, among: list[int] | None = None
) -> Answer:
    """`among` limits the targets to some rows, and then one of them is always served."""
    allowed = np.flatnonzero(visible) if among is None else np.array(sorted(among), np.intp)
    if not len(allowed):
        return Answer("none")
    weighed = weigh(index, heard, visible, allowed, recall)
    terms = _terms(weighed)
    if among is None:
        if weighed[0].evidence.clause.negated:
            return Answer("none", clauses=weighed)
        options = (
            doubts.options(index, weighed[0].evidence, weighed[0].likeliest(12), visible) if len(weighed) == 1 else []
        )
        sure = max(clause.confidence for clause in weighed) >= LEAST_CONFIDENCE
        if options and (sure or not weighed[0].evidence.clause.head):
            return Answer("ask", options, clauses=weighed)
        if not sure and not doubts.has_one_reading(index, weighed[0].evidence, weighed[0].likeliest(1)[0][0]):
            return Answer("none", clauses=weighed)
    return Answer("serve", *serving.choose(index, weighed), terms, weighed)


def settled(index: Index, heard: Heard, visible: np.ndarray, rows: list[int]) -> Answer:
    """Serve just these operations, with look-ups for the ids that neither the intent nor one of them supplies."""
    weighed = weigh(index, heard, visible, np.array(sorted(rows), np.intp), None)
    served = Answer("serve", terms=_terms(weighed), clauses=weighed)
    for row in rows:
        wanted = {
            need.thing for other in rows if other != row for need in index.cards[other].needs if need.sort != "filter"
        }
        feeds = not index.cards[row].writes and not wanted.isdisjoint(index.cards[row].gives)
        (served.lookups if feeds else served.targets).append(row)
    if not served.targets:  # They feed each other.
        served.targets.append(served.lookups.pop())
    for row in rows:
        made = {thing for other in rows if other != row for thing in index.cards[other].gives}
        setting = replace(weighed[0].setting, made=made)
        served.lookups[:0] = [
            r for r in serving.complete(index, weighed[0].evidence, setting, [row])[1:] if r not in served.rows
        ]
    return served


def _terms(weighed: list[Weighed]) -> set[str]:
    matches = (match for clause in weighed for match in clause.evidence.matches.values())
    return {term for match in matches for term, like in match.likeness.items() if like >= 0.55}
