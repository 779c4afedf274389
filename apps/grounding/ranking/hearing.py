"""An intent as it is heard: its clauses, and their embeddings."""

from apps.grounding.ranking import reading
from apps.grounding.ranking.index import Index

MOST_NAMES = 4


class Heard:
    """Making one sets the model to work. It is good for one weighing, which changes its clauses."""

    def __init__(self, index: Index, intent: str) -> None:
        self.intent = intent
        self.clauses = reading.read(intent, index.lexicon.vocabulary)
        self.names = [name for clause in self.clauses for name in clause.names][:MOST_NAMES]
        texts = [clause.text for clause in self.clauses] + self.names
        # Called, it gives a vector for each text. With nothing to rank, the model may never be needed.
        self.vectors = index.encoder().begin(texts) if index.cards else lambda: index.encoder()(texts)
