"""The environment, and the folder that holds an installation's state."""

import re
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import environ
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

env = environ.Env()

HOME = Path(env.str("INTERLOCK_HOME", "") or user_data_path("interlock")).expanduser().resolve()
HOME.mkdir(mode=0o700, parents=True, exist_ok=True)


def setting[T: (str, int, float)](name: str, default: T, wanted: str, fits: Callable[[T], object]) -> T:
    """A variable of its default's type. An empty one is unset, and one that doesn't fit stops the process."""
    if not (text := env.str(name, "").strip()):
        return default
    with suppress(ValueError):
        if fits(value := type(default)(text)):
            return value
    raise ImproperlyConfigured(f"{name} must be {wanted}.")


def count(name: str, default: int) -> int:
    return setting(name, default, "a whole number above 0", lambda number: number > 0)


def origin(name: str) -> str:
    wanted = "like https://HOST or http://HOST:PORT, with no path"
    return setting(name, "", wanted, re.compile(r"https?://[^/?#@\s]+/*").fullmatch).rstrip("/")


def signing_key() -> str:
    """The key for browser sessions and sign-in links. Losing it only signs people out."""
    path = HOME / "session.key"
    with FileLock(HOME / "keys.lock", mode=0o600):
        path.touch(mode=0o600)
        if not path.stat().st_size:
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text().strip()
