"""What each process keeps of a source for compiling flows, until the source or its workflows change."""

import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from django.db.models import Count, Max

from apps.base.errors import NotFound, Refused
from apps.base.jsons import JsonObject
from apps.catalog.models import Action, Entity, Relation, Source
from apps.catalog.openapi.shapes import Operation, Thing, Tie
from apps.rails.models import Workflow
from apps.rails.plans import filling
from apps.rails.plans.chained import compile_chain
from apps.rails.plans.chains import Chain, Chains
from apps.rails.plans.shapes import Target
from apps.rails.sending import sender

FRESH_SECONDS = 0.5

_listed: dict[int, tuple[float, dict[str, Shelf]]] = {}


@dataclass
class Shelf:
    pk: int
    name: str
    stamp: object  # Changes when the source or its workflows do.
    _chains: dict[str, dict[str, Chain]] = field(default_factory=dict)
    _outlines: dict[str, JsonObject | None] = field(default_factory=dict)

    @cached_property
    def source(self) -> Source:
        return Source.objects.defer("report").get(pk=self.pk)

    @cached_property
    def workflows(self) -> list[Workflow]:
        return list(Workflow.objects.filter(source=self.pk).defer("document").order_by("name"))

    def target(self, operation_id: str) -> Target:
        """A copy of the caller's own, to change as it likes."""
        action = Action.objects.filter(source=self.pk, operation_id=operation_id, hidden=False).first()
        if action is None:
            raise NotFound(f"The source {self.name} has no operation {operation_id[:200]}.")
        action.source = self.source
        operation = sender.operation_of(action)
        return {
            "source": self.name,
            "base_url": self.source.base_url,
            "operation_id": operation_id,
            "operation": operation,
        }

    def chains(self, operation_id: str) -> dict[str, Chain]:
        """Those that end in the operation, by their suffixes."""
        if operation_id not in self._chains:
            self._chains[operation_id] = self._compiler.ending_in(operation_id)
        return self._chains[operation_id]

    def outline(self, chain: Chain) -> JsonObject | None:
        """What an offer says of a chain, or None if it doesn't compile."""
        key = chain.name
        if key not in self._outlines:
            outline = None
            with suppress(Refused):
                outline = filling.outline(compile_chain(chain, self.target))
            self._outlines[key] = outline
        return self._outlines[key]

    @cached_property
    def _compiler(self) -> Chains:
        entities = list(Entity.objects.filter(source=self.pk).values_list("pk", "slug", "fields"))
        slugs: dict[int | None, str] = {None: "", **{pk: slug for pk, slug, _ in entities}}
        operations: dict[int | None, Operation] = {
            action.pk: Operation(
                action.operation_id,
                action.method,
                action.path,
                action.definition | {"reply": None},
                summary=action.summary,
                writes=action.writes,
                entity=slugs.get(action.entity_id, ""),
                returns=action.returns,
                reply_path=action.reply_path,
            )
            for action in Action.objects.filter(source=self.pk, hidden=False).defer("description").order_by("pk")
        }
        ties = [
            Tie(slugs[r.from_entity_id], slugs[r.to_entity_id], r.kind, r.field, r.origin, read, r.bindings)
            for r in Relation.objects.filter(source=self.pk).order_by("pk")
            for read in [operations[r.action_id].operation_id if r.action_id in operations else ""]
            if r.from_entity_id in slugs and r.to_entity_id in slugs
        ]
        things = {slug: Thing(slug, fields=fields) for _, slug, fields in entities}
        return Chains(list(operations.values()), things, ties, self.source.named_schemas)


def current(workspace_id: int) -> dict[str, Shelf]:
    """A workspace's sources, by name."""
    sources = Source.objects.filter(workspace=workspace_id).values_list("pk", "name", "revision", "imported_at")
    stamps = sources.annotate(Count("workflows"), Max("workflows__imported_at"))
    kept = {shelf.stamp: shelf for shelf in _listed.get(workspace_id, (0, {}))[1].values()}
    shelves = {stamp[1]: kept.get(stamp) or Shelf(stamp[0], stamp[1], stamp) for stamp in stamps}
    _listed[workspace_id] = time.monotonic() + FRESH_SECONDS, shelves
    return shelves


def recent(workspace_id: int) -> dict[str, Shelf]:
    """For focus, which can't afford a query."""
    until, shelves = _listed.get(workspace_id, (0, {}))
    return shelves if time.monotonic() < until else current(workspace_id)
