"""A run's conversation. A reply and its step are stored together, so a resumed run asks for no turn twice."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

from apps.base.jsons import JsonObject
from apps.gate import declare
from apps.loop.models import Message
from apps.redaction.redactor import MASK, Redactor
from apps.runs import journal
from apps.runs.leases import Lease
from apps.runs.models import Run, Step
from apps.secrets import keyring, vault

if TYPE_CHECKING:
    from apps.loop.chat import Reply

MODEL_STEP = "model"


@dataclass(frozen=True)
class ToolCall:
    key: str  # Unique in the run, which a model's own ids need not be.
    id: str
    name: str
    arguments: JsonObject | None  # None if they aren't a JSON object.

    @property
    def shown(self) -> JsonObject:
        """Without what the tool declares secret, which a misspelt argument may hold as well."""
        arguments, tool = self.arguments or {}, declare.declared().get(self.name)
        if not (tool and tool.secret):
            return arguments
        harmless = tool.schema()["properties"].keys() - set(tool.secret)
        return {name: value if name in harmless else MASK for name, value in arguments.items()}


class Transcript:
    def __init__(self, lease: Lease) -> None:
        self.lease, self.run = lease, lease.run
        self.messages = list(self.run.messages.all())

    def since_last_said(self) -> list[Message]:
        """The replies since the person, or the run's input, last spoke."""
        said = max(n for n, message in enumerate(self.messages) if message.role == "user")
        return [message for message in self.messages[said:] if message.role == "assistant"]

    def unanswered(self) -> list[ToolCall]:
        answered = next((n for n, message in enumerate(reversed(self.messages)) if message.role != "tool"), None)
        if answered is None or not (reply := self.messages[-1 - answered]).sealed:
            return []
        calls = json.loads(keyring.unseal(reply.sealed))
        return [_call(f"{reply.pk}:{n}", call) for n, call in enumerate(calls)][answered:]

    def say(self, text: str) -> None:
        with self.lease.fenced():
            self._append({"role": "user", "content": text})

    def add_reply(self, reply: Reply, model: str, started_at: datetime) -> None:
        body = reply.message
        sealed = keyring.seal(json.dumps(body["tool_calls"])) if reply.calls else ""
        if reply.calls:
            body["tool_calls"] = [_masked(call, self._redactor()) for call in body["tool_calls"]]
        counts = {"input_tokens": reply.input_tokens, "output_tokens": reply.output_tokens}
        output = {
            "text": body["content"],
            "calls": [call["function"]["name"] for call in reply.calls],
            "finish_reason": reply.finish_reason,
            "usage": {**counts, "estimated": reply.estimated},
        }
        with self.lease.fenced():
            self._append(body, sealed=sealed, failed=reply.finish_reason in ("length", "content_filter"), **counts)
            step = {"input": {"model": model}, "output": output, "started_at": started_at}
            journal.record(self.run, MODEL_STEP, Step.Status.COMPLETED, **step)
            state = Run.objects.values_list("state", flat=True).get(pk=self.run.pk)
            usage = state.get("usage", {})
            state["usage"] = {name: usage.get(name, 0) + count for name, count in {"turns": 1, **counts}.items()}
            Run.objects.filter(pk=self.run.pk).update(state=state)
            self.run.state = state

    def add_failure(self, error: str, model: str, started_at: datetime) -> str:
        """Returns the error as it may be shown."""
        error = self._redactor().text(error)[:1000]
        with self.lease.fenced():
            step = {"input": {"model": model}, "error": error, "started_at": started_at}
            journal.record(self.run, MODEL_STEP, Step.Status.FAILED, **step)
        return error

    def add_result(self, call: ToolCall, text: str, *, failed: bool, last: bool) -> None:
        with self.lease.fenced():
            body = {"role": "tool", "tool_call_id": call.id, "content": text}
            self._append(body, tool=self._redactor().text(call.name), failed=failed)
            if last:
                forget_calls(self.run)

    def _append(self, body: JsonObject, **fields: object) -> None:
        self.messages.append(Message.objects.create(run=self.run, body=_redacted(body, self._redactor()), **fields))

    def _redactor(self) -> Redactor:
        return vault.redactor_for(self.run.workspace_id)


def forget_calls(run: Run) -> None:
    run.messages.exclude(sealed="").update(sealed="")


def _call(key: str, call: JsonObject) -> ToolCall:
    try:
        arguments = json.loads(call["function"]["arguments"].strip() or "{}")
    except ValueError, RecursionError:
        arguments = None
    return ToolCall(key, call["id"], call["function"]["name"], arguments if isinstance(arguments, dict) else None)


def _masked(call: JsonObject, redactor: Redactor) -> JsonObject:
    """Endpoints refuse a history whose arguments aren't JSON, so broken ones are left out."""
    try:
        arguments = json.dumps(redactor.json(_call("", call).shown), ensure_ascii=False)
    except RecursionError:
        arguments = "{}"
    return {**call, "function": {"name": redactor.text(call["function"]["name"]), "arguments": arguments}}


def _redacted(body: JsonObject, redactor: Redactor) -> JsonObject:
    """Only the texts, since a secret that happens to be `user` or `tool` must not break the message's shape."""
    return {name: redactor.text(value) if name.endswith("content") else value for name, value in body.items()}
