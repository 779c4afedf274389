"""Whether the best plan for a clause is an answer, or only the least bad."""

import math

import numpy as np

from apps.grounding.ranking import english, verbs, weights, words
from apps.grounding.ranking.encoder import Vectors
from apps.grounding.ranking.english import Act
from apps.grounding.ranking.evidence import Evidence
from apps.grounding.ranking.index import Index
from apps.grounding.ranking.lexicon import ABOUT, NAMED, TAKES
from apps.grounding.ranking.reading import Role

LEAST_CONFIDENCE = 0.7
SMALLEST_FITTED = 40  # Few catalogs in the fit are smaller, so what it makes of size says nothing of them.
LEAST_CHANCE_OF_CHANGE = 0.1
ANSWERABLE = np.array(list(weights.ANSWERABLE.values()), np.float32)
_ACTIONS = {words.stem(verb) for verb, act in verbs.TELLING.items() if act in (Act.DELETE, Act.DO)}


def of(found: Vectors) -> float:
    return 1 / (1 + math.exp(-float(ANSWERABLE @ found)))


def is_all_strange(evidence: Evidence) -> bool:
    """Whether the catalog knows none of its words, so that only an id or a tone of voice would speak for it."""
    return not evidence.clause.names and all(match.known < 0.3 for match in evidence.matches.values())


def lacks_act(index: Index, evidence: Evidence, rows: np.ndarray) -> bool:
    """Whether the clause plainly asks to read, make, change or delete a known thing, and none of `rows` does so."""
    clause = evidence.clause
    objects = [number for number, role in enumerate(clause.words.values()) if role == Role.OBJECT]
    if verbs.PLAIN.get(clause.verb) not in (Act.READ, Act.CREATE, Act.UPDATE, Act.DELETE) or not objects:
        return False
    if words.stem(clause.head) not in index.lexicon.ids:
        return False
    strength, acts, writes = evidence.strength[:, rows][objects].max(axis=0) > 0.5, index.acts[rows], index.writes[rows]
    named, taken = strength[:, NAMED], strength[:, ABOUT] | strength[:, TAKES]
    if clause.act == Act.READ:
        return not (strength.any(axis=1) & ((writes == 0) | (acts == Act.EITHER))).any()
    if clause.act == Act.DELETE:
        fits = np.where(acts == Act.DELETE, named | taken, named & (index.ends[rows] > 0))
        fits |= taken & ~named & (acts == Act.UPDATE)
    else:
        fits = (named | taken) & (acts != Act.DELETE)
        if clause.act == Act.UPDATE and clause.verb != "set":
            fits &= (acts != Act.CREATE) | (index.takes_id[rows] > 0)
    return not (fits * writes).any()


def is_withheld(evidence: Evidence, visible: np.ndarray, rows: np.ndarray) -> bool:
    """Whether its verb names an operation that this caller may not see, and none of `rows`."""
    if evidence.clause.words.get(evidence.clause.verb) != Role.VERB or visible.all():
        return False
    strength = evidence.of_word(evidence.clause.verb)
    return bool((strength[~visible, NAMED] == 1).any() and strength[rows].max() < 0.5)


def misses_act(index: Index, evidence: Evidence, rows: np.ndarray, chances: np.ndarray) -> bool:
    """Whether the clause surely asks for a change, and the likely targets, which are `rows`, make no such change."""
    clause = evidence.clause
    if clause.verb in verbs.PLAIN:
        changes = clause.act in (Act.CREATE, Act.UPDATE, Act.DELETE)
    else:
        changes = clause.act in (Act.UPDATE, Act.DELETE) and words.stem(clause.verb) not in index.lexicon.ids
    fits, head = index.writes[rows], words.stem(clause.head)
    alone = [word for word, role in clause.words.items() if role != Role.VERB] == [clause.head]
    if not changes:  # Still, "cancel loan 12" isn't served by cancelling something that has nothing to do with loans.
        if not (alone and clause.act == Act.DELETE and head in index.things):
            return False
        return bool((evidence.of_head(rows) > 0.5) @ chances < 0.5)
    if alone and head in index.leaves and "the" not in clause.text.split():
        # "Delete a doctor" isn't served by an edit of something else that takes a doctor's id.
        fits = fits * (evidence.of_word(clause.head)[rows, NAMED] > 0.5)
        if clause.verb in ("create", "add", "update", "edit", "rename"):  # Nor is "create an order" by cancelling one.
            others = _ACTIONS - {head}
            fits = fits * [index.cards[row].leaf not in others for row in rows.tolist()]
    if clause.verb == "create":
        fits = fits * [(index.cards[row].method, index.cards[row].leaf) != ("PATCH", head) for row in rows.tolist()]
    return bool(fits @ chances < LEAST_CHANCE_OF_CHANGE)


def features(index: Index, evidence: Evidence, row: int, plan: dict[str, float], nearest: float) -> Vectors:
    """One for each of `weights.ANSWERABLE`. `plan` holds the features of the best plan, whose target is `row`."""
    clause = evidence.clause
    shares = dict(zip(clause.words, evidence.shares.sum(axis=0).tolist(), strict=True))
    total = max(sum(shares.values()), 0.01)
    known = {word: 0.5 if word == english.SELF else match.known for word, match in evidence.matches.items()}
    named = sum(value for name, value in plan.items() if name.endswith(("_named", "_gained")))
    inside = sum(value for name, value in plan.items() if name.endswith(("_inside", "_returned")))
    object_share = max(float(evidence.shares[Role.OBJECT].sum()), 0.01)
    explained = plan["name_searched"] or plan["id_used"] or not clause.beside_names.isdisjoint(index.keyed[row])
    name_unused = bool(clause.names) and not explained
    subjects = index.background.subjects @ evidence.vector
    found = {
        **plan,
        "always": 1,
        "nearest": nearest,
        "above_chance": nearest - index.background.chance,
        "foreign_subject": max(0, float((subjects - index.background.covered).max())),
        "words_known": sum(share * known[word] for word, share in shares.items()) / total,
        "words_strange": min(3, sum(known[word] < 0.5 for word, role in clause.words.items() if role != Role.PAYLOAD)),
        "head_known": known.get(clause.head, 0.5),
        "verb_strange": 1 - known.get(clause.verb, 1),
        "words_covered": (named + 0.6 * inside) / total,
        "object_covered": (plan["object_named"] + 0.6 * plan["object_inside"]) / object_share,
        "has_slug": bool(clause.slugs),
        "has_name": bool(clause.names),
        "best_known": max((known[w] * evidence.matches[w].rarity for w in clause.words), default=0),
        "length": math.log1p(min(len(clause.words), 12)),
        "on_topic": float(index.background.topic @ evidence.vector),
        "commands": Act.SEARCH < clause.act < Act.EITHER,
        "subject_near": float(subjects[index.background.uncovered].max(initial=0)),
        "catalog_size": math.log(max(len(index.cards), SMALLEST_FITTED)) / 5,
        "says_my": english.SELF in clause.words,
        "word_foreign": max((match.foreign for match in evidence.matches.values()), default=0),
        "name_searched": plan["name_searched"] > 0,
        "name_unused": name_unused and clause.act <= Act.SEARCH,
        "name_unused_by_change": name_unused and clause.act > Act.SEARCH,
    }
    return np.array([found[name] for name in weights.ANSWERABLE], np.float32)
