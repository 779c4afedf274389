"""The state of the shell, and the built-in commands that change it."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from apps.workbench.shell import environment
from apps.workbench.shell.findings import Risk, Unclear
from apps.workbench.shell.rule import Rule, parse
from apps.workbench.shell.use import Use
from apps.workbench.shell.words import UNKNOWN, Known, Word

_READ = Rule("read", Risk.READ, "reads its input", text="-d -n -N -p -t -u", only="-r -s -a")


@dataclass(frozen=True)
class Way:
    """One state that the shell could be in."""

    cwd: Path
    variables: dict[str, Word]
    earlier: tuple[tuple[str, Path], ...] = ()  # The folders that `cd -` and `popd` return to.
    ok: bool | None = None  # Whether the last command succeeded, if that is known.

    def setting(self, name: str, value: Word) -> Way:
        return replace(self, variables={**self.variables, name: value})


def either(words: set[Word]) -> Word:
    """A word that stands for any one of these."""
    if len(words) == 1:
        return next(iter(words))
    plain = all(re.fullmatch(r"[\w…][\w./…-]*", word.text) and "/." not in word.text for word in words)
    return Word("…", max([Known.ROUGHLY, *(word.known for word in words)])) if plain else UNKNOWN


def _cd(use: Use, way: Way) -> list[Way]:
    targets = [word for word in use.words[1:] if word.text not in ("-P", "-L", "--")] or [Word(str(Path.home()))]
    if use.name == "popd" or targets[0].text == "-":
        kind = "pushd" if use.name == "popd" else ""
        back = [index for index, (how, _) in enumerate(way.earlier) if how.startswith(kind)]
        if not back:
            raise Unclear("It goes back to a folder that it hasn't been in.")
        rest = way.earlier[: back[-1]] if kind else (*way.earlier[:-1], ("cd", way.cwd))
        return [replace(way, cwd=way.earlier[back[-1]][1], earlier=rest)]
    folder = use.within(targets[0]).cwd
    if Path(os.path.normpath(way.cwd / targets[0].text)) != folder:
        use.path(targets[0], "read")
        if ".." in use.scene.command:  # The shell's `..` undoes a link; the kernel's doesn't.
            raise Unclear("It changes folder through a link and back.")
    pushed = tuple(entry for entry in way.earlier if entry[0] == "pushd")
    there = replace(way, cwd=folder, earlier=(*pushed, (use.name, way.cwd)), ok=True)
    exists = os.path.isdir(folder) or folder in use.scene.made  # noqa: PTH112  (Path.is_dir raises on a long name)
    return [there] if exists else [there, replace(way, ok=False)]


def _read(use: Use, way: Way) -> list[Way]:
    names = parse(use, _READ, use.words[1:], stop=False).operands or [Word("REPLY")]
    line = use.stdin if use.stdin and use.stdin.known > Known.EXACTLY else UNKNOWN
    for name in names:
        if not name.text.isidentifier():
            use.note(Risk.UNCLEAR, "sets a variable that is only known when it runs")
        environment.judge(use, name.text, line, exported=False)
        way = way.setting(name.text, line)
    return [way]


def _set(use: Use, way: Way) -> list[Way]:
    options = r"[-+][aeuxvEfCo]+|pipefail|errexit|nounset|xtrace|-s|nullglob|globstar|extglob"
    if not all(re.fullmatch(options, word.text) for word in use.words[1:]):
        use.note(Risk.UNCLEAR, "changes how the shell reads the commands after it")
    use.scene.judgement.certain &= use.name == "set" and "a" not in "".join(
        w.text for w in use.words if w.text[:1] == "-"
    )
    return [way]


def _shift(use: Use, way: Way) -> list[Way]:
    return [replace(way, variables={n: v if n.isidentifier() else UNKNOWN for n, v in way.variables.items()})]


BUILTINS: dict[str, Callable[[Use, Way], list[Way]]] = {
    **{"cd": _cd, "pushd": _cd, "popd": _cd, "read": _read, "mapfile": _read, "readarray": _read},
    **{"set": _set, "shopt": _set, "shift": _shift},
}
