"""Interlock beside its peers. Each function prints its rows of the table."""

import json
import statistics
import subprocess
import time
from dataclasses import replace

import httpx2

from benchmarks.counting_api import CountingApi
from benchmarks.speed import bench, contextforge, load
from tests.support.machine import eventually

HEADING = ("Work", "Interlock", "Beside", "Ratio", "Target")
ROUNDS = 3


def rates(work, peer, ours, theirs, target):
    """The two take turns, and the medians are compared."""
    ours, theirs = map(statistics.median, zip(*[(ours(), theirs()) for _ in range(ROUNDS)], strict=True))
    bench.row(work, f"{ours:,.0f}/s", f"{peer}: {theirs:,.0f}/s", f"{ours / theirs:.2f}×", target)


def text(result):
    return result["content"][0]["text"]


def focus():
    with bench.interlock() as install, bench.fastmcp(bench.peer_python(), bench.github()) as peer:
        install.run("import_spec", bench.github())
        install.serve()

        rates(
            "`sioma_focus` on GitHub's spec",
            "FastMCP's search",
            lambda: load.rate(install.mcp, "sioma_focus", lambda n: {"intent": bench.intent(n)}, bench.focused),
            lambda: load.rate(
                peer, "search_tools", lambda n: {"query": bench.intent(n)}, lambda r, n: "###" in text(r)
            ),
            "8×",
        )
    bench.check_most_were_served()


def get():
    with bench.interlock() as install, bench.fastmcp(bench.peer_python()) as peer:
        install.serve()
        for n in range(100):
            load.call(install.mcp, "structured_data_save", namespace="n", key=str(n), data={"n": n})
        for revision in (load.MODERN, load.LEGACY):
            ours, theirs = replace(install.mcp, revision=revision), replace(peer, revision=revision)
            rates(
                f"`structured_data_get`, journalled ({revision})",
                "FastMCP's echo",
                lambda ours=ours: load.rate(
                    ours,
                    "structured_data_get",
                    lambda n: {"namespace": "n", "key": str(n % 100)},
                    lambda result, n: result["structuredContent"]["data"] == {"n": n % 100},
                ),
                lambda theirs=theirs: echo(theirs, "echo"),
                "1×",
            )


def echo(target, tool):
    return load.rate(target, tool, lambda n: {"text": str(n)}, lambda result, n: text(result) == str(n))


def upstream():
    with bench.interlock() as install, bench.upstream(install) as url, contextforge.gateway(url) as peer:
        install.run("import_mcp", "mcp.json")
        install.run("upstream", "trust", "up", "safe")
        install.serve()
        for revision in (load.MODERN, load.LEGACY):
            ours = replace(install.mcp, revision=revision)
            work = f"An upstream tool through the gate ({revision})"
            rates(
                work, "ContextForge", lambda ours=ours: echo(ours, "mcp_up_echo"), lambda: echo(peer, "up-echo"), "10×"
            )


def steps():
    python, count = bench.peer_python(), 3000
    with bench.interlock() as install:
        samples = []
        for n in range(ROUNDS):
            dbos = [python, bench.PEERS / "dbos_steps.py", install.folder / f"dbos-{n}.sqlite", str(count)]
            samples.append([*bench.inside(install, "steps_a_second", count), float(subprocess.check_output(dbos))])
    recorded, gated, theirs = map(statistics.median, zip(*samples, strict=True))
    for work, ours in (
        ("Durable no-op steps, fenced and redacted", recorded),
        ("The same, as calls through the gate", gated),
    ):
        bench.row(work, f"{ours:,.0f}/s", f"DBOS: {theirs:,.0f}/s", f"{ours / theirs:.2f}×", "2×")


def start():
    python, peaks = bench.peer_python(), []

    def theirs():
        with bench.fastmcp(python, bench.github()) as peer:
            assert "###" in text(load.call(peer, "search_tools", query="list issues"))

    def reimport():
        assert "changed (1)" in (said := install.run("import_spec", "changed.json", "--name", "github").stdout), said

    def restart():
        server = install.spawn("serve", "--port", install.port)
        bench.await_port(server, install.port)
        assert load.call(install.mcp, "sioma_focus", intent="list issues")["structuredContent"]["operations"]
        peaks.append(bench.status(server, "VmHWM") / 1024)
        server.kill()
        server.wait()

    with bench.interlock() as install:
        spec = json.loads(bench.github().read_bytes())
        spec["paths"]["/meta"]["get"]["summary"] += ", and more"
        (install.folder / "changed.json").write_text(json.dumps(spec))
        peer = load.median_ms(theirs, ROUNDS)
        imported = load.median_ms(lambda: install.run("import_spec", bench.github(), "--name", "github"), 1)
        again = load.median_ms(reimport, 1)
        restarted = load.median_ms(restart, ROUNDS)
    for work, ours, target in (
        (f"Restart to first focus, GitHub imported ({max(peaks):.0f} MiB at peak)", restarted, "0.5, under 400 MiB"),
        ("Importing and indexing GitHub's spec", imported, "3"),
        ("Importing it again after a small change", again, "1"),
    ):
        beside = f"FastMCP's start to first search: {peer / 1000:.2f} s"
        bench.row(work, f"{ours / 1000:.2f} s", beside, f"{ours / peer:.2f} of the time", f"at most {target}")


def approval():
    for production in (False, True):
        with bench.interlock(production) as install, CountingApi() as api, httpx2.Client() as direct:
            api.import_into(install)
            people = install.rest()
            install.serve()
            if production:
                install.spawn("worker")
                eventually(lambda: direct.get(f"{install.url}/readyz").is_success)

            def arrival(send, *arguments, **options):
                before, started = len(api.arrivals), time.perf_counter()
                send(*arguments, **options).raise_for_status()
                eventually(lambda: len(api.arrivals) > before)
                time.sleep(0.05)
                return (api.arrivals[-1][1] - started) * 1000

            ours, theirs = [], []
            for n in range(40):
                body = {"ref": str(n)}
                ride = load.call(install.mcp, "sioma_board", flow="createOrder", inputs={"body": body})
                ours.append(arrival(people.post, f"inbox/{ride['structuredContent']['approval']['id']}/approve/"))
                theirs.append(arrival(direct.post, f"{api.url}/orders", json=body))
        where = "production" if production else "embedded"
        overhead(
            f"Approval to the request's arrival ({where})",
            statistics.median(ours),
            "A direct request",
            statistics.median(theirs),
            50,
        )


def bash():
    with bench.interlock() as install:
        install.serve()
        ours = load.latency(
            install.mcp,
            "bash",
            lambda n: {"command": "true"},
            bench.says("exitCode", 0),
            200,
        )
    bare = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", "bash", "-c", "true"]
    theirs = load.median_ms(lambda: subprocess.run(bare, check=True), 200)
    overhead("`bash` running `true`, through MCP", ours, "bubblewrap alone", theirs, 15)


def overhead(work, ours, peer, theirs, most):
    bench.row(
        work, f"{ours:.1f} ms", f"{peer}: {theirs:.1f} ms", f"{ours - theirs:.1f} ms more", f"under {most} ms more"
    )


ALL = [focus, get, upstream, steps, start, approval, bash]
