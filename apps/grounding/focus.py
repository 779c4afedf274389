"""Grounding one intent: what is verified comes first, then the answer to an open question, then ranking."""

from dataclasses import dataclass

from apps.base import jsons, sql
from apps.base.jsons import JsonObject
from apps.gate.callers import Caller
from apps.grounding import indexes, offers, recall, records, sessions, verified
from apps.grounding.indexes import Catalog, View
from apps.grounding.models import FocusRecord
from apps.grounding.ranking import answers, context, doubts, weighing
from apps.grounding.ranking.answers import Answer
from apps.grounding.ranking.hearing import Heard
from apps.secrets import vault

QUESTION = "Which of these do you mean?"
CANNOT = "None of the connected APIs can do this. Say so, rather than trying a call that only looks close."
NOTHING_ASKED = "This only says what not to do, so there is no call to make."
NOTHING_IMPORTED = "No API is available to this caller yet. An admin can import one, or widen this token's sources."


@dataclass(frozen=True)
class Grounded:
    catalog: Catalog
    view: View
    answer: Answer
    verified: bool = False

    @property
    def operations(self) -> list[JsonObject]:
        """Those served, or those offered by a question."""
        return [self.catalog.index.cards[row].reference for row in self.answer.rows]

    def result(self) -> JsonObject:
        index, answer = self.catalog.index, self.answer
        result: JsonObject = {"status": answer.status, "verified": self.verified, "operations": [], "suggestions": []}
        if answer.status == "serve":
            text = context.render(index, answer, self.catalog.addresses)
            return {**result, "systemText": text, "operations": self.operations}
        if answer.status == "none":
            declined = answer.clauses and answer.clauses[0].evidence.clause.negated
            text = NOTHING_ASKED if declined else CANNOT if self.view.visible.any() else NOTHING_IMPORTED
            return {**result, "systemText": text}
        options = [{"label": doubts.label(index, row), **index.cards[row].reference} for row in answer.rows]
        lines = [f"{number}. {option['label']}" for number, option in enumerate(options, 1)]
        after = "Ask the user. Then call sioma_focus with their answer and the same sessionId, or with a fuller intent."
        return {**result, "systemText": "\n".join([QUESTION, *lines, after]), "question": QUESTION, "options": options}


def ground(
    workspace_id: int,
    catalog: Catalog,
    view: View,
    heard: Heard,
    *,
    learned: weighing.Recall | None = None,
    asked: sessions.Turn | None = None,
) -> Grounded:
    index, intent = catalog.index, heard.intent
    rows = verified.rows_for(workspace_id, catalog, intent)
    if rows is not None and view.visible[rows].all():
        answer = answers.settled(index, heard, view.visible, rows) if rows else Answer("none")
        return Grounded(catalog, view, answer, verified=True)
    if asked and (resolved := sessions.resolve(index, view.visible, asked, intent)):
        return Grounded(catalog, view, resolved)
    return Grounded(catalog, view, answers.answer(index, heard, view.visible, recall=learned))


def begin(workspace_id: int, intent: str) -> tuple[Catalog, Heard]:
    """The first half of a focus, which sets the model to work."""
    catalog = indexes.catalog(workspace_id)
    return catalog, Heard(catalog.index, vault.redactor_for(workspace_id).text(intent))


def finish(
    caller: Caller, catalog: Catalog, heard: Heard, user_id: str | None, session_id: str | None
) -> tuple[JsonObject, FocusRecord]:
    """The result, and its record, which is still to be saved."""
    run, owner, intent = caller.run, records.owner(caller), heard.intent
    index, view = catalog.index, catalog.view(caller.grants)
    person = recall.person_of(user_id)
    session = jsons.digest([owner, session_id])[:32] if session_id else ""
    past = sessions.turns(index, view.visible, session) if session else []
    grounded = ground(
        run.workspace_id,
        catalog,
        view,
        heard,
        learned=recall.of(index, run.workspace_id, run.tenant_id, person),
        asked=past[0] if past and past[0].status == "ask" else None,
    )
    answer, result = grounded.answer, grounded.result()
    serves = answer.status == "serve"
    if serves and session:
        result["suggestions"] = sessions.suggestions(index, view.visible, run.workspace_id, answer, past)
    if caller.workspace.rails_enabled:
        served = [
            offers.Served(c.source, c.operation_id, c.method, c.path, c.writes, context.required_slots(c))
            for c in (index.cards[row] for row in answer.rows)
        ]
        result["rails"] = [rail for offer in offers.offers for rail in offer(caller, served, intent)] if serves else []
    record = sql.unsaved(
        FocusRecord,
        workspace_id=run.workspace_id,
        tenant_id=run.tenant_id,
        run_id=run.pk,
        agent_name=caller.manifest.get("agent_name", ""),
        caller=owner,
        person=person,
        session=session,
        intent=intent,
        wording=verified.wording_of(intent),
        status=answer.status,
        verified=grounded.verified,
        operations=grounded.operations,
        targets=len(answer.targets) * serves,
        tokens_served=len(result["systemText"]) // 4,
        tokens_full=view.tokens,
        needs_review=not serves and not grounded.verified,
    )
    return {**result, "recordId": str(record.pk)}, record
