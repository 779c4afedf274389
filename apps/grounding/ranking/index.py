"""Every source of a workspace, laid out for scoring."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from apps.grounding.ranking import affinity, english, verbs, words
from apps.grounding.ranking.background import Background
from apps.grounding.ranking.cards import Card, segments
from apps.grounding.ranking.decks import Deck
from apps.grounding.ranking.encoder import WIDTH, Encoder
from apps.grounding.ranking.lexicon import Lexicon
from apps.grounding.ranking.routes import Routes

MOST_TERMS = 14  # Of one card's path and title.
LEAF, TITLE, SCOPE, OWNER = range(4)

_ENDINGS = set(map(words.stem, english.ENDINGS))


class Index:
    def __init__(self, decks: Mapping[str, Deck], encoder: Callable[[], Encoder]) -> None:
        self.encoder = encoder  # Loaded when it is first needed.
        self.cards: list[Card] = []
        spelled: dict[str, str] = {}
        vectors: dict[str, np.ndarray] = {}
        for source, deck in decks.items():
            for card in deck.cards:
                card.source = source
            self.cards += deck.cards
            spelled.update(deck.spelled)
            vectors.update(zip(deck.texts, deck.vectors, strict=True))

        def matrix(texts: list[str]) -> np.ndarray:
            return np.array([vectors[text] for text in texts if vectors], np.float32).reshape(-1, WIDTH)

        cards = self.cards
        self.texts = [matrix([card.texts[n] for card in cards]) for n in range(3)]
        self.headings, self.descriptions, _ = self.texts
        self.background = Background(self.headings, matrix)
        self.lexicon = Lexicon(
            cards, spelled, matrix(list(spelled.values())), self.background, lambda words: encoder()(words)
        )
        self.routes = Routes(cards)
        self.row_of = {(card.source, card.operation_id): row for row, card in enumerate(cards)}
        self.declared: dict[str, list[int]] = defaultdict(list)  # By the wording of an author's intent.
        self.synonyms: dict[str, list[tuple[set[str], int]]] = defaultdict(list)  # By one term of each.
        for row, card in enumerate(cards):
            for intent in card.intents:
                self.declared[words.wording(intent)].append(row)
            for phrase in filter(None, map(str.split, card.synonyms)):
                self.synonyms[phrase[-1]].append((set(phrase), row))
        self._lay_out_terms()
        self._lay_out_traits()
        self.senses = affinity.senses(self.portraits())

    def portraits(self) -> np.ndarray:
        """Each card as the affinity table sees it: its meaning, its act, and how everyday an operation it looks."""
        through = Counter((card.source, need.thing) for card in self.cards for need in card.needs)
        most = math.log1p(max(through.values(), default=1))
        traits = [
            (
                card.many,
                card.is_own,
                bool(card.search_input),
                card.path.rstrip("/").endswith("}"),
                math.log1p(through[card.source, card.leaf]) / most,
                math.log1p(through[card.source, owner]) / most,
                len(needs) / 2,
                math.log1p(len(card.inputs)) / 3,
                math.log1p(card.returns.count(" ")) / 4,
                min(card.named.count(" "), 10) / 5,
            )
            for card, owner, needs in zip(self.cards, self.owners, self.routes.own_needs, strict=True)
        ]
        return affinity.of_cards(self.texts, self.acts, np.array(traits, np.float32).reshape(-1, 10))

    def _lay_out_traits(self) -> None:
        cards = self.cards

        def column(values: Iterable[float]) -> np.ndarray:
            return np.fromiter(values, np.float32, len(cards))

        kin = Counter((card.source, card.entity) for card in cards if card.entity)
        self.acts = np.array([card.act for card in cards], np.intp)
        self.writes = column(card.writes for card in cards)
        self.many = column(card.many for card in cards)
        self.own = column(card.is_own for card in cards)
        self.ends = column(not _ENDINGS.isdisjoint(f"{card.leaf} {card.named}".split()) for card in cards)
        self.deprecated = column(card.deprecated for card in cards)
        self.central = column(math.log1p(kin[card.source, card.entity]) / 4 for card in cards)
        self.deep = column(len(segments(card.path)) / 5 for card in cards)
        self.takes_id = column(
            bool(needs) or card.path.rstrip("/").endswith("}")
            for card, needs in zip(cards, self.routes.own_needs, strict=True)
        )
        # It lists some of a thing, such as the popular ones, rather than all.
        self.special = column(card.leaf not in (*card.gives, "search", english.SELF) for card in cards)
        self.keyed = [
            {*card.keyed.split(), *(term for need in card.needs for term in need.thing.split())} for card in cards
        ]
        self.finds = [{thing for thing, (_, nested) in card.gives.items() if not nested} for card in cards]
        self.owners = [next((n.thing for n in reversed(card.needs) if n.sort != "filter"), "") for card in cards]
        self.leaves = {card.leaf for card in cards}
        self.things = set(self.owners) - {""}

    def _lay_out_terms(self) -> None:
        """Each card's terms as a row of ids, and what each one weighs as a part of its leaf, title or scope.

        Where the path ends in a verb, the part before says what it is done to, which is the owner.
        """
        ids, rarity = self.lexicon.ids, {term: self.lexicon.rarity(term) for term in self.lexicon.ids}
        self.terms = np.zeros((len(self.cards), MOST_TERMS), np.intp)
        self.weights = np.zeros((len(self.cards), MOST_TERMS, 4), np.float32)
        for row, card in enumerate(self.cards):
            parts: dict[str, int] = {}
            fixed = [part for part in segments(card.path) if not part.startswith("{")]
            owner = words.terms(fixed[-2]) if fixed[1:] and verbs.base(fixed[-1]) == fixed[-1] else ()
            for part, text in ((LEAF, card.leaf), (TITLE, card.named), (SCOPE, card.scope)):
                for term in text.split():
                    parts.setdefault(term, part)
            for column, (term, part) in enumerate(list(parts.items())[:MOST_TERMS]):
                self.terms[row, column] = ids[term]
                crowding = min(1, 3 / (len(card.named.split()) or 1)) if part == TITLE else 1
                self.weights[row, column, part] = rarity[term] * crowding
                self.weights[row, column, OWNER] = rarity[term] * (term in owner)
