"""Snapshots of a working tree, in a git store of our own. The project's history, index and settings play no part."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from stat import S_IFLNK, S_IFMT, S_IFREG, S_ISREG

from filelock import FileLock

from apps.base.errors import Refused
from apps.workbench.host import files, process
from apps.workbench.host.bounds import Bounds, Place, mode_of

MOST_FILES = 200_000
MOST_BYTES = 2_000_000_000
GIT_SECONDS = 600


@dataclass(frozen=True)
class Store:
    folder: Path
    bounds: Bounds

    @contextmanager
    def opened(self) -> Iterator[Store]:
        self.folder.mkdir(parents=True, exist_ok=True, mode=0o700)
        with FileLock(self.folder / "lock"):
            (self.folder / "index.lock").unlink(missing_ok=True)  # Left by a crash, since we hold the only real lock.
            if not (self.folder / "refs").exists():
                self._git("init", "--quiet", "--template=")
                (self.folder / "info").mkdir(exist_ok=True)
                # Bytes are kept as they are, whatever the project's .gitattributes say.
                (self.folder / "info" / "attributes").write_text("* -text -eol -filter -ident -working-tree-encoding\n")
            yield self

    def take(self, covering: str | None = None) -> str:
        """Store every file that git doesn't ignore, and those of the snapshot `covering`. Returns the tree's id."""
        wanted = {
            *self._unignored(),
            *(self._names("ls-tree", "-r", "-z", "--name-only", covering) if covering else []),
        }
        sizes = {name: size for name in wanted if (size := self._size(name)) is not None}
        if len(sizes) > MOST_FILES or sum(sizes.values()) > MOST_BYTES:
            raise Refused(f"A snapshot holds up to {MOST_FILES:,} files and {MOST_BYTES:,} bytes. Ignore more in git.")
        self._git(
            "update-index", "--force-remove", "-z", "--stdin", names=set(self._names("ls-files", "-z")) - set(sizes)
        )
        self._git("update-index", "--add", "--remove", "--replace", "-z", "--stdin", names=sizes)
        return self._git("write-tree").decode().strip()

    def diff(self, old: str, new: str) -> str:
        return self._git("diff-tree", "-p", "-M", "--no-ext-diff", "--no-textconv", old, new).decode(errors="replace")

    def restore(self, present: str, target: str) -> None:
        """Make the files as in `target`. `present` is a snapshot that was just taken, covering it."""
        listing = ("diff-tree", "-r", "-z", "--name-only", present, target)
        extra, changed = self._names(*listing, "--diff-filter=D"), self._names(*listing, "--diff-filter=d")
        saved = set(extra)
        for name in changed:
            self._check_nothing_unsaved_at(name, saved)
        self._git("read-tree", target, index="restoring")
        checkout = ("checkout-index", "--force", "-z", "--stdin")
        # What was ignored back then is missing from the snapshot without being new, so it stays.
        self._git(*checkout, names=[name for name in changed if Path(name).name == ".gitignore"], index="restoring")
        for name in saved.intersection(self._unignored()):
            files.remove(self.bounds, self.bounds.root / name)
        self._git(*checkout, names=changed, index="restoring")

    def _check_nothing_unsaved_at(self, name: str, saved: set[str]) -> None:
        path = self.bounds.root / name
        inside = list(path.rglob("*")) if path.is_dir() and not path.is_symlink() else []
        for other in (*inside, *(parent for parent in path.parents if self.bounds.root in parent.parents)):
            if (other.is_symlink() or other.is_file()) and self.bounds.name(other) not in saved:
                raise Refused(
                    f"{self.bounds.name(other)} is in the way of {name} and is in no snapshot. Move it first."
                )
            if other.is_symlink() and other not in inside:
                return

    def _unignored(self, prefix: str = "") -> Iterator[str]:
        tree = self.bounds.root / prefix
        exclude, index = tree / ".git" / "info" / "exclude", tree / ".git" / "index"
        options = ["-z", "--exclude-standard", *([f"--exclude-from={exclude}"] if exclude.is_file() else [])]
        for name in self._names("ls-files", "--others", *options, index="empty", tree=tree):
            yield from self._unignored(prefix + name) if name.endswith("/") else [prefix + name]  # A nested repository.
        # Files that are tracked though ignored.
        if S_ISREG(mode_of(index.resolve())) and not any(index.parent.glob("sharedindex.*")):
            tracked = self._names("ls-files", "--cached", "--ignored", *options, index=str(index), tree=tree)
            yield from (prefix + name for name in tracked)

    def _size(self, name: str) -> int | None:
        path = self.bounds.root / name
        reachable = path.parent.resolve() == path.parent and self.bounds.place(path) is Place.PROJECT
        return path.lstat().st_size if reachable and S_IFMT(mode_of(path)) in (S_IFLNK, S_IFREG) else None

    def _names(self, *arguments: str, index: str = "index", tree: Path | None = None) -> list[str]:
        return [os.fsdecode(name) for name in self._git(*arguments, index=index, tree=tree).split(b"\0") if name]

    def _git(self, *arguments: str, names: Iterable[str] = (), index: str = "index", tree: Path | None = None) -> bytes:
        tree = tree or self.bounds.root
        environment = process.clean_environment(
            GIT_DIR=str(self.folder),
            GIT_WORK_TREE=str(tree),
            GIT_INDEX_FILE=str(self.folder / index),
            GIT_CONFIG_NOSYSTEM="1",
        )
        try:
            done = subprocess.run(
                [
                    shutil.which("git") or "git",
                    "-c",
                    "core.fsync=loose-object",
                    "-c",
                    "core.fsyncMethod=batch",
                    *arguments,
                ],
                cwd=tree,
                env=environment,
                input=b"".join(os.fsencode(name) + b"\0" for name in names),
                capture_output=True,
                timeout=GIT_SECONDS,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise Refused(f"Checkpoints need git, which could not be run: {error}") from None
        if done.returncode:
            raise Refused(f"The checkpoint store failed: {done.stderr.decode(errors='replace').strip()[-500:]}")
        return done.stdout
