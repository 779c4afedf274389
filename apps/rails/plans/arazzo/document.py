"""The shape of an Arazzo 1.0 document. A misspelt key is an error, since ignoring it could drop a check or a value."""

from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from apps.base.errors import Refused, describe
from apps.base.jsons import Json, JsonObject

MOST_RETRIES = 20
LONGEST_RETRY_SECONDS = 3600

Name = Annotated[str, Field(pattern=r"^[\w.-]{1,200}$")]


class Node(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def without_extensions(cls, node: Json) -> Json:
        if not isinstance(node, dict):
            return node
        return {k: v for k, v in node.items() if not k.startswith("x-") and (v is not None or k == "value")}

    @classmethod
    def read(cls, node: Json) -> Self:
        try:
            return cls.model_validate(node)
        except pydantic.ValidationError as error:
            raise Refused(f"{describe(error)}.") from None


class SourceDescription(Node):
    name: str
    url: str
    type: Literal["openapi", "arazzo"] = "openapi"


class Parameter(Node):
    name: str
    place: Literal["path", "query", "header", "cookie", ""] = Field("", alias="in")
    value: Any


class Criterion(Node):
    condition: str
    context: str = ""
    type: str | dict[str, str] = "simple"


class Action(Node):
    name: str = ""
    type: Literal["end", "goto", "retry"]
    workflowId: str = ""
    stepId: str = ""
    retryAfter: float = Field(0, ge=0, le=LONGEST_RETRY_SECONDS)
    retryLimit: int = Field(1, ge=0, le=MOST_RETRIES)
    criteria: list[Criterion] = []


class Replacement(Node):
    target: str
    value: Any


class RequestBody(Node):
    contentType: str = ""
    payload: Any = None
    replacements: list[Replacement] = []


class Step(Node):
    stepId: Name
    description: str = ""
    operationId: str = ""
    operationPath: str = ""
    workflowId: str = ""
    parameters: list[JsonObject] = []  # These, and the actions, may be references to components.
    requestBody: RequestBody | None = None
    successCriteria: list[Criterion] = []
    onSuccess: list[JsonObject] = []
    onFailure: list[JsonObject] = []
    outputs: JsonObject = {}


class Workflow(Node):
    workflowId: Name
    summary: str = ""
    description: str = ""
    inputs: JsonObject = {}
    dependsOn: list[str] = []
    parameters: list[JsonObject] = []
    steps: list[Step] = Field(min_length=1)
    successActions: list[JsonObject] = []
    failureActions: list[JsonObject] = []
    outputs: JsonObject = {}


class Document(Node):
    arazzo: str
    info: JsonObject = {}
    sourceDescriptions: list[SourceDescription] = Field(min_length=1)
    workflows: list[JsonObject] = Field(min_length=1, max_length=1000)  # Read one by one, so that each stands alone.
    components: dict[str, Any] = {}

    def workflow(self, name: str) -> Workflow:
        found = [each for each in self.workflows if str(each.get("workflowId")) == name]
        if len(found) != 1:
            raise Refused(f"The document has {len(found) or 'no'} workflows named {name}.")
        return Workflow.read(found[0])

    def component[N: Node](self, kind: type[N], node: JsonObject) -> N:
        if "reference" not in node:
            return kind.read(node)
        group, _, name = str(node["reference"]).removeprefix("$components.").partition(".")
        found = self.components[group].get(name) if isinstance(self.components.get(group), dict) else None
        if not isinstance(found, dict):
            raise Refused(f"There is no component {node['reference']}.")
        return kind.read({**found, **({"value": node["value"]} if "value" in node else {})})
