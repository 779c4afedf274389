"""Compiling an Arazzo workflow to a plan. Whatever couldn't be run is refused here, by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol, cast

from apps.base.errors import Refused
from apps.base.jsons import Json, JsonObject
from apps.rails.plans import conditions, shapes
from apps.rails.plans.arazzo import checks, inputs, requests
from apps.rails.plans.arazzo.document import Action, Criterion, Document, Parameter, Step, Workflow
from apps.rails.plans.expressions import parts
from apps.rails.plans.shapes import Leg, Plan, Target, Turn

MOST_LEGS = 100  # With every nested workflow written out.


class Catalog(Protocol):
    """`description` names one of the document's source descriptions, or is empty if the step doesn't say."""

    def target(self, description: str, operation_id: str) -> Target: ...

    def target_at(self, description: str, path: str, method: str) -> Target: ...

    def imported(self, workflow_id: str) -> tuple[Document, Catalog]: ...


def compile_workflow(document: Document, name: str, catalog: Catalog) -> Plan:
    return _Compiler(document, catalog, (), []).plan(name)


class _Compiler:
    def __init__(self, document: Document, catalog: Catalog, callers: tuple[str, ...], legs: list[str]) -> None:
        self.document, self.catalog, self.callers, self.legs = document, catalog, callers, legs

    def plan(self, name: str) -> Plan:
        workflow = self.document.workflow(name)
        inner = _Compiler(self.document, self.catalog, (*self.callers, name), self.legs)
        legs = [inner.dependency(each) for each in workflow.dependsOn]
        for step in workflow.steps:
            with _about(f"Step {step.stepId}"):
                legs.append(inner.leg(workflow, step))
        plan: Plan = {
            "name": name,
            "source": "",
            "summary": " ".join((workflow.summary or workflow.description or name).split())[:300],
            "form": inputs.form(workflow.inputs, self.document.components.get("inputs") or {}),
            "bound": [],
            "legs": legs,
            "outputs": workflow.outputs,
        }
        plan["source"] = next(shapes.targets(plan))["source"]
        inputs.complete(plan, legs[: len(workflow.dependsOn)], declared=bool(workflow.inputs))
        checks.check(plan)
        return plan

    def nested(self, reference: str) -> Plan:
        name = reference.split(".", 2)[-1] if reference.startswith("$sourceDescriptions.") else reference
        if name in self.callers:
            raise Refused(f"The workflow {name} calls itself.")
        document, catalog = (self.document, self.catalog) if name == reference else self.catalog.imported(name)
        with _about(f"Workflow {name}"):
            return _Compiler(document, catalog, self.callers, self.legs).plan(name)

    def dependency(self, reference: str) -> Leg:
        """It is run first, on the inputs of the same names."""
        plan = self.nested(reference)
        if (name := f"before-{plan['name']}") in self.legs:
            raise Refused(f"The workflow {plan['name']} is depended on twice, so it would be run twice.")
        self.legs.append(name)
        return {"id": name, "plan": plan, "fills": {slot: f"$inputs.{slot}" for slot in plan["form"]["parameters"]}}

    def leg(self, workflow: Workflow, step: Step) -> Leg:
        self.legs.append("")
        if len(self.legs) > MOST_LEGS:
            raise Refused(f"With its nested workflows it has more than {MOST_LEGS} steps.")
        if sum(map(bool, (step.operationId, step.operationPath, step.workflowId))) != 1:
            raise Refused("It needs exactly one of operationId, operationPath and workflowId.")
        leg: Leg = {"id": step.stepId, "outputs": step.outputs, "success": _criteria(step.successCriteria)}
        leg["undeclared"] = []
        if step.workflowId:
            leg["plan"] = self.nested(step.workflowId)
        else:
            leg["target"] = self.target(step)
        leg["fills"] = self.fills(leg, workflow.parameters, optional=True) | self.fills(leg, step.parameters)
        if step.requestBody:
            if step.workflowId:
                raise Refused("A step that calls a workflow takes parameters, and no requestBody.")
            leg["fills"] |= requests.body_fills(leg["target"]["operation"], step.requestBody, leg["undeclared"])
        leg["on_success"] = self.turns(step.onSuccess, workflow.successActions)
        leg["on_failure"] = self.turns(step.onFailure, workflow.failureActions)
        if any(turn["type"] == "retry" for turn in leg["on_success"]):
            raise Refused("A success action can't be a retry.")
        if "target" in leg and any(map(_expects_redirect, leg["success"])):
            leg["target"]["operation"]["stops_at_redirect"] = True
        return leg

    def target(self, step: Step) -> Target:
        if step.operationPath:
            address, _, pointer = step.operationPath.partition("#")
            steps = parts(f"$#{pointer}")[1]
            if len(steps) not in (2, 3) or steps[0] != "paths":
                raise Refused(f"The operationPath {step.operationPath} doesn't end in #/paths/PATH/METHOD.")
            description = address.strip("{}").removeprefix("$sourceDescriptions.").removesuffix(".url")
            return self.catalog.target_at(description, steps[1], "".join(steps[2:]).upper())
        if step.operationId.startswith("$sourceDescriptions."):
            description, _, name = step.operationId.removeprefix("$sourceDescriptions.").partition(".")
            return self.catalog.target(description, name)
        return self.catalog.target("", step.operationId)

    def fills(self, leg: Leg, nodes: list[JsonObject], optional: bool = False) -> dict[str, Json]:
        """A workflow's own parameters are `optional`: each applies to those steps that can take it."""
        fills = {}
        for parameter in (self.document.component(Parameter, node) for node in nodes):
            if "plan" in leg:
                known = leg["plan"]["form"]["parameters"]
                slot = parameter.name if parameter.name in known else None
            else:
                known = leg["target"]["operation"]["parameters"]
                slot = requests.parameter_slot(leg["target"]["operation"], parameter, leg["undeclared"])
            if slot:
                fills[slot] = parameter.value
            elif not optional:
                raise Refused(f"It sets {parameter.name}, but what it calls takes {', '.join(known) or 'nothing'}.")
        return fills

    def turns(self, own: list[JsonObject], inherited: list[JsonObject]) -> list[Turn]:
        actions = [self.document.component(Action, node) for node in own]
        overridden = {action.name for action in actions if action.name}
        actions += [a for node in inherited if (a := self.document.component(Action, node)).name not in overridden]
        return [self.turn(action) for action in actions]

    def turn(self, action: Action) -> Turn:
        turn: Turn = {"type": action.type, "criteria": _criteria(action.criteria)}
        if action.type == "end":
            return turn
        if (action.stepId and action.workflowId) or (action.type == "goto" and not action.stepId + action.workflowId):
            raise Refused(f"The action {action.name} needs either a stepId or a workflowId.")
        if action.stepId:
            turn["to"] = action.stepId
        if action.workflowId:
            turn["plan"] = self.nested(action.workflowId)
        if action.type == "retry":
            turn["seconds"], turn["limit"] = action.retryAfter, action.retryLimit
        return turn


def _criteria(criteria: list[Criterion]) -> list[shapes.Criterion]:
    compiled = []
    for each in criteria:
        kind = each.type if isinstance(each.type, str) else each.type.get("type")
        if kind not in ("simple", "regex", "jsonpath"):
            raise Refused(f"A criterion of the type {kind} can't be run. Use simple, regex or jsonpath.")
        if kind != "simple" and not each.context:
            raise Refused(f"The {kind} criterion {each.condition!r} needs a context.")
        compiled.append(cast(shapes.Criterion, {"type": kind, "condition": each.condition, "context": each.context}))
        conditions.compiled(compiled[-1])
    return compiled


def _expects_redirect(criterion: shapes.Criterion) -> bool:
    return bool(re.search(r"\$statusCode\s*==\s*30[12378]\b", criterion["condition"]))


@contextmanager
def _about(subject: str) -> Iterator[None]:
    try:
        yield
    except Refused as refusal:
        raise Refused(f"{subject}: {refusal}") from None
