"""What the speed benchmarks share: throwaway installations, the peers, and the table."""

import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from benchmarks.speed import load
from tests.support.install import installed
from tests.support.machine import ROOT, data_folder, free_port, listening

PEERS = Path(__file__).with_name("peers")
TASKS = ("list", "get", "create", "update", "delete", "search for", "show me", "add", "remove", "find")
THINGS = ("open issues", "a pull request review", "release assets", "team members", "a webhook", "workflow runs")
PLACES = ("in the repository", "of the organization", "for the user", "on the branch", "in the project")


statuses = Counter()  # Of every focus since they were last checked.


def intent(n):
    """Every one is different, so nothing can be answered from a cache."""
    return f"{TASKS[n % 10]} {THINGS[n // 10 % 6]} {PLACES[n // 60 % 5]} acme-{n}"


def focused(result, n):
    answer = result["structuredContent"]
    statuses[answer["status"]] += 1
    return answer["recordId"] and bool(answer["operations"]) == (answer["status"] == "serve")


def has(field):
    """A check that the result has something in this field."""
    return lambda result, n: result["structuredContent"].get(field) not in (None, False, "", [])


def says(field, value):
    return lambda result, n: result["structuredContent"].get(field) == value


def check_most_were_served():
    assert statuses["serve"] > statuses.total() / 2, statuses
    statuses.clear()


def missing_key(n):
    return {"namespace": "n", "key": str(n)}


def github():
    return data_folder("specs/github.json")


@contextmanager
def interlock(production=False):
    """An installation with default settings and a secret to redact, and an agent that may use every tool."""
    with tempfile.TemporaryDirectory() as folder, installed(Path(folder), production) as install:
        del install.environment["INTERLOCK_LEASE_SECONDS"]
        install.run("set_secret", "crm", stdin="a secret that every reply is checked for")
        (install.folder / "project").mkdir()
        install.run("add_project", "project", "--name", "project")
        manifest = {"agent_name": "bench", "version": "1.0.0", "project": "project", "tools": ["*"]}
        manifest |= {"secrets": {"own": "read_write"}, "allowed_sub_agents": ["child"]}
        child = {"agent_name": "child", "version": "1.0.0", "entrypoints": {"main": {"command": ["echo", "done"]}}}
        for each in (manifest, child):
            (install.folder / "manifest.json").write_text(json.dumps(each))
            install.run("apply", "manifest.json")
        install.mcp = load.Target(f"{install.url}/mcp", install.agent("--agent", "bench").token)
        yield install


def inside(install, function, *arguments):
    """Call a function of benchmarks.speed.inside in one of the installation's own processes."""
    code = f"import json; from benchmarks.speed import inside; print(json.dumps(inside.{function}(*{arguments!r})))"
    return json.loads(install.run("shell", "--no-imports", "-v", 0, "-c", code, PYTHONPATH=str(ROOT)).stdout)


def peer_python(requirements="requirements.txt"):
    """The peers' own environment. ContextForge has a second one, so that its packages can't slow the others."""
    folder = ROOT / f".venv-peers-{Path(requirements).stem}-{sys.implementation.cache_tag}"
    uv = Path(sys.executable).with_name("uv")
    if not folder.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", folder, "--requirement", PEERS / requirements]
    subprocess.run([*install, "--compile-bytecode"], check=True)
    return folder / "bin" / "python"


@contextmanager
def serving(command, port, **options):
    process = subprocess.Popen(list(map(str, command)), **options)
    try:
        await_port(process, port)
        yield process
    finally:
        process.kill()
        process.wait()


@contextmanager
def fastmcp(python, *arguments):
    port = free_port()
    with serving([python, PEERS / "fastmcp_server.py", port, *arguments], port):
        yield load.Target(f"http://127.0.0.1:{port}/mcp")


@contextmanager
def upstream(install):
    """Yields the address of an MCP server with an echo tool. The installation's mcp.json calls it `up`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    (install.folder / "mcp.json").write_text(json.dumps({"mcpServers": {"up": {"url": url}}}))
    with serving([peer_python(), PEERS / "upstream.py", port], port):
        yield url


def await_port(process, port):
    while not listening(port):
        assert process.poll() is None, "the server stopped"
        time.sleep(0.005)


def status(process, field):
    """A figure from Linux's account of the process, such as VmHWM (peak KiB) or Threads."""
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))


def cpu_seconds(process):
    return sum(map(int, Path(f"/proc/{process.pid}/stat").read_text().split()[13:15])) / 100


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")
