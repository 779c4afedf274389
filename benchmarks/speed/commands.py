"""Every command, start-up included, in a small installation and a large one."""

import json

from benchmarks.speed import bench, load
from benchmarks.speed.everything_else import timed
from tests.support.machine import data_folder, eventually
from tests.support.slack import MockSlack

HEADING = ("Command", "Small", "Large")

# A spec, the steps of history, and the intents in an answer key.
SIZES = (("link-example.yaml", 1000, 10), ("github.json", 100_000, 1000))


def commands():
    figures = {}
    for spec, steps, intents in SIZES:
        with bench.interlock() as install, MockSlack() as slack, bench.upstream(install):
            install.run("import_spec", data_folder("specs") / spec)
            bench.inside(install, "add_history", steps)
            key = {"cases": [{"intent": bench.intent(n), "needs": []} for n in range(intents)]}
            (install.folder / "key.json").write_text(json.dumps(key))

            def time(line, *, install=install, saying="", **options):
                def run():
                    assert saying in (said := install.run(*line.split(), **options).stdout), said

                figures.setdefault(line.split()[0], []).append(load.median_ms(run, 1))

            time("create_token --user admin --role admin")
            time("sign_in_link admin")
            time("set_workspace default --rails on")
            time("set_secret crm", stdin="another value")
            time(f"set_slack bot_token --channel ops --api-url {slack.url}/api/", stdin=slack.secrets["bot_token"])
            time(f"set_model --base-url {slack.url}/v1 --model small")
            time("apply manifest.json")
            time("add_project project --name project")
            time("classify ls")
            time("import_mcp mcp.json", saying="healthy, 1 tool")
            time("upstream status", saying="healthy, 1 tool")
            time("console --project project", stdin="/exit\n")
            time("evaluate key.json")
            time("import_answer_key key.json")
            time("migrate")
            time("rotate_key")
            time("backup all.zip --with-key")
            time("restore all.zip", INTERLOCK_HOME=str(install.folder / "restored"))
            time("prune --days 1")
            time("prepare_demo")
    for name, pair in figures.items():
        timed(f"`{name}`", *pair)


def starts():
    """The commands that go on: `serve` until it first answers, and `worker` until it says that it is running."""
    figures = {"serve": [], "worker": []}
    for spec, steps, _ in SIZES:
        with bench.interlock(production=True) as install:
            install.run("import_spec", data_folder("specs") / spec)
            bench.inside(install, "add_history", steps)

            def work(install=install):
                install.spawn("worker")
                eventually(lambda: "The worker is running." in install.log)

            figures["worker"].append(load.median_ms(work, 1))
            figures["serve"].append(load.median_ms(install.serve, 1))
    for name, pair in figures.items():
        timed(f"`{name}` on PostgreSQL", *pair)


ALL = [commands, starts]
