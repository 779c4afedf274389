"""Where a path lies, as far as one project is concerned."""

import errno
import os
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import islice
from pathlib import Path
from stat import S_ISLNK, S_ISREG

from apps.base.errors import Refused
from apps.workbench.host.programs import Code
from apps.workbench.host.sandbox import SYSTEM

# Other programs run or obey what is in these, outside any sandbox. They count at any depth.
TRUSTED = (
    *(".git", ".gitconfig", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml", "lefthook.yml"),
    *(".soba", ".agents", ".interlock", ".claude", ".codex", ".cursor", ".gemini", ".windsurf", ".roo"),
    *(".mcp.json", "mcp.json", "mcp_config.json", "claude_desktop_config.json", "opencode.json"),
    *(".vscode", ".devcontainer", ".envrc", ".github/workflows", ".github/skills", ".gitlab-ci.yml"),
)
# Git must be able to write the rest of its folder in order to commit.
TRUSTED_IN_GIT = ("hooks", "config", "config.worktree", "commondir", "info/attributes")
MOST_TRUSTED_ENTRIES = 2000  # How many are checked for being links to somewhere else in the project.

_TRUSTED = re.compile(rf"(?:^|/)(?:{'|'.join(map(re.escape, TRUSTED))})(?:/|$)", re.IGNORECASE)
_NAMED_BY_GIT = re.compile(r'^(?:\[.*\])?\s*(hookspath|path)\s*=\s*"?([^"\n#;]+)', re.IGNORECASE | re.MULTILINE)


class Place(Enum):
    PROJECT = auto()
    SYSTEM = auto()  # Programs and toolchains, which may be read.
    OUTSIDE = auto()
    HIDDEN = auto()  # Interlock's own state, which nothing opens up.


@dataclass(frozen=True)
class Bounds:
    root: Path
    hidden: tuple[Path, ...] = ()
    toolchains: tuple[Path, ...] = ()
    find_code: Callable[[], Code] = Code

    @cached_property
    def code(self) -> Code:
        """It takes queries, which a plain read does without."""
        return self.find_code()

    def place(self, real: Path) -> Place:
        inside = real.is_relative_to(self.root)
        if any(real.is_relative_to(h) and not (inside and self.root.is_relative_to(h)) for h in self.hidden):
            return Place.HIDDEN
        if inside:
            return Place.PROJECT
        return Place.SYSTEM if any(map(real.is_relative_to, (*SYSTEM, *self.toolchains))) else Place.OUTSIDE

    def grants_trust(self, real: Path) -> bool:
        if not real.is_relative_to(self.root):
            return False
        named = _TRUSTED.search(str(real.relative_to(self.root)))
        return bool(named) or self.code.holds(real) or any(map(real.is_relative_to, self.trusted_by_reference))

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)

    @cached_property
    def trusted_by_reference(self) -> list[Path]:
        """What git's configuration and the host's programs name, and what trusted paths link to."""
        named = [*self._named_by_git(), *self.code.named]
        tops = [self.root / name for name in TRUSTED if name != ".git"]
        tops += [self.root / ".git" / name for name in TRUSTED_IN_GIT] + named
        entries = islice((entry for top in tops for entry in _tree(top)), MOST_TRUSTED_ENTRIES)
        links = [entry for entry in (self.root / ".git", *entries) if S_ISLNK(mode_of(entry))]
        return [path for path in map(Path.resolve, named + links) if self.root in path.parents]

    @cached_property
    def git_config(self) -> str:
        path = self.root / ".git" / "config"
        return path.read_text(errors="replace") if S_ISREG(mode_of(path.resolve())) else ""

    def _named_by_git(self) -> Iterator[Path]:
        for key, value in _NAMED_BY_GIT.findall(self.git_config):
            yield self.root / (".git" if key.lower() == "path" else "") / value.strip()


def mode_of(path: Path) -> int:
    """0 if nothing is there. Path.is_file and its kin also say no where a command has closed the folder to them."""
    try:
        return path.lstat().st_mode
    except PermissionError:
        raise Refused(f"The server may not look at {path}. A person must restore its folder's permissions.") from None
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return 0
        raise


def _tree(top: Path) -> Iterator[Path]:
    if os.path.lexists(top):
        yield top
        for folder, folders, files in os.walk(top):
            yield from (Path(folder, name) for name in folders + files)
