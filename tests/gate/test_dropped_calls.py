"""A client gives up on a call, most likely because the database is slow, and then repeats it."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from uuid import uuid4

import pytest
from django.db import transaction
from django.utils.timezone import now

from apps.gate import admission, callers
from apps.runs import services as runs
from apps.runs.grants import Grants
from apps.runs.leases import Lease, locked
from apps.runs.models import Run, Step
from tests.support.clients import run
from tests.support.machine import eventually
from tests.support.slack import MockSlack


@pytest.fixture(params=[{}, {"mode": "legacy"}], ids=["modern", "legacy"])
def agent(world, request):
    world.manifest("helper")
    agent = world.agent("helper")
    agent.options = request.param
    agent.call("list_sub_agents")
    return agent


@contextmanager
def stalled(world):
    with locked(Run.objects.get(workspace=world.workspace)):
        yield
        time.sleep(0.3)  # For the server to see that the client has gone.


def give_up(agent, tool, **arguments):
    with pytest.raises(TimeoutError):
        run(asyncio.wait_for(agent.acall(tool, **arguments), 2))


def test_a_save_that_was_held_up_is_made_once(world, agent):
    entry = {"namespace": "n", "key": "k", "data": 1}
    with stalled(world):
        give_up(agent, "structured_data_save", **entry)
    assert [agent.call("structured_data_save", **entry)["version"] for _ in range(2)] == [1, 2]


def test_a_message_whose_result_was_held_up_is_sent_once(world, agent):
    with MockSlack() as slack, ThreadPoolExecutor() as threads:
        slack.connect(world)
        answer, arrived, may_answer = slack.answer, threading.Event(), threading.Event()
        slack.answer = lambda got: (arrived.set(), may_answer.wait(30), answer(got))[-1]
        calling = threads.submit(give_up, agent, "slack_notify", text="Refunded.")
        eventually(arrived.is_set)
        with stalled(world):
            may_answer.set()
            calling.result()
        eventually(lambda: not Run.objects.filter(workspace=world.workspace, steps__status="running"))
        agent.call("slack_notify", text="Refunded.")
        assert len(slack.messages) == 1


def test_a_message_whose_caller_left_as_it_was_admitted_is_sent_once_and_asks_nobody(world, agent, monkeypatch):
    begin = admission._begin
    monkeypatch.setattr(admission, "_begin", lambda ticket, held: (ticket.abandoned.wait(30), begin(ticket, held))[-1])
    with MockSlack() as slack:
        slack.connect(world)
        give_up(agent, "slack_notify", text="Refunded.")
        eventually(lambda: Step.objects.filter(run__workspace=world.workspace, name="slack_notify", status="completed"))
        agent.call("slack_notify", text="Refunded.")
        assert len(slack.messages) == 1


def test_a_process_keeps_its_token_while_its_lease_may_yet_be_renewed(world):
    """Refused the result of a call that was made, it would make the call again."""

    @transaction.atomic
    def identify(overdue):
        lease = {"lease": uuid4(), "lease_ends_at": now() - overdue}
        started = runs.start("command", grants=Grants(), status="running", workspace=world.workspace, **lease)
        try:
            return callers._leased(callers.run_token(Lease(started, started.lease)))
        finally:
            transaction.set_rollback(True)  # No sweeper ever sees it.

    assert identify(timedelta(0)).lease
    with pytest.raises(callers.Unauthorized):
        identify(timedelta(hours=1))


def test_reads_are_journalled_once_whether_they_come_alone_or_together(world, agent):
    def read(n):
        return agent.call("structured_data_get", namespace="n", key=str(n))

    read(0)
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(read, range(1, 25)))
    steps = Step.objects.filter(run__workspace=world.workspace, name="structured_data_get")
    assert sorted(int(step.input["key"]) for step in steps) == list(range(25))
