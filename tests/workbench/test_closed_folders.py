"""A command can take the permissions off a folder. What is in it must not then count as absent."""

import subprocess
import sys

import pytest

from tests.support.machine import ROOT

# In a process of its own, which gives up being root, since root may look anywhere.
SCRIPT = """
import os, sys, tempfile
from pathlib import Path
from apps.base.errors import Refused
from apps.workbench.host.bounds import Bounds
from apps.workbench.host.guard import Guard
from apps.workbench.host.snapshots import Store

if os.geteuid() == 0:
    os.setuid(65534)
with tempfile.TemporaryDirectory() as folder:
    root = Path(folder).resolve()
    (root / ".git").mkdir()
    (root / ".git/config").write_text("[core]\\n\\thooksPath = hooks\\n")
    for mode in (0o700, 0):
        (root / ".git").chmod(mode)
        bounds = Bounds(root)
        try:
            print(bool(eval(sys.argv[1])))
        except Refused as refusal:
            print(refusal)
"""


@pytest.mark.parametrize(
    "question",
    [
        "bounds.grants_trust(root / 'hooks/pre-commit')",
        "list(Guard(bounds).mounts())",
        "Store(root, bounds)._size('.git/config')",
    ],
)
def test_a_closed_folder_is_a_refusal(question):
    said = subprocess.check_output([sys.executable, "-c", SCRIPT, question], cwd=ROOT, text=True)
    when_open, when_closed = said.splitlines()
    assert when_open == "True"
    assert "restore its folder's permissions" in when_closed
