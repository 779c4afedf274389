"""Files inside a project. A path is resolved and checked once, and then opened without following any link."""

import errno
import fcntl
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from apps.base.errors import NotFound, Refused
from apps.workbench.host.bounds import Bounds, Place

LARGEST_FILE = 50_000_000


def locate(bounds: Bounds, path: str) -> Path:
    if "\0" in path:
        raise Refused("A path can't hold NUL.")
    with _explained(path):
        real = (bounds.root / os.path.expanduser(path)).resolve()  # noqa: PTH111  (Path's raises on a bad ~user)
    place = bounds.place(real)
    if place is Place.HIDDEN:
        raise Refused(f"{path!r} is part of Interlock's own state, which no tool opens.")
    if place is not Place.PROJECT:
        raise Refused(f"{path!r} leads to {real}, outside the project. Give a path inside it.")
    return real


def read(bounds: Bounds, real: Path) -> bytes:
    with _explained(bounds.name(real)), _parent(bounds, real) as folder:
        return _content(folder, real.name)[0]


def entries(bounds: Bounds, real: Path) -> list[tuple[str, os.stat_result]]:
    with _explained(bounds.name(real)), _folder(bounds, real) as folder, os.scandir(folder) as listing:
        found = []
        for entry in listing:
            with suppress(FileNotFoundError):
                found.append((entry.name, entry.stat(follow_symlinks=False)))
        return sorted(found)


def rewrite(bounds: Bounds, real: Path, change: Callable[[bytes | None], bytes], *, create: bool) -> bytes:
    """Atomically replace the file with `change(its content)`, keeping its mode and owner."""
    with _explained(bounds.name(real)), _parent(bounds, real, create=create) as folder:
        fcntl.flock(folder, fcntl.LOCK_EX)  # Or one of two simultaneous edits would be lost.
        before = status = None
        with suppress(*[FileNotFoundError] * create):
            before, status = _content(folder, real.name)
        after, draft = change(before), f".interlock-{uuid4().hex}"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600 if status else 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(after)
                file.flush()
                if status:
                    with suppress(PermissionError):
                        os.fchown(descriptor, status.st_uid, status.st_gid)
                    os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
                os.fsync(descriptor)
            os.rename(draft, real.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise
        return after


def remove(bounds: Bounds, path: Path) -> None:
    """Remove a file or a link, and the folders that this leaves empty."""
    with _explained(bounds.name(path)), _parent(bounds, path) as folder:
        os.unlink(path.name, dir_fd=folder)
    with suppress(OSError):
        while (path := path.parent) != bounds.root:
            with _parent(bounds, path) as folder:
                os.rmdir(path.name, dir_fd=folder)


def _content(folder: int, name: str) -> tuple[bytes, os.stat_result]:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "It is a folder" if stat.S_ISDIR(status.st_mode) else "It isn't a plain file")
        if status.st_size > LARGEST_FILE:
            raise OSError(errno.EFBIG, f"It is larger than {LARGEST_FILE:,} bytes, so work on it with bash")
        with os.fdopen(descriptor, "rb", closefd=False) as file:
            return file.read(LARGEST_FILE), status
    finally:
        os.close(descriptor)


@contextmanager
def _parent(bounds: Bounds, real: Path, *, create: bool = False) -> Iterator[int]:
    if real == bounds.root:
        raise OSError(errno.EISDIR, "It is a folder")
    with _folder(bounds, real.parent, create=create) as folder:
        yield folder


@contextmanager
def _folder(bounds: Bounds, real: Path, *, create: bool = False) -> Iterator[int]:
    flags = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
    folder = os.open(bounds.root, flags)
    try:
        for name in real.relative_to(bounds.root).parts:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            outer, folder = folder, os.open(name, flags, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError:
        raise NotFound(f"There is no {name!r} in the project.") from None
    except OSError as error:
        raise Refused(f"Can't use {name[:300]!r}. {error.strerror}.") from None
