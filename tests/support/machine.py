"""What the tests need from the machine. Something missing is a skip that says how to get it; in CI, a failure."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]

HOW_TO_GET = {
    "bwrap": "apt-get install bubblewrap",
    "chromium": "apt-get install chromium",
    "git": "apt-get install git",
    "gitea": "micromamba create -p DIR -c conda-forge gitea, then put DIR/bin on PATH",
    "npm": "install Node.js 26",
    "redis-server": "apt-get install redis-server",
    "tmux": "apt-get install tmux",
}


def missing(what, how):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing. To get it: {how}")


def program(name):
    return shutil.which(name) or missing(name, HOW_TO_GET[name])


def data_folder(relative=""):
    """Real API specs and answer keys, which are not part of the project."""
    folder = Path(os.environ.get("INTERLOCK_TEST_DATA", ROOT.parent / "shared" / "data"))
    if not folder.is_dir():
        unmet = pytest.fail if "INTERLOCK_TEST_DATA" in os.environ else pytest.skip
        unmet(f"The folder of real API specs is not at {folder}. To get it: set INTERLOCK_TEST_DATA to it")
    return folder / relative


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(look, seconds=30):
    """Return `look()` as soon as it is true."""
    ends = time.monotonic() + seconds
    while not (seen := look()):
        assert time.monotonic() < ends, f"still {seen!r} after {seconds} seconds"
        time.sleep(0.03)
    return seen


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
