"""One call on its way through the gate."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from threading import Event
from typing import Any

from django.db.models import Model

from apps.base import jsons
from apps.base.jsons import JsonObject
from apps.gate import declare
from apps.gate.callers import Caller
from apps.gate.declare import Call, Effect, Tool
from apps.gate.permissions import Level
from apps.inbox.topics import Shown
from apps.redaction.redactor import MASK, Redactor
from apps.runs import journal
from apps.runs.models import Step
from apps.secrets import keyring, vault


@dataclass
class Ticket:
    call: Call
    tool: Tool
    raw: JsonObject
    arguments: Any
    key: str | None
    abandoned: Event  # The client has gone, so the result is kept for its repeated call.
    early: bool = False  # A replayed call that is told again to wait, because its repetition collects the result.
    rest: Callable[[], Step | None] | None = None  # Finishes a read whose handler returned `Later`.

    @classmethod
    def issue(cls, caller: Caller, name: str, raw: JsonObject, key: str | None, abandoned: Event) -> Ticket:
        tool = declare.find(caller, name)
        return cls(Call(caller), tool, raw, tool.parse(raw), key, abandoned)

    def classify(self) -> None:
        verdict = self.tool.verdict
        self.call.verdict = verdict(self.call.caller, self.arguments) if callable(verdict) else verdict

    @property
    def has_effect(self) -> bool:
        outside = self.tool.effect is Effect.OUTSIDE and self.call.verdict.level is not Level.SAFE
        return outside or self.tool.effect is Effect.STORED

    @cached_property
    def digest(self) -> str:
        essentials = {k: v for k, v in self.raw.items() if k not in self.tool.incidental and v is not None}
        run = self.call.caller.run
        # An outside client's repeated call is recognised across the runs that its token has been attached to.
        owner = str(run.pk if self.call.caller.lease or not run.token_id else run.token_id)
        return keyring.sign(jsons.canonical([owner, self.key, self.tool.name, essentials]))

    @property
    def input(self) -> JsonObject:
        return {name: MASK if name in self.tool.secret else value for name, value in self.raw.items()}

    @property
    def shown(self) -> Shown:
        shown = self.call.verdict.shown
        return shown if shown.keys() & {"command", "diff", "arguments"} else {"arguments": self.input, **shown}

    @property
    def shown_digest(self) -> str:
        return keyring.sign(jsons.canonical([self.tool.name, self.raw, self.shown]))

    def redactor(self) -> Redactor:
        redactor = vault.redactor_for(self.call.caller.run.workspace_id)
        hidden = [self.raw[name] for name in self.tool.secret if isinstance(self.raw.get(name), str)]
        return redactor.including(*hidden) if hidden else redactor

    def unsaved(self, step: Step | None) -> list[Model]:
        """The rows that must be committed before the caller hears of this step."""
        return [step, *self.call.rows] if step and step._state.adding else []

    def draft(self, status: str, **fields: Any) -> Step:
        """The call's step, unsaved."""
        is_open = status in Step.OPEN
        replayable = not self.tool.live and self.call.caller.lease is not None
        return journal.draft(
            self.call.caller.run,
            self.tool.name,
            status,
            redactor=self.redactor(),
            input=self.input,
            level=self.call.verdict.level,
            effect=is_open and self.has_effect,
            waived=self.tool.skippable,
            collected=not is_open,
            digest=self.digest if is_open or replayable else None,
            sealed=keyring.seal(json.dumps(self.raw)) if is_open else "",
            **fields,
        )
