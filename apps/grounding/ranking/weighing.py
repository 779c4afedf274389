"""Weighing every plan for each clause of an intent."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from apps.grounding.ranking import confidence, plans, reading, targets, weights, words
from apps.grounding.ranking.encoder import Vectors, direction
from apps.grounding.ranking.evidence import Evidence
from apps.grounding.ranking.hearing import Heard
from apps.grounding.ranking.index import Index
from apps.grounding.ranking.plans import Setting
from apps.grounding.ranking.reading import Clause

SYNONYM_BONUS = 6.0
SOURCE_BONUS = 4.0
DEPRECATED_PENALTY = 1.0
MAY_BE_A_NAME = 0.45  # A person's, for words that are already known to be the name of something.


# What past reports add to the score of some rows, given the intent's vector.
Recall = Callable[[Vectors], dict[int, float]]


@dataclass
class Weighed:
    """One clause, with every plan for it scored."""

    evidence: Evidence
    setting: Setting
    rows: np.ndarray
    features: Vectors
    plans: plans.Plans
    chances: np.ndarray  # Of each plan.
    target_chances: np.ndarray  # Of each of `rows`.
    answerable: Vectors
    confidence: float

    def plan(self, number: int) -> list[int]:
        """Its target, and then its look-ups in call order."""
        lookups = [row for row in self.plans.lookups[number].tolist() if row >= 0]
        return list(dict.fromkeys([int(self.rows[self.plans.columns[number]]), *lookups]))

    def likeliest(self, count: int) -> list[tuple[int, float]]:
        order = np.argsort(-self.target_chances, kind="stable")[:count]
        return list(zip(self.rows[order].tolist(), self.target_chances[order].tolist(), strict=True))


def weigh(index: Index, heard: Heard, visible: np.ndarray, allowed: np.ndarray, recall: Recall | None) -> list[Weighed]:
    clauses, names, vectors = heard.clauses, heard.names, heard.vectors()
    people = {
        name.lower()
        for name, vector in zip(names, vectors[len(clauses) :], strict=True)
        if index.background.person @ vector > MAY_BE_A_NAME
    }
    for clause in clauses:
        if clause.named_object in people:
            reading.as_person(clause)
    known = index.lexicon.match(word for clause in clauses for word in clause.words)
    recalled = recall(direction(vectors[: len(clauses)])) if recall else {}
    setting = Setting(visible, None, {term for clause in clauses for term in clause.beside_names}, bool(people))
    weighed = []
    for clause, vector in zip(clauses, vectors, strict=False):
        # In a short intent, a name in one clause is usually what the other is about.
        named = clause.names or (names and len(clauses) <= 2)
        setting = replace(setting, names=vectors[len(clauses) :] if named else None)
        evidence = Evidence.gather(index, clause, vector, known)
        weighed.append(_weigh(index, evidence, setting, allowed, recalled))
        if len(clauses) > 1 and clause.verb and not clause.aside:
            gives = index.finds[weighed[-1].likeliest(1)[0][0]]
            setting = replace(setting, made=setting.made | gives)
    return weighed


def _synonyms(index: Index, clause: Clause) -> set[int]:
    said = {*map(words.stem, clause.words)}
    return {row for term in said & index.synonyms.keys() for phrase, row in index.synonyms[term] if phrase <= said}


def _weigh(
    index: Index, evidence: Evidence, setting: Setting, allowed: np.ndarray, recalled: dict[int, float]
) -> Weighed:
    meant = list(_synonyms(index, evidence.clause)) if index.synonyms else []
    meant = np.intersect1d(meant, allowed).astype(np.intp).tolist() if meant else []
    rows = targets.candidates(index, evidence, allowed, meant)
    features = targets.features(index, evidence, rows)
    scores = targets.TARGET @ features - DEPRECATED_PENALTY * index.deprecated[rows]
    if meant:
        scores += (
            SYNONYM_BONUS * np.isin(rows, meant) * targets.AGREEMENT[evidence.clause.act, index.acts[rows]].clip(0)
        )
    if named := evidence.clause.sources:
        scores += SOURCE_BONUS * np.array([index.cards[row].source.lower() in named for row in rows.tolist()])
    laid_out = plans.lay_out(index, evidence, setting, rows, scores)
    totals = scores[laid_out.columns] + plans.ROUTE @ laid_out.features
    best = int(totals.argmax())  # Before recall, which may reorder an answer but never make or unmake one.
    column = int(laid_out.columns[best])
    values = features[:, column].tolist() + laid_out.features[:, best].tolist()
    plan = dict(zip([*weights.TARGET, *weights.ROUTE], values, strict=True))
    answerable = confidence.features(index, evidence, int(rows[column]), plan, float(features[:2].max()))
    chances, by_target = _chances(totals, laid_out.columns)
    lacking = confidence.is_all_strange(evidence) or confidence.lacks_act(index, evidence, rows)
    lacking = lacking or confidence.misses_act(index, evidence, rows, by_target)
    lacking = lacking or confidence.is_withheld(evidence, setting.visible, rows)
    sure = 1.0 if meant else confidence.of(answerable) * (not lacking)
    if recalled:
        totals += np.array([recalled.get(row, 0) for row in rows.tolist()], np.float32)[laid_out.columns]
        chances, by_target = _chances(totals, laid_out.columns)
    return Weighed(evidence, setting, rows, features, laid_out, chances, by_target, answerable, sure)


def _chances(totals: Vectors, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of each plan, and of each target."""
    chances = np.exp(totals - totals.max())
    chances /= chances.sum()
    return chances, np.bincount(columns, chances)


def vector_of(index: Index, intent: str) -> Vectors:
    """The vector that `weigh` hands to its recall."""
    heard = Heard(index, intent)
    return direction(heard.vectors()[: len(heard.clauses)])
