"""The parts of the benchmarks that run inside an installation: see bench.inside."""

import re
import time
from datetime import timedelta
from functools import partial

import uvloop
from django.db import connection, transaction
from django.test import Client
from django.urls import resolve
from django.utils import timezone

from apps.base import sql
from apps.base.jsons import JsonObject
from apps.datastore import encoding
from apps.datastore.models import Entry, Version
from apps.gate import gate
from apps.gate.callers import Caller
from apps.gate.declare import Arguments, Call, everyone, tool
from apps.grounding.models import FocusRecord
from apps.inbox import services as inbox
from apps.inbox.models import Item
from apps.insights import tallies
from apps.runs import journal, leases
from apps.runs import services as runs
from apps.runs.grants import Grants
from apps.runs.models import Run, Step
from apps.workspaces import openapi
from apps.workspaces.models import Application, Workspace
from apps.workspaces.services import ensure_user
from benchmarks.speed.load import median_ms
from tests.support.pages import crawl

UNLINKED = (
    "/admin/login/",
    "/healthz",
    "/metrics",
    "/schemas/manifest.json",
    "/api/v1/openapi.json",
    "/.well-known/oauth-protected-resource",
    "/.well-known/oauth-authorization-server",
)


class Nothing(Arguments):
    n: int


@tool(visible=everyone)
def nothing(call: Call, arguments: Nothing) -> JsonObject:
    return {"n": arguments.n}


def steps_a_second(count):
    """One after another, each committed before the next: as an executor records them, and through the whole gate."""
    lease = runs.claim(runs.start("bench", grants=Grants(), workspace=Workspace.objects.get()).pk)

    def recorded(numbers):
        for n in numbers:
            with lease.fenced():
                journal.record(lease.run, "nothing", "completed", input={"n": n}, output={"n": n})

    async def gated(numbers):
        caller = Caller(lease.run, lease)
        for n in numbers:
            assert await gate.call(caller, "nothing", {"n": n}, key=str(n)) == {"n": n}

    rates = []
    with leases.renewing(lease.run):
        for work in (recorded, lambda numbers: uvloop.run(gated(numbers))):
            work(range(-100, 0))
            started = time.perf_counter()
            work(range(count))
            rates.append(count / (time.perf_counter() - started))
    assert lease.run.steps.count() == 2 * (count + 100)
    return rates


def add_history(steps):
    """Ended runs of ten steps each, over the last month. Each has a focus and an approval, of which 1% are pending."""
    workspace, (user, _) = Workspace.objects.get(), ensure_user("admin")
    for start in range(0, steps // 10, 100):
        made, items, records = [], [], []
        for n in range(start, start + 100):
            at = timezone.now() - timedelta(days=29) * (1 - n * 10 / steps)
            shared = {"workspace": workspace, "created_at": at}
            status = "failed" if n % 20 == 0 else "completed"
            run = Run(kind="command", status=status, agent_name=f"agent-{n % 8}", finished_at=at, **shared)
            run.root_id = run.pk
            made.append(run)
            decision = {"status": "approved", "decided_by": user, "decided_at": at} if n % 100 else {}
            items.append(Item(run=run, kind="approval", topic="call", title=f"Call {n}", **decision, **shared))
            records.append(FocusRecord(run=run, intent=f"intent {n}", status="serve", tokens_full=9000, **shared))
        done = {"status": "completed", "input": {"key": "k"}, "output": {"found": True}, "finished_at": timezone.now()}
        with transaction.atomic():
            for rows in (made, items, records, [Step(run=run, name="get", **done) for run in made for _ in range(10)]):
                sql.insert(rows)
    tallies.catch_up(workspace.pk)
    return str(made[-1].pk), str(items[-1].pk)


def _browser(token):
    client = Client(headers={"host": "127.0.0.1", "authorization": f"Bearer {token}"})
    client.force_login(ensure_user("admin")[0], backend="django.contrib.auth.backends.ModelBackend")
    return client


def find_pages(token):
    """By route, an address for each page that the admin links to, for each GET of REST's, and for the others."""
    client, workspace = _browser(token), Workspace.objects.get()
    run = runs.start("command", grants=Grants(), status="waiting", workspace=workspace)
    with leases.locked(run):
        inbox.open_item(run, "question", "question", "Proceed?", step=journal.record(run, "ask", "waiting"))
    paths = [*crawl(client, lambda path, query: resolve(path).route), *UNLINKED]
    for path, methods in openapi.document()["paths"].items():
        listing, parameter, rest = re.fullmatch(r"([^{]*)({\w+})?(.*)", path).groups()
        if "get" in methods and not parameter:
            paths.append(path)
        elif "get" in methods:
            paths += [f"{listing}{row[parameter[1:-1]]}{rest}" for row in client.get(listing).json()["results"][:1]]
    return {resolve(path.partition("?")[0]).route: path for path in paths}


def time_pages(paths, token, times=11):
    """For each path, the median milliseconds and the number of queries."""
    client = _browser(token)

    def fetch(path):
        reply = client.get(path, follow=True)
        assert reply.status_code == 200 and "/login/" not in str(reply.redirect_chain), path
        reply.getvalue()

    figures = {}
    for path in paths:
        fetch(path)
        queries = []
        with connection.execute_wrapper(lambda run, *query, seen=queries: seen.append(1) or run(*query)):
            fetch(path)
        figures[path] = median_ms(partial(fetch, path), times), len(queries)
    return figures


def add_entries(count):
    application = Application.objects.get()
    owner = {"workspace_id": application.workspace_id, "application": application, "owner": f"{application.pk}:"}
    values = [({"total": n, "note": "x" * 100}, {"status": "open" if n % 100 == 0 else "paid"}) for n in range(count)]
    entries = Entry.objects.bulk_create(
        Entry(namespace="n", key=str(n), version=1, searchable=encoding.flatten(data=data, metadata=meta), **owner)
        for n, (data, meta) in enumerate(values)
    )
    Version.objects.bulk_create(
        Version(entry=entry, number=1, data=data, metadata=meta)
        for entry, (data, meta) in zip(entries, values, strict=True)
    )


@transaction.atomic
def add_waiting_runs(count):
    workspace = Workspace.objects.get()
    for n in range(count):
        run = runs.start("command", grants=Grants(), status="waiting", workspace=workspace)
        inbox.open_item(run, "approval", "call", f"Call {n}")
