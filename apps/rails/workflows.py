"""Importing Arazzo workflows, and compiling them against the sources that they describe."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import PurePosixPath

from django.db import transaction
from django.utils import timezone

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.catalog.models import Action
from apps.catalog.openapi import words
from apps.rails import shelves
from apps.rails.models import Workflow
from apps.rails.plans import filling
from apps.rails.plans.arazzo import checks
from apps.rails.plans.arazzo.compiler import compile_workflow
from apps.rails.plans.arazzo.document import Document, SourceDescription
from apps.rails.plans.shapes import Plan, Target
from apps.rails.shelves import Shelf
from apps.workspaces import audit
from apps.workspaces.models import Workspace


def import_document(workspace: Workspace, raw: JsonObject, /, *, name: str | None, actor: object) -> str:
    """Store each workflow that can be run, and name those that can't. `name` is the source that it describes."""
    document = Document.read(raw)
    if not re.fullmatch(r"1(\.0(\.\d+)?)?", document.arazzo):
        raise Refused(f"Arazzo {document.arazzo[:20]} is not supported. Use Arazzo 1.0.")
    known = shelves.current(workspace.pk)
    apis = [each for each in document.sourceDescriptions if each.type == "openapi"]
    sources = {each.name: _source_for(each, raw, known, name if len(apis) == 1 else None) for each in apis}
    stored, remarks = [], []
    for workflow_id in dict.fromkeys(str(each.get("workflowId")) for each in document.workflows):
        try:
            plan = compile_workflow(document, workflow_id, _Catalog(workspace.pk, known, sources))
            _store(plan, known[plan["source"]], raw, sources, actor)
        except Refused as refusal:
            remarks.append(f"The workflow {workflow_id[:200]} was refused. {refusal}")
        else:
            stored.append(f"{plan['source']}.{workflow_id}")
            remarks += [f"In {workflow_id}, {remark}" for remark in checks.remarks(plan)]
    if not stored:
        raise Refused("\n".join(remarks))
    return "\n".join([f"Imported {len(stored)} of {len(document.workflows)} workflows: {', '.join(stored)}.", *remarks])


def plan_of(workspace_id: int, workflow_id: int) -> Plan:
    workflow = Workflow.objects.get(pk=workflow_id)
    catalog = _Catalog(workspace_id, shelves.current(workspace_id), workflow.sources)
    try:
        plan = compile_workflow(Document.read(workflow.document), workflow.name, catalog)
    except Refused as refusal:
        raise Refused(f"The workflow {workflow} no longer fits its API, so an admin must fix it. {refusal}") from None
    if filling.outline(plan)["sources"] != workflow.outline["sources"]:  # Those are what a caller's grants allowed.
        raise Refused(f"The workflow {workflow} now calls other sources, so an admin must import it again.")
    return plan


@transaction.atomic
def delete(workflow: Workflow, *, actor: object) -> None:
    audit.record("workflow.deleted", workflow, actor=actor, workspace_id=workflow.source.workspace_id)
    workflow.delete()


def _store(plan: Plan, shelf: Shelf, raw: JsonObject, sources: dict[str, str], actor: object) -> None:
    if Action.objects.filter(source=shelf.pk, operation_id=plan["name"]).exists():
        raise Refused(f"An operation of {shelf.name} has the same name. Give the workflow another workflowId.")
    fields = {"summary": plan["summary"], "document": raw, "sources": sources, "outline": filling.outline(plan)}
    workflow, _ = Workflow.objects.update_or_create(
        source_id=shelf.pk, name=plan["name"], defaults={**fields, "imported_at": timezone.now()}
    )
    audit.record("workflow.imported", workflow, actor=actor, workspace_id=shelf.source.workspace_id)


def _source_for(description: SourceDescription, raw: JsonObject, known: dict[str, Shelf], chosen: str | None) -> str:
    """The source of that name or file name or, failing that, the one that has most of the operations used."""
    file = PurePosixPath(description.url).stem
    for wanted in filter(None, (chosen, description.name, file, re.sub(r"[._-]?(openapi|swagger)$", "", file))):
        for spelling in (str, words.key):
            if len(found := [name for name in known if spelling(name) == spelling(wanted)]) == 1:
                return found[0]
    steps = [step for each in raw["workflows"] if isinstance(each.get("steps"), list) for step in each["steps"]]
    prefix = f"$sourceDescriptions.{description.name}."
    used = [str(step.get("operationId")).removeprefix(prefix) for step in steps if isinstance(step, dict)]
    actions = Action.objects.filter(source__in=[shelf.pk for shelf in known.values()], operation_id__in=used)
    counts = Counter(actions.values_list("source__name", flat=True))
    found = [name for name in known if counts[name] == max(counts.values(), default=0)]
    if len(found) == 1:
        return found[0]
    raise Refused(
        f"It isn't clear which source the description {description.name} ({description.url}) is. Import that spec "
        f"first, with --name {description.name}. This workspace has: {', '.join(sorted(known)) or 'no sources'}."
    )


@dataclass
class _Catalog:
    workspace_id: int
    known: dict[str, Shelf]
    sources: dict[str, str]

    def target(self, description: str, operation_id: str) -> Target:
        exact = self._matching(description, operation_id=operation_id)
        return self._only(exact or self._matching(description, operation_id__iexact=operation_id), operation_id)

    def target_at(self, description: str, path: str, method: str) -> Target:
        found = self._matching(description, path=path, **({"method": method} if method else {}))
        return self._only(found, f"{method} {path}".strip())

    def imported(self, workflow_id: str) -> tuple[Document, _Catalog]:
        found = list(Workflow.objects.filter(source__workspace=self.workspace_id, name=workflow_id)[:2])
        if len(found) != 1:
            raise Refused(f"This workspace has {'several' if found else 'no'} imported workflows named {workflow_id}.")
        return Document.read(found[0].document), _Catalog(self.workspace_id, self.known, found[0].sources)

    def _matching(self, description: str, **filters: str) -> list[tuple[str, str]]:
        if description and description not in self.sources:
            raise Refused(f"The document has no OpenAPI source description named {description}.")
        names = [self.sources[description]] if description else self.sources.values()
        actions = Action.objects.filter(source__in=[self.known[n].pk for n in names if n in self.known], **filters)
        return list(actions.values_list("source__name", "operation_id"))

    def _only(self, found: list[tuple[str, str]], wanted: str) -> Target:
        if len(found) != 1:
            among = ", ".join(self.sources.values())
            raise Refused(f"There {'are several operations' if found else 'is no operation'} {wanted} in {among}.")
        return self.known[found[0][0]].target(found[0][1])
