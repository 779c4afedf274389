"""Keeping a command from changing what grants trust.

What exists is mounted read-only. What doesn't exist, and has no placeholder, is looked for while the command runs and
afterwards, and renamed to something that no program obeys.
"""

import os
import re
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from apps.workbench.host import placeholders
from apps.workbench.host.bounds import TRUSTED, TRUSTED_IN_GIT, Bounds
from apps.workbench.host.sandbox import Access, Mount

MOST_FOLDERS = 2000  # Searched for nested repositories, shallowest first.
MOST_MOUNTS = 500  # Bubblewrap takes 9,000 arguments, and each mount makes the next one slower.
_BULK = {"node_modules", ".venv", "venv", "__pycache__", ".tox", ".mypy_cache", ".next", "target"}
_BY_TOP = {top: [name for name in TRUSTED if name.split("/")[0] == top] for top, *_ in (n.split("/") for n in TRUSTED)}
# All that `git init` and `git clone` write.
_FRESH_CONFIG = re.compile(
    r'(\s*+(\[(core|user|(remote|branch) "[\w./-]+")\]|(repositoryformatversion|filemode|bare|logallrefupdates'
    r"|ignorecase|symlinks|name|email|url|fetch|remote|merge) = [^\n\\]*+)\n)*+"
)


def protected(bounds: Bounds, most_folders: int = MOST_FOLDERS, unsearched: set[Path] | None = None) -> list[Path]:
    """What now exists in the project and grants trust. The folders that it doesn't get to go in `unsearched`."""
    found = [*bounds.trusted_by_reference]
    queue = deque([bounds.root])
    while queue and (most_folders := most_folders - 1) >= 0:
        with suppress(OSError), os.scandir(folder := queue.popleft()) as entries:
            for entry in entries:
                if entry.name == ".git" and entry.is_dir(follow_symlinks=False):
                    found += _in_git(folder / ".git")
                elif names := _BY_TOP.get(entry.name.lower()):
                    found += [folder / entry.name] if entry.is_symlink() else _spelt(folder / entry.name, names)
                elif bounds.code.folders and bounds.code.holds(folder / entry.name, link=entry.is_symlink()):
                    found.append(folder / entry.name)
                elif entry.name not in _BULK and entry.is_dir(follow_symlinks=False):
                    queue += [] if folder / entry.name in bounds.hidden else [folder / entry.name]
    if unsearched is not None:
        unsearched.update(queue)
    return list(filter(os.path.lexists, found))


class Guard:
    def __init__(self, bounds: Bounds, lifted: Iterable[Path] = ()) -> None:
        self.bounds, self.lifted = bounds, tuple(lifted)
        self.set_aside: list[str] = []
        self._started = time.time() - 0.05  # The file system's clock is coarse.
        self._unsearched: set[Path] = set()
        self._before = {path: _identity(path) for path in self._trusted(MOST_FOLDERS, self._unsearched)}

    def mounts(self) -> Iterator[Mount]:
        # A mount point can't be renamed or removed, so mounting the way to a path keeps it from being swapped.
        paths = [path for path in self._before if path.resolve() == path]
        if len(paths) > MOST_MOUNTS:  # Then the folders that hold code are read-only as a whole.
            code, root = self.bounds.code, self.bounds.root
            paths = list({path.parent if code.holds(path) and path.parent != root else path for path in paths})
        for path in paths:
            pinned = [p for p in path.parents if self.bounds.root in p.parents]
            if path not in self.bounds.trusted_by_reference:
                pinned = [p for p in pinned if {".git", ".github"} & set(p.relative_to(self.bounds.root).parts)]
            yield from (Mount(p, Access.WRITE) for p in pinned if not any(map(p.is_relative_to, paths)))
        yield from (Mount(path, Access.READ) for path in paths)

    def sweep(self, folders: int = MOST_FOLDERS) -> None:
        known = set(self._before.values())
        for path in list(self._trusted(folders)):
            with suppress(OSError):
                if _identity(path) in known or placeholders.is_one(path):
                    continue
                if not (self._came_into_view(path) or self._is_fresh_from_git(path)):
                    self.set_aside.append(self.bounds.name(path))
                    path.parent.chmod(path.parent.stat().st_mode | 0o700)
                    path.rename(path.with_name(f"{path.name}.untrusted-{uuid4().hex[:6]}"))
        for path, (_, _, link) in self._before.items():
            if link and not os.path.lexists(path) and path.parent.resolve() == path.parent:
                with suppress(OSError):
                    path.symlink_to(link)

    def _trusted(self, most_folders: int, unsearched: set[Path] | None = None) -> Iterator[Path]:
        for path in protected(self.bounds, most_folders, unsearched):
            if not any(path.is_relative_to(other) or other.is_relative_to(path) for other in self.lifted):
                yield path

    def _came_into_view(self, path: Path) -> bool:
        """It was there all along, in a folder that the first search didn't get to."""
        if self.bounds.code.holds(path) and self._unsearched.isdisjoint(path.parents):
            return False  # Its folder was moved here.
        nested = path.relative_to(self.bounds.root).parts[0].lower() not in _BY_TOP
        owners = [path, *([path.parent] if path.parent.name in _BY_TOP else [])]
        old = all(owner.lstat().st_ctime < self._started for owner in owners)
        return nested and old and path not in self.bounds.trusted_by_reference

    def _is_fresh_from_git(self, path: Path) -> bool:
        if path.is_symlink():
            return False
        if path.is_dir():
            return path.parts[-2:] == (".git", "hooks") and all(hook.suffix == ".sample" for hook in path.iterdir())
        text = path.read_text(errors="replace") if path.is_file() and path.stat().st_size < 10_000 else "?"
        if path.name == ".git":
            return (path.parent / text.removeprefix("gitdir: ").strip()).resolve().parent == (
                self.bounds.root / ".git" / "worktrees"
            )
        if path.name == "commondir":
            return path.parts[-4:-2] == (".git", "worktrees") and text == "../..\n"
        return path.parts[-2:] == (".git", "config") and bool(_FRESH_CONFIG.fullmatch(text))


def _spelt(top: Path, names: list[str]) -> list[Path]:
    return [top.joinpath(*name.split("/")[1:]) for name in names]


def _in_git(folder: Path) -> list[Path]:
    folders = [folder, *folder.glob("worktrees/*")]
    for parent, children, files in os.walk(folder / "modules"):
        if "HEAD" in files:
            folders.append(Path(parent))
            children[:] = [child for child in children if child == "modules"]
    return [each / name for each in folders for name in TRUSTED_IN_GIT]


def _identity(path: Path) -> tuple[int, str, str]:
    """It survives a move of the folder that the path is in, and a person's editor replacing the file."""
    try:
        return path.parent.stat().st_ino, path.name, str(path.readlink()) if path.is_symlink() else ""
    except OSError:
        return 0, path.name, ""
