"""The other tools, pages and commands, on a small input and a large one."""

import statistics
import time

from benchmarks.counting_api import CountingApi
from benchmarks.speed import bench, load
from tests.support.machine import data_folder
from tests.support.slack import MockSlack

HEADING = ("Work", "Small", "Large")
SPECS = {"link-example.yaml": ("user", "repository"), "stripe.yaml": ("customer", "invoice")}
TIMES = 11
# For each tool, a field that a good result fills.
ANSWERS = {
    **dict.fromkeys(("write", "edit"), "path"),
    **dict.fromkeys(("ls", "read_project_memory"), "entries"),
    **dict.fromkeys(("write_project_memory", "structured_data_save", "secret_save"), "saved"),
    "read": "content",
    "slack_notify": "sent",
    "sioma_record_outcome": "recorded",
    "checkpoint": "checkpointId",
    "activate_skill": "instructions",
    "structured_data_get": "data",
    "request_guidance": "step_id",
    "list_sub_agents": "agents",
    "spawn_sub_run": "result",
    "sioma_focus": "systemText",
    "sioma_list_entities": "entities",
    "sioma_explore_entity": "fields",
    "sioma_resolve_path": "hops",
}
CHECKS = {
    **{tool: bench.has(field) for tool, field in ANSWERS.items()},
    **dict.fromkeys(("sioma_board", "sioma_provide", "sioma_inspect"), bench.says("status", "awaiting-approval")),
    "sioma_abort": bench.says("status", "aborted"),
    "bash": bench.says("exitCode", 0),
}


def timed(work, small, large):
    bench.row(work, f"{small:,.1f} ms", f"{large:,.1f} ms")


def catalog():
    """A spec of six operations, and Stripe's."""
    figures = {}
    for spec, (start, end) in SPECS.items():
        with bench.interlock() as install:
            seen = {
                "`import_spec`": load.median_ms(lambda s=spec: install.run("import_spec", data_folder("specs") / s), 1)
            }
            install.serve()
            focused = (load.call(install.mcp, "sioma_focus", intent=f"show {start} {n}") for n in range(21))
            records = [result["structuredContent"]["recordId"] for result in focused]
            for tool, arguments in {
                "sioma_record_outcome": lambda n, records=records: {"recordId": records[n], "correct": True},
                "sioma_focus": lambda n, start=start: {"intent": f"update the {start} named number {n}"},
                "sioma_list_entities": lambda n: {},
                "sioma_explore_entity": lambda n, start=start: {"entityId": start},
                "sioma_resolve_path": lambda n, start=start, end=end: {"from": start, "to": end},
            }.items():
                seen[f"`{tool}`"] = load.latency(install.mcp, tool, arguments, CHECKS[tool], times=21)
        for work, milliseconds in seen.items():
            figures.setdefault(work, []).append(milliseconds)
    for work, pair in figures.items():
        timed(f"{work} (6 operations, Stripe's spec)", *pair)


def tools():
    """A text of 100 characters and one of 500,000, in a project of 10 files and one of 5,000."""
    figures = {}
    for size, files in ((100, 10), (500_000, 5000)):
        text = ("a line of plain text\n" * size)[:size]
        with bench.interlock() as install, CountingApi() as api, MockSlack() as slack:
            for n in range(files):
                folder = install.folder / "project" / str(n // 20)
                folder.mkdir(exist_ok=True)
                (folder / f"{n}.txt").write_text(f"file {n}\n")
            slack.connect(install)
            install.serve()
            rides = []
            ride = rides.__getitem__
            calls = {
                "write": lambda n, text=text: {"path": "a.txt", "content": f"<0>\n{text}{n}"},
                "edit": lambda n: {"path": "a.txt", "edits": [{"oldText": f"<{n}>", "newText": f"<{n + 1}>"}]},
                "read": lambda n: {"path": "a.txt"},
                "ls": lambda n: {"path": "."},
                "bash": lambda n: {"command": f"cp -v a.txt {n}.copy"},
                "activate_skill": lambda n: {"name": "review-changes"},
                "slack_notify": lambda n, text=text: {"text": f"{n} {text[:2000]}"},
                "list_sub_agents": lambda n: {},
                "spawn_sub_run": lambda n, text=text: {
                    "agent_name": "child",
                    "entrypoint": "main",
                    "input": text[:100_000],
                    "wait": True,
                },
                "secret_save": lambda n, text=text: {"alias": "own", "value": f"{n}-{text[:10_000].replace('a', 'b')}"},
                "checkpoint": lambda n: {"reason": f"milestone {n}"},
                "write_project_memory": lambda n, text=text: {"title": f"note {n}", "text": text[:15_000]},
                "read_project_memory": lambda n: {"query": "plain"},
                "structured_data_save": lambda n, text=text: {"namespace": "n", "key": str(n), "data": text},
                "structured_data_get": bench.missing_key,
                "request_guidance": lambda n, text=text: {"question": f"{n}?", "context": text[:40_000], "wait": False},
                "sioma_board": lambda n, text=text: {"flow": "createOrder", "inputs": {"body": {"ref": f"{n}{text}"}}},
                "sioma_provide": lambda n, text=text, ride=ride: {"rideId": ride(n), "slot": "body.ref", "value": text},
                "sioma_inspect": lambda n, ride=ride: {"rideId": ride(n)},
                "sioma_abort": lambda n, ride=ride: {"rideId": ride(n)},
            }
            for tool, arguments in calls.items():
                if tool == "sioma_board":  # Last, since rails take the file tools away.
                    api.import_into(install)
                    time.sleep(1)
                    boarded = (
                        load.call(install.mcp, tool, flow="createOrder", idempotencyKey=str(n)) for n in range(TIMES)
                    )
                    rides += [result["structuredContent"]["rideId"] for result in boarded]
                figures.setdefault(tool, []).append(
                    load.latency(install.mcp, tool, arguments, CHECKS[tool], times=TIMES)
                )
    for tool, pair in figures.items():
        timed(f"`{tool}`", *pair)


def pages():
    """Six operations and 1,000 steps, and Stripe's spec and 100,000."""
    figures = {}
    for spec, steps in zip(SPECS, (1000, 100_000), strict=True):
        with bench.interlock() as install:
            token = install.run("create_token", "--user", "admin", "--role", "admin").stdout.strip()
            install.environment["INTERLOCK_METRICS_TOKEN"] = token
            install.run("import_spec", data_folder("specs") / spec)
            bench.inside(install, "add_history", steps)
            routes = bench.inside(install, "find_pages", token)
            times = bench.inside(install, "time_pages", list(routes.values()), token, 5)
        for route, path in routes.items():
            figures.setdefault(route, []).append(times[path][0])
    both = {route: pair for route, pair in figures.items() if len(pair) == 2}
    timed(f"The median of {len(both)} pages", *map(statistics.median, zip(*both.values(), strict=True)))
    for route in sorted(both, key=lambda route: -both[route][1])[:8]:
        timed(f"`/{route}`", *both[route])


ALL = [catalog, tools, pages]
