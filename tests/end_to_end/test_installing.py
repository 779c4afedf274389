"""Installed into a clean environment outside the checkout, `interlock serve --demo` does the main job."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from tests.support.clients import Agent
from tests.support.install import installed
from tests.support.machine import ROOT, eventually, program

UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def wheel(folder):
    run(UV, "build", "--wheel", "--out-dir", folder / "dist", ROOT)
    return next((folder / "dist").glob("*.whl"))


def git_url(folder):
    """A repository of the checkout's files as they are now, committed or not."""
    git, copy = program("git"), folder / "repository"
    shutil.copytree(ROOT, copy, ignore=shutil.ignore_patterns(".*", "__pycache__", "tests", "benchmarks"))
    run(git, "init", cwd=copy)
    run(git, "add", ".", cwd=copy)
    run(git, "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=copy)
    return f"git+{copy.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_interlock_does_the_main_job(tmp_path, source):
    environment = tmp_path / "environment"
    run(UV, "venv", "--python", sys.executable, environment)
    run(UV, "pip", "install", "--python", environment, "--constraint", ROOT / "requirements.txt", source(tmp_path))

    with installed(tmp_path, program=[environment / "bin" / "interlock"]) as install:
        install.serve("--demo")
        login = httpx2.get(f"{install.url}/admin/login/").raise_for_status().text
        assets = re.findall(r'"(/static/[^"]+)"', login)
        assert any("interlock" in asset for asset in assets)
        assert all(httpx2.get(install.url + asset).is_success for asset in assets)

        agent = Agent(install.url, re.search(r"ila_[\w-]{40,}", install.log)[0])
        assert agent.call("sioma_focus", intent="refund an invoice")["status"] == "serve"
        people = install.rest("approver", "--workspace", "demo")
        [refund] = eventually(lambda: people.get("inbox/?status=pending").json()["results"])
        people.post(f"inbox/{refund['id']}/approve/").raise_for_status()
        eventually(lambda: people.get(f"runs/{refund['run']}/").json()["status"] == "completed")
