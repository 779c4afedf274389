"""A deck is one source's cards with their vectors, as it is stored at import."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import orjson

from apps.grounding.ranking import background, summing_up, supply
from apps.grounding.ranking.cards import Card, Input, Need, Operation
from apps.grounding.ranking.encoder import WIDTH, Embed, Vectors
from apps.grounding.ranking.schemas import Schema, Schemas

LAYOUT = 7  # Raise it when cards change, and stored decks are made again.


@dataclass
class Deck:
    cards: list[Card]
    spelled: dict[str, str]  # A word for each term.
    texts: list[str]
    vectors: Vectors  # One for each of `texts`.

    @classmethod
    def build(
        cls, operations: Iterable[Operation], named: dict[str, Schema], embed: Embed, before: Deck | None = None
    ) -> Deck:
        """Only texts that the deck `before` didn't hold are embedded."""
        schemas = Schemas(named)
        spelled: dict[str, str] = {}
        made, replies = [], []
        for operation in operations:
            replies.append(schemas.shapes(operation.definition["reply"]))
            made.append(summing_up.card(operation, schemas, replies[-1], spelled))
        supply.connect(made, replies)
        texts = list(
            dict.fromkeys(
                [
                    *(text for card in made for text in card.texts),
                    *spelled.values(),
                    *background.SUBJECTS,
                    *background.GIVEN_NAMES,
                ]
            )
        )
        known = dict(zip(before.texts, before.vectors, strict=True)) if before else {}
        missing = [text for text in texts if text not in known]
        if missing:
            known.update(zip(missing, embed(missing), strict=True))
        return cls(made, spelled, texts, np.array([known[text] for text in texts], np.float32).reshape(-1, WIDTH))

    def dump(self) -> tuple[bytes, bytes]:
        document = {"cards": self.cards, "spelled": self.spelled, "texts": self.texts}
        text = json.dumps(document, default=vars, ensure_ascii=False, separators=(",", ":"))
        return text.encode(errors="replace"), self.vectors.astype(np.float16).tobytes()

    @classmethod
    def load(cls, document: bytes, vectors: bytes) -> Deck:
        stored = orjson.loads(document)
        made = [Card(**card) for card in stored["cards"]]
        for card in made:
            card.inputs, card.needs = list(map(Input._make, card.inputs)), list(map(Need._make, card.needs))
        matrix = np.frombuffer(vectors, np.float16).reshape(-1, WIDTH).astype(np.float32)
        return cls(made, stored["spelled"], stored["texts"], matrix)
