"""The endpoint as the protocol's own Node tools see it."""

import json
import shutil
import subprocess
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import pytest
import uvicorn
from filelock import FileLock

from apps.gateway import endpoint
from tests.support import machine

PACKAGES = ["@modelcontextprotocol/conformance@0.1.16", "@modelcontextprotocol/sdk@1.32.3"]
# The suite's other scenarios need its own sample tools, resources or prompts, or pass on any error at all.
SCENARIOS = ["server-initialize", "ping", "tools-list", "dns-rebinding-protection"]


@pytest.fixture(scope="session")
def node_folder(request):
    folder = request.config.cache.mkdir("npm")
    with FileLock(folder / "lock"):
        if not (installed := folder / "-".join(name.rpartition("@")[2] for name in PACKAGES)).exists():
            install = [machine.program("npm"), "install", "--prefix", folder, "--ignore-scripts", "--no-audit"]
            if subprocess.run([*install, "--no-package-lock", *PACKAGES], capture_output=True).returncode:
                machine.missing("The protocol's Node tools", f"npm install --prefix {folder} {' '.join(PACKAGES)}")
            installed.touch()
    return folder


@pytest.fixture
def with_token(world):
    """The endpoint behind a wrapper that adds an agent's token, since the suite can't send a header."""
    world.manifest("helper")
    inner, header = endpoint.beside(None), (b"authorization", f"Bearer {world.agent('helper').token}".encode())

    async def application(scope, receive, send):
        await inner({**scope, "headers": [*scope.get("headers", []), header]}, receive, send)

    port = machine.free_port()
    http = uvicorn.Server(uvicorn.Config(application, port=port, log_config=None, timeout_graceful_shutdown=1))
    thread = threading.Thread(target=http.run, daemon=True)
    thread.start()
    machine.eventually(lambda: http.started)
    yield f"http://127.0.0.1:{port}"
    http.should_exit = True
    thread.join()


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_a_conformance_scenario_passes_with_a_token_and_fails_without(node_folder, server, with_token, scenario):
    def conform(url):
        command = [node_folder / "node_modules/.bin/conformance", "server", "--url", f"{url}/mcp"]
        return subprocess.run([*command, "--scenario", scenario], capture_output=True, text=True, timeout=120)

    passed = conform(with_token)
    assert (passed.returncode, "0 failed, 0 warnings" in passed.stdout) == (0, True), passed.stdout + passed.stderr
    assert conform(server).returncode != 0


def test_the_typescript_client_connects_by_oauth_and_calls_tools(world, node_folder):
    world.manifest("helper")
    script = shutil.copy(Path(__file__).with_name("client.mjs"), node_folder)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["node", script, f"{world.url}/mcp"], **pipes) as node:
        form, host = {"agent": f"{world.workspace.pk}/helper"}, {"host": urlsplit(world.url).netloc}
        reply = world.web().post(node.stdout.readline().strip(), form, headers=host)
        code = dict(parse_qsl(urlsplit(reply["Location"]).query))["code"]
        seen = json.loads(node.communicate(code + "\n", timeout=120)[0])

    assert set(seen["tools"]) == world.agent("helper").tools()
    assert seen["saved"]["structuredContent"]["version"] == 1
    assert (seen["refused"]["isError"], "key" in seen["refused"]["content"][0]["text"]) == (True, True)
    assert (seen["asked"]["structuredContent"]["status"], seen["beats"] > 0) == ("expired", True)
