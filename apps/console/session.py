"""One person's sitting at the console: their conversation, and taking it a turn further."""

import asyncio
import time
from collections.abc import Coroutine
from dataclasses import dataclass, field
from typing import Any

from django.contrib.auth.models import User

from apps.base.errors import Refused
from apps.base.jsons import JsonObject
from apps.base.threads import in_thread
from apps.console import conversations, keyboard, tending
from apps.console.asking import Asking
from apps.console.screen import Screen
from apps.gate import gate
from apps.inbox.models import Item
from apps.loop.loop import Loop
from apps.loop.transcript import Transcript
from apps.manifests import lookup
from apps.manifests.models import Manifest
from apps.runs.leases import LeaseLost
from apps.runs.models import Run
from apps.workbench import checkpoints, projects
from apps.workbench.models import Checkpoint, Project

RECALLED = 4


@dataclass
class Session:
    manifest: Manifest
    entrypoint: str
    user: User
    overrides: JsonObject  # Of the entrypoint's `model` and `endpoint`.
    screen: Screen = field(default_factory=Screen)
    run: Run = field(init=False)

    @property
    def project(self) -> Project | None:
        name = self.manifest.document.get("project")
        return projects.find(self.manifest.workspace_id, name) if name else None

    @property
    def settings(self) -> JsonObject:
        assert self.run.manifest is not None
        return lookup.entrypoints(self.run.manifest.document)[self.run.entrypoint] | self.overrides

    def begin(self) -> None:
        self.run = conversations.start(self.manifest, self.entrypoint, actor=self.user)

    def resume(self, run: Run) -> None:
        """Show how the conversation ended, and carry on with any call that it was waiting on."""
        self.run = run
        self.screen.note(f"Resuming {str(run.pk)[-8:]}, with permissions at {run.mode}.")
        with conversations.held(run) as transcript:
            spoken = [m for m in transcript.messages if m.role != "tool" and m.body["content"]]
            for message in spoken[-RECALLED:]:
                text = message.body["content"]
                self.screen.say(f"> {text[:500]}", "bold") if message.role == "user" else self.screen.reply(text)
            if transcript.unanswered():
                self._carry_on(transcript)

    def tell(self, text: str) -> None:
        """Give the model something to know at its next turn."""
        with conversations.held(self.run) as transcript:
            conversations.say(transcript, text)

    def send(self, text: str) -> None:
        with conversations.held(self.run) as transcript:
            conversations.say(transcript, text)
            self._snapshot(transcript.messages[-1].body["content"])
            self._carry_on(transcript)

    def execute[T](self, work: Coroutine[Any, Any, T]) -> T:
        """Ctrl-C cancels the work and stops its shell command. Any other effect is let finish, to be journalled."""

        async def to_the_end() -> T:
            try:
                return await work
            except asyncio.CancelledError:
                self.screen.busy("Stopping")
                await in_thread(conversations.stop_commands, self.run)
                await gate.finish_attempts()
                raise

        try:
            return asyncio.run(to_the_end())
        finally:
            self.screen.rest()

    def _snapshot(self, text: str) -> None:
        if project := self.project:
            self.screen.busy("Taking a snapshot")
            try:
                checkpoints.take(project, kind=Checkpoint.Kind.MILESTONE, reason=f"Before: {text[:200]}", run=self.run)
            except Refused as refusal:
                self.screen.note(f"/rewind can't return to this point. {refusal}")

    def _carry_on(self, transcript: Transcript) -> None:
        with tending.tended(self.run), keyboard.muted():
            try:
                while True:
                    conversations.was_woken(self.run)
                    try:
                        self.execute(Loop(transcript, self.settings, self.screen).advance())
                        return
                    except gate.Blocked:
                        self._wait(transcript)
            except KeyboardInterrupt:
                # Read afresh, since a write that was under way may have outlived the cancelled loop.
                conversations.interrupt(Transcript(transcript.lease))
                raise

    def _wait(self, transcript: Transcript) -> None:
        """Put whatever waits for a person to this one, until the conversation has something new to look at."""
        waiting_for = ""
        while not conversations.was_woken(self.run):
            if not transcript.lease.is_held():
                raise LeaseLost
            pending = Item.objects.filter(run__in=tending.family(self.run), status=Item.Status.PENDING)
            if item := pending.exclude(approvers=self.user).order_by("id").first():
                waiting_for = ""
                Asking(item, self.user, self.screen).decide()
                continue
            now = "Waiting for `interlock serve` to run a sub-agent" if tending.needs_server(self.run) else "Waiting"
            if now != waiting_for:
                self.screen.busy(waiting_for := now)
            time.sleep(tending.LOOK_SECONDS)
