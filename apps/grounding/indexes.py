"""Each source's deck, stored at import, and each workspace's index, kept in memory while its sources stand still."""

import logging
import threading
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import urljoin

import numpy as np
from django.db import IntegrityError, connection, transaction
from django.db.models import QuerySet

from apps.base import jsons
from apps.base.errors import NotFound, Refused
from apps.base.threads import release_connection
from apps.catalog.models import Action, Source
from apps.grounding import model_files
from apps.grounding.models import FocusRecord, SourceIndex
from apps.grounding.ranking.cards import Operation
from apps.grounding.ranking.decks import LAYOUT, Deck
from apps.grounding.ranking.index import Index
from apps.runs.grants import Grants

log = logging.getLogger(__name__)

MOST_OPERATIONS_IN_MEMORY = 50_000
MOST_WARMED_WORKSPACES = 5

Stamp = list[tuple[int, int]]


@dataclass(frozen=True)
class View:
    """The part of a catalog that one caller may see."""

    visible: np.ndarray
    tokens: int  # An estimate for the same operations as a tool list.


@dataclass
class Catalog:
    stamp: Stamp
    index: Index
    addresses: dict[str, str]
    digest: str
    views: dict[str, View] = field(default_factory=dict)

    def view(self, grants: Grants | None = None) -> View:
        grants = grants or Grants()
        key = repr((grants.sources, grants.flows))
        if key not in self.views:
            cards = self.index.cards
            visible = np.array([grants.allows_flow(card.source, card.operation_id) for card in cards], bool)
            self.views[key] = View(visible, sum(cards[row].size for row in np.flatnonzero(visible)) // 4)
        return self.views[key]

    def rows_named(self, names: list[str]) -> list[int]:
        """The operations that go by any of these names: SOURCE.operationId, operationId or METHOD /path."""
        spelled = [" ".join(name.split()) for name in names]
        spelled += [f"{method.upper()} {path}" for method, _, path in (name.partition(" ") for name in spelled)]
        if rows := [row for name in spelled for row in self._by_name.get(name, ())]:
            return list(dict.fromkeys(rows))
        raise NotFound(f"There is no operation {names[0][:200]!r} in this workspace, or it is hidden.")

    def row_named(self, name: str) -> int:
        row, *others = self.rows_named([name])
        if others:
            raise Refused(f"Several sources have {name[:200]!r}. Write it as SOURCE.operationId.")
        return row

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, card in enumerate(self.index.cards):
            for name in (f"{card.source}.{card.operation_id}", card.operation_id, f"{card.method} {card.path}"):
                rows[name].append(row)
        return rows


_catalogs: dict[int, Catalog] = {}
_building: dict[int, threading.Lock] = defaultdict(threading.Lock)


def catalog(workspace_id: int) -> Catalog:
    with connection.cursor() as cursor:
        cursor.execute("SELECT id, revision FROM catalog_source WHERE workspace_id = %s ORDER BY id", [workspace_id])
        stamp = cursor.fetchall()
    if (known := _catalogs.get(workspace_id)) and known.stamp == stamp:
        return known
    with _building[workspace_id]:
        if not (known := _catalogs.get(workspace_id)) or known.stamp != stamp:
            known = _assemble(workspace_id)
            _catalogs.pop(workspace_id, None)
            while sum(len(each.index.cards) for each in list(_catalogs.values())) > MOST_OPERATIONS_IN_MEMORY:
                _catalogs.pop(next(iter(list(_catalogs))), None)
            _catalogs[workspace_id] = known
        return known


def store(source: Source) -> None:
    """Index a source that was just imported or edited. The import stands even if the model can't be had."""
    try:
        for current in _sources().filter(pk=source.pk):
            _deck(current)
    except Refused as refusal:
        log.error("%s is imported, but sioma_focus can't serve it yet. %s", source, refusal)


def warm() -> None:
    """Load the model and the workspaces last in use, so that the first focus after a start doesn't wait."""
    try:
        imported = Source.objects.order_by("-imported_at").values_list("workspace_id", flat=True)
        used = FocusRecord.objects.order_by("-pk").values_list("workspace_id", flat=True)
        for workspace_id in list(dict.fromkeys([*used[:200], *imported[:200]]))[:MOST_WARMED_WORKSPACES]:
            catalog(workspace_id).view()
    except Refused as refusal:
        log.error("%s", refusal)
    finally:
        release_connection()


def _sources() -> QuerySet[Source]:
    return Source.objects.defer("named_schemas", "report").order_by("pk")


def _assemble(workspace_id: int) -> Catalog:
    sources = list(_sources().filter(workspace=workspace_id))
    decks = {source.name: _deck(source) for source in sources}
    for source in sources:
        for card in decks[source.name].cards:
            card.server = card.server and urljoin(f"{source.base_url}/", card.server)
    index = Index(decks, model_files.encoder)
    return Catalog(
        [(source.pk, source.revision) for source in sources],
        index,
        {source.name: _address(source) for source in sources},
        jsons.digest(sorted((card.source, card.digest) for card in index.cards)),
    )


def _address(source: Source) -> str:
    ways = dict.fromkeys(
        f"{scheme.get('in')} {scheme.get('name')}"
        if scheme.get("type") == "apiKey"
        else str(scheme.get("scheme", "bearer"))
        for scheme in source.schemes.values()
    )
    where = f" at {source.base_url}" if source.base_url else ""
    return f"API {source.name}{where}" + (f" (auth: {' or '.join(list(ways)[:3])})" if ways else "")


def _deck(source: Source) -> Deck:
    stored = SourceIndex.objects.filter(source=source, layout=LAYOUT).first()
    before = Deck.load(bytes(stored.cards), bytes(stored.vectors)) if stored else None
    if stored and before and stored.revision >= source.revision:
        return before
    actions = source.actions.filter(hidden=False).select_related("entity").defer("entity__fields").order_by("pk")
    named = Source.objects.filter(pk=source.pk).values_list("named_schemas", flat=True).first() or {}
    deck = Deck.build(map(_operation, actions), named, lambda texts: model_files.encoder().many(texts), before)
    cards, vectors = deck.dump()
    # Another process may have stored the same deck, or deleted the source, in the meantime.
    with suppress(IntegrityError), transaction.atomic():
        SourceIndex.objects.filter(source=source).exclude(layout=LAYOUT, revision__gt=source.revision).delete()
        SourceIndex.objects.create(source=source, revision=source.revision, layout=LAYOUT, cards=cards, vectors=vectors)
    return Deck.load(cards, vectors)


def _operation(action: Action) -> Operation:
    entity = action.entity
    return Operation(
        operation_id=action.operation_id,
        method=action.method,
        path=action.path,
        summary=action.summary,
        description=action.description,
        tags=action.tags,
        definition=action.definition,
        digest=action.digest,
        writes=action.writes,
        entity=entity.slug if entity else "",
        synonyms=action.synonyms,
        entity_synonyms=entity.synonyms if entity else [],
    )
