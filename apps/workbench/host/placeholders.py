"""Empty folders that stand where hooks, skills and MCP settings would go, so that they can be mounted read-only."""

import fcntl
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

FOLDERS = (".soba", ".agents", ".git/hooks")


@contextmanager
def kept(root: Path, lock: Path, *, make: bool) -> Iterator[None]:
    """Removing a folder undoes its mount in every sandbox, so the last command to end clears up for all of them."""
    paths = [root / name for name in FOLDERS if (root / name).resolve() == root / name]
    lock.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_SH)
        for path in paths if make else []:
            with suppress(OSError):
                path.mkdir(stat.S_ISVTX | 0o777)  # The sticky bit tells it from a person's folder, even after a crash.
        try:
            yield
        finally:
            with suppress(BlockingIOError):
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                for path in paths:
                    with suppress(OSError):
                        if path.resolve() == path and is_one(path):
                            path.rmdir()


def is_one(path: Path) -> bool:
    mode = path.lstat().st_mode
    return stat.S_ISDIR(mode) and bool(mode & stat.S_ISVTX) and not any(path.iterdir())
