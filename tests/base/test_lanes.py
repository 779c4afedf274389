import asyncio
import threading
from contextvars import ContextVar

import pytest

from apps.base.lanes import Crew, Lane
from tests.support.clients import run

whose = ContextVar("whose")


@pytest.fixture
def crew():
    tidied = []
    crew = Crew(usual=1, spare=2, tidy=lambda: tidied.append(threading.current_thread()))
    crew.tidied = tidied
    return crew


def test_each_piece_of_work_has_its_own_outcome_and_its_callers_context(crew):
    async def ask(lane, n):
        whose.set(n)
        return await lane.add(lambda: 12 // whose.get())

    async def main():
        lane = Lane(crew)
        return await asyncio.gather(*(ask(lane, n) for n in (3, 0, 4)))

    first, (_, error), last = run(main())
    assert (first, type(error), last) == ((4, None), ZeroDivisionError, (3, None))
    assert crew.tidied


def test_blocked_work_holds_up_neither_what_came_before_it_nor_what_comes_after(crew):
    released = threading.Event()

    async def main():
        lane = Lane(crew)
        before, blocked, after = (lane.add(work) for work in (lambda: 1, lambda: released.wait(30), lambda: 2))
        assert [await before, await after, await lane.add(lambda: 3)] == [(1, None), (2, None), (3, None)]
        # Another loop shares the threads.
        assert await asyncio.to_thread(run, _once(crew)) == (4, None)
        assert not blocked.done()
        released.set()
        return await blocked

    assert run(main()) == (True, None)


def test_a_free_regular_thread_is_used_while_every_spare_is_blocked(crew):
    releases, started = [threading.Event() for _ in range(3)], threading.Semaphore(0)

    async def main():
        lane, blocked = Lane(crew), []
        for release in releases:
            blocked.append(lane.add(lambda release=release: started.release() or release.wait(30)))
            await asyncio.to_thread(started.acquire)
        releases[0].set()
        await blocked[0]
        await asyncio.sleep(0.05)
        assert await lane.add(lambda: [future.done() for future in blocked]) == ([True, False, False], None)
        for release in releases:
            release.set()
        await asyncio.gather(*blocked)

    run(main())


def test_work_that_is_cancelled_before_it_begins_is_not_done(crew):
    done = []

    async def main():
        lane = Lane(crew)
        lane.add(lambda: done.append("cancelled")).cancel()
        await lane.add(lambda: done.append("wanted"))

    run(main())
    assert done == ["wanted"]


def test_work_fails_once_python_starts_no_more_threads(crew):
    crew.regulars.shutdown()
    _, error = run(asyncio.wait_for(_once(crew), 30))
    assert isinstance(error, RuntimeError)


async def _once(crew):
    return await Lane(crew).add(lambda: 4)
