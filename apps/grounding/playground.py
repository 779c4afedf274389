"""Trying an intent as a person: what an agent would get and why, and confirming or correcting it."""

from apps.base.jsons import JsonObject
from apps.grounding import focus, indexes, verified
from apps.grounding.models import VerifiedIntent
from apps.grounding.ranking import words
from apps.grounding.ranking.hearing import Heard
from apps.grounding.ranking.index import Index
from apps.grounding.ranking.lexicon import NAMED
from apps.grounding.ranking.weighing import Weighed

SHOWN_CANDIDATES = 6


def attempt(workspace_id: int, intent: str) -> JsonObject:
    """The result of a focus with its reasons. It leaves no record."""
    verified.check_intent(intent)
    catalog = indexes.catalog(workspace_id)
    view, index = catalog.view(), catalog.index
    grounded = focus.ground(workspace_id, catalog, view, Heard(index, intent.strip()))
    answer, result = grounded.answer, grounded.result()
    roles = {
        **dict.fromkeys(answer.targets, "option" if answer.status == "ask" else "target"),
        **dict.fromkeys(answer.lookups, "look-up"),
        **dict.fromkeys(answer.alternatives, "alternative"),
    }
    for clause in answer.clauses:
        for row, _ in clause.likeliest(SHOWN_CANDIDATES):
            roles.setdefault(row, "not served")
    return {
        **result,
        "tokens": len(result["systemText"]) // 4,
        "fullTokens": view.tokens,
        "clauses": [_reading(clause) for clause in answer.clauses],
        "candidates": [_candidate(index, answer.clauses, row, role) for row, role in roles.items()],
    }


def confirm(workspace_id: int, intent: str, operations: list[str], *, actor: object) -> VerifiedIntent:
    catalog = indexes.catalog(workspace_id)
    return verified.confirm(workspace_id, catalog, intent, list(map(catalog.row_named, operations)), actor=actor)


def _reading(weighed: Weighed) -> JsonObject:
    clause = weighed.evidence.clause
    known = {word: match.known >= 0.5 for word, match in weighed.evidence.matches.items()}
    return {
        "text": clause.text,
        "act": {"DO": "change", "EITHER": "read or compute"}.get(clause.act.name, clause.act.name.lower()),
        "names": clause.names,
        "unknownWords": [word for word in known if not known[word]],
        "answerable": round(weighed.confidence, 2),
    }


def _candidate(index: Index, clauses: list[Weighed], row: int, role: str) -> JsonObject:
    card = index.cards[row]
    chance, matched = 0.0, {}
    for weighed in clauses:
        chance = max(chance, float(weighed.target_chances[weighed.rows == row].sum()))
        for word, strength in zip(weighed.evidence.clause.words, weighed.evidence.strength[:, row], strict=True):
            if strength.max() >= 0.4:
                exact = strength[NAMED] == 1 or words.stem(word) in card.takes.split()
                matched[word if exact else f"{word} (loosely)"] = True
    return {
        **card.reference,
        "title": card.title,
        "writes": card.writes,
        "role": role,
        "chance": round(chance, 2),
        "matched": list(matched),
    }
