"""One use of one program, and judging the paths that it is given."""

import os
import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from apps.workbench.host.bounds import Bounds, Place
from apps.workbench.host.guard import protected
from apps.workbench.shell.findings import Finding, Judgement, Reach, Risk, Unclear
from apps.workbench.shell.words import UNKNOWN, Known, Word

# "maybe" is an argument of a development tool, which may be a path or any other text. "into" is the target of a copy.
Role = Literal["text", "maybe", "read", "fill", "change", "into"]

MOST_STEPS = 20_000
_DEVICES = re.compile(r"/dev/(null|zero|u?random|std(in|out|err)|fd/\d+)")
_PUBLIC = ("/etc/os-release", "/proc/cpuinfo", "/proc/meminfo", "/proc/version", "/proc/loadavg")


@dataclass
class Scene:
    """What the parts of one command share."""

    command: str
    bounds: Bounds
    follow: Callable[[Use, str, list[Word]], Word]  # Judges a nested script with its arguments.
    judgement: Judgement = field(default_factory=Judgement)
    written: dict[Path, Word] = field(default_factory=dict)  # What earlier parts put in files.
    made: set[Path] = field(default_factory=set)  # The folders that earlier parts create.
    steps: int = 0

    @cached_property
    def protected(self) -> list[Path]:
        return protected(self.bounds)

    def step(self) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise Unclear("It is too long to follow.")


@dataclass
class Use:
    scene: Scene
    cwd: Path
    words: list[Word]
    stdin: Word | None = None

    @property
    def name(self) -> str:
        return self.words[0].text.rpartition("/")[2][:60] if self.words else "It"

    @cached_property
    def part(self) -> str:
        if not self.words or any(word.known > Known.EXACTLY for word in self.words):
            return self.scene.command
        where = "" if self.cwd == self.scene.bounds.root else f" (in {self.scene.bounds.name(self.cwd)})"
        return shlex.join(word.text for word in self.words) + where

    def on(self, words: list[Word]) -> Use:
        return replace(self, words=words)

    def within(self, folder: Word) -> Use:
        if folder.known > Known.ROUGHLY:
            raise Unclear("It changes to a folder that is only known when it runs.")
        return replace(self, cwd=self.real(folder))

    def real(self, word: Word) -> Path:
        return (self.cwd / word.text).resolve()

    def note(self, risk: Risk, does: str, reach: Reach | None = None) -> Word:
        """`does` continues a sentence that starts with the program's name."""
        name = re.sub(r"^-m:|(?<=tar):.*", "", self.name)
        part = self.scene.command if risk is Risk.UNCLEAR else self.part
        self.scene.judgement.findings.append(Finding(risk, f"{name} {does}.", part, reach))
        return UNKNOWN

    def path(self, word: Word, role: Role) -> None:
        if role == "text" or word.text == "-" or (_DEVICES.fullmatch(word.text) and role not in ("change", "into")):
            return
        self.scene.step()
        reads = role in ("read", "maybe")
        if word.known > Known.EXACTLY:
            self.scene.judgement.certain = False
        if word.known > (Known.AS_DATA if reads else Known.ROUGHLY):
            self.note(Risk.UNCLEAR, "is given a path or an option that is only known when it runs")
        elif re.match(r"/dev/(tcp|udp)/|(?!file)[a-z+]+://", word.text):
            self.note(Risk.NETWORK, "is given a network address")
        elif role != "maybe" or self._is_path(word.text):
            self._judge(word, role, reads)

    def remove(self, word: Word) -> None:
        """The sandbox would let half of a folder go and keep what is protected in it, so that is asked for too."""
        folder, bounds = self.real(word), self.scene.bounds
        if word.known > Known.EXACTLY or bounds.root not in folder.parents or not os.path.isdir(folder):  # noqa: PTH112
            return
        if held := next((path for path in self.scene.protected if folder in path.parents), None):
            does = f"removes {bounds.name(held)[:200]}, which other programs later run or trust"
            self.note(Risk.TRUST, does, Reach(folder, "change"))

    def _is_path(self, text: str) -> bool:
        return not text.startswith("/") or os.path.lexists("/" + text.split("/")[1])

    def _judge(self, word: Word, role: Role, reads: bool) -> None:
        bounds, real = self.scene.bounds, self.real(word)
        place, name = bounds.place(real), bounds.name(real)[:200]
        fills = role == "fill" or (role == "into" and os.path.isdir(real))  # noqa: PTH112  (Path's raises on a long name)
        reach = Reach(real, "read" if reads else "fill" if fills else "change")
        if place is Place.HIDDEN:
            self.note(Risk.OUTSIDE, f"reaches for Interlock's own state in {name}, which stays closed")
        elif place is not Place.PROJECT:
            public = place is Place.SYSTEM or word.text in _PUBLIC
            if reads and public and (role == "read" or real.is_file()):
                self.scene.judgement.certain = False
            else:
                verb = "reads" if role == "read" else "uses" if reads else "changes"
                self.note(Risk.OUTSIDE, f"{verb} {name}, outside the project", reach)
        elif not reads:
            spelt = Path(os.path.normpath(self.cwd / word.text))  # Replacing a trusted link changes it too.
            if bounds.grants_trust(real) or bounds.grants_trust(spelt):
                self.note(Risk.TRUST, f"changes {name}, which other programs later run or trust", reach)
            else:
                self.note(Risk.WRITE, "changes files in the project")
