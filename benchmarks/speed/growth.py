"""The usual size beside ten times it. Each function prints its rows of the table."""

import asyncio
import resource
import time
from dataclasses import replace

import psycopg
import uvloop

from benchmarks.speed import bench, load
from tests.support.machine import free_port

HEADING = ("Work", "Usual size", "Ten times it", "Ratio")


def compare(work, usual, larger, unit="ms"):
    bench.row(work, f"{usual:,.1f} {unit}", f"{larger:,.1f} {unit}", f"{larger / usual:.2f}")


def operations():
    """The larger catalog is GitHub's spec as ten sources. Copies tie in every ranking, which is the hard case."""
    with bench.interlock() as install:
        install.serve()
        figures = []
        for numbers in (range(1), range(1, 10)):
            for n in numbers:
                install.run("import_spec", bench.github(), "--name", f"github{n}")
            time.sleep(1)
            figures.append(
                load.latency(install.mcp, "sioma_focus", lambda n: {"intent": bench.intent(n)}, bench.focused, 300)
            )
            bench.check_most_were_served()
    compare("`sioma_focus`: GitHub's operations, once and ten times", *figures)


def history():
    figures = []
    for steps in (100_000, 1_000_000):
        with bench.interlock() as install:
            token = install.run("create_token", "--user", "admin", "--role", "admin").stdout.strip()
            run, item = bench.inside(install, "add_history", steps)
            pages = {
                "Inbox": "/admin/inbox/item/",
                "An inbox item": f"/admin/inbox/item/{item}/change/",
                "Runs": "/admin/runs/run/",
                "A run": f"/admin/runs/run/{run}/change/",
                "Insights": "/admin/insights/",
                "REST `inbox/`": "/api/v1/inbox/?status=pending",
                "REST `runs/`": "/api/v1/runs/",
                "REST `insights/`": "/api/v1/insights/",
            }
            figures.append(bench.inside(install, "time_pages", list(pages.values()), token))
    for name, (usual, few), (larger, many) in zip(pages, *(each.values() for each in figures), strict=True):
        compare(f"{name}: 100,000 and 1,000,000 steps ({few} and {many} queries)", usual, larger)


def entries():
    query = "structured_data_query"
    calls = {
        "Get": ("structured_data_get", "data", lambda n: {"key": str(n * 97)}),
        "Save": ("structured_data_save", "saved", lambda n: {"key": str(n * 97 + 1), "data": n}),
        "A page of keys": (query, "entries", lambda n: {}),
        "A filter on metadata": (query, "entries", lambda n: {"metadata_filter": {"status": "open"}}),
        "Ordering by a field": (query, "entries", lambda n: {"order_by": "-data.total"}),
    }
    figures = {name: [] for name in calls}
    for count in (10_000, 100_000):
        with bench.interlock() as install:
            bench.inside(install, "add_entries", count)
            install.serve()
            for name, (tool, field, arguments) in calls.items():
                figures[name].append(
                    load.latency(
                        install.mcp, tool, lambda n, a=arguments: {"namespace": "n", **a(n)}, bench.has(field), times=21
                    )
                )
    for name, pair in figures.items():
        compare(f"{name}: 10,000 and 100,000 entries", *pair)


def blocked():
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)

    async def measure(install, server):
        figures, asking = [], []
        for count in (100, 1000):
            for n in range(len(asking), count):
                connection = await load.Connection.to(install.mcp)
                asking.append(asyncio.create_task(connection.call("request_guidance", {"question": f"{n}?"})))
            await asyncio.sleep(20)
            assert not any(call.done() for call in asking)
            other = await asyncio.to_thread(
                load.latency,
                install.mcp,
                "structured_data_get",
                bench.missing_key,
                bench.says("found", False),
                times=500,
            )
            with psycopg.connect(install.postgres.url) as database:
                [sessions] = database.execute(
                    "SELECT count(*) - 1 FROM pg_stat_activity WHERE client_port > 0"
                ).fetchone()
            figures.append((bench.status(server, "Threads"), sessions, other))
        for call in asking:
            call.cancel()
        return figures

    with bench.interlock(production=True) as install:
        figures = uvloop.run(measure(install, install.serve()))
    for name, unit, pair in zip(
        ("Threads", "Database connections", "Another call"), ("", "", "ms"), zip(*figures, strict=True), strict=True
    ):
        compare(f"{name}: 100 and 1,000 calls blocked on guidance", *pair, unit)


def waiting():
    figures = []
    with bench.interlock() as install:
        server = install.serve()
        for count in (1000, 9000):
            bench.inside(install, "add_waiting_runs", count)
            before = bench.cpu_seconds(server)
            time.sleep(10)
            figures.append((bench.cpu_seconds(server) - before) * 10)
    compare("An idle server: 1,000 and 10,000 waiting runs", *figures, "% of a core")


def processes():
    with bench.interlock(production=True) as install:
        port = free_port()
        install.serve()
        install.serve(port=port)
        both = [install.mcp, replace(install.mcp, url=f"http://127.0.0.1:{port}/mcp")]
        one, two = (
            load.rate(
                targets,
                "structured_data_get",
                bench.missing_key,
                bench.says("found", False),
                connections=32,
            )
            for targets in (both[:1], both)
        )
    compare("`structured_data_get` on PostgreSQL: one process and two", one, two, "calls/s")


ALL = [operations, history, entries, blocked, waiting, processes]
