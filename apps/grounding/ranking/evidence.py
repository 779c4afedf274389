"""How the words and the meaning of one clause bear on the catalog."""

from dataclasses import dataclass

import numpy as np

from apps.grounding.ranking import affinity, english, words
from apps.grounding.ranking.encoder import Vectors
from apps.grounding.ranking.index import Index
from apps.grounding.ranking.lexicon import Match
from apps.grounding.ranking.reading import Clause, Role

_ROLE_WEIGHT = (1.0, 1.0, 0.8, 0.4, 0.2)
_FAINT = (1.0, 1.0, 1.0, 0.8, 0.3)
_MOST_PAYLOAD = 0.6  # However long the text to send, it must not drown the request.
_BY_ROLE = np.eye(len(Role), dtype=np.float32)


@dataclass
class Evidence:
    clause: Clause
    vector: Vectors
    sense: Vectors  # See `affinity`.
    matches: dict[str, Match]
    shares: Vectors  # By role and word: the word's share of all that the clause says.
    said: Vectors  # By term id: how surely the clause says it.
    strength: Vectors  # By word, card and place.
    with_ids: set[str]  # Terms whose id the clause gives.
    sift: Vectors  # By card: a rough score from words alone.
    senses: set[str]  # Terms that its words very likely mean.
    innermost: set[str]  # The last thing with an id that it mentions, if it mentions several.

    @classmethod
    def gather(cls, index: Index, clause: Clause, vector: Vectors, known: dict[str, Match]) -> Evidence:
        matches = {word: known[word] for word in clause.words}
        roles = list(clause.words.values())
        amounts = np.array([known[word].rarity * _ROLE_WEIGHT[role] for word, role in clause.words.items()], np.float32)
        if (sent := amounts * (np.array(roles) == Role.PAYLOAD)).sum() > _MOST_PAYLOAD:
            amounts -= sent * (1 - _MOST_PAYLOAD / sent.sum())
        amounts /= max(float(amounts.sum()), 1.0)
        said = np.zeros(len(index.lexicon.ids) + 1, np.float32)
        strength = np.zeros((len(matches), len(index.cards), 4), np.float32)
        sift = np.zeros(len(index.cards), np.float32)
        with_ids = set(clause.with_ids)
        for number, (word, match) in enumerate(matches.items()):
            faint = _FAINT[roles[number]]
            said[match.terms] = np.maximum(said[match.terms], match.term_likeness * faint)
            strength[number, match.rows] = match.strength
            sift[match.rows] += match.overall * amounts[number]
            if words.stem(word) in clause.with_ids:
                with_ids.update(term for term, like in match.likeness.items() if like > 0.55)
        meant = (words.PEOPLE if english.SOMEONE in m.likeness else m.senses for w, m in matches.items() if w != "who")
        things = [found for senses in meant if (found := index.things & senses)]
        return cls(
            clause=clause,
            vector=vector,
            sense=affinity.of_clause(vector, clause.act),
            matches=matches,
            shares=_BY_ROLE[:, roles] * amounts,
            said=said,
            strength=strength,
            with_ids=with_ids,
            sift=sift,
            senses={term for match in matches.values() for term in match.senses},
            innermost=things[-1] if len(things) > 1 else set(),
        )

    def mentions(self, thing: str) -> bool:
        return thing.rpartition(" ")[2] in self.senses

    def of_word(self, word: str) -> Vectors:
        """The strength of one of the clause's words, by card and place."""
        found: Vectors = self.strength[list(self.clause.words).index(word)]
        return found

    def of_head(self, rows: np.ndarray) -> np.ndarray:
        """How strongly each card speaks of what the clause is about."""
        if self.clause.head not in self.clause.words:
            return np.zeros(len(rows))
        found: Vectors = self.of_word(self.clause.head)[rows].max(axis=1)
        return found

    def has_id(self, thing: str) -> bool:
        return not self.with_ids.isdisjoint(thing.split())
