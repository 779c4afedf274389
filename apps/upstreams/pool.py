"""This process's open sessions. They live on an event loop of their own, since callers' loops come and go."""

import asyncio
import atexit
import contextvars
import logging
import threading
import time
from collections.abc import AsyncIterator, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import asynccontextmanager, suppress
from typing import Any

import uvloop

from apps.base.errors import Refused
from apps.base.threads import in_thread, release_connection
from apps.upstreams import listings
from apps.upstreams.launches import Launch
from apps.upstreams.models import Upstream
from apps.upstreams.sessions import Session

log = logging.getLogger(__name__)

IDLE_SECONDS = 1800
CLOSING_SECONDS = 6

_loop = uvloop.new_event_loop()
_sessions: dict[tuple[int, tuple[int, ...]], Session] = {}
_alive: set[asyncio.Task[None]] = set()  # Retired sessions too, until they have closed.


def on_loop[T](work: Coroutine[Any, Any, T]) -> asyncio.Future[T]:
    return asyncio.wrap_future(_submit(work))


@asynccontextmanager
async def session_for(launch: Launch, *, probing: bool = False) -> AsyncIterator[Session]:
    """A server that just failed is refused at once, unless we are `probing` it."""
    key = launch.upstream.pk, launch.overrides
    while True:
        session = _sessions.get(key)
        if session and (session.launch is launch or session.launch == launch):
            reused = not session.is_spent and not (probing and session.problem)
        else:
            reused = False
        if session is None or not reused:
            if session:
                session.retire()
            session = _sessions[key] = _open(launch, session.failures if session else 0)
        was_open = reused and bool(session.digests or session.listed_at) and not session.problem
        session.users += 1
        try:
            try:
                await session.ready(relist=probing)
            except Refused:
                if not was_open:
                    raise
                continue
            yield session
            return
        finally:
            session.users -= 1
            session.used_at = time.monotonic()
            if session.retired:
                session.retire()


def probe(upstreams: Iterable[Upstream]) -> None:
    """Ask each server for its tools, all at once, and wait until what came of it is recorded."""
    upstreams = list(upstreams)
    probes = [probe_soon(upstream) for upstream in upstreams if upstream.enabled]
    release_connection()
    for pending in probes:
        pending.result()
    for upstream in upstreams:
        upstream.refresh_from_db()


def probe_soon(upstream: Upstream) -> Future[None]:
    async def ask() -> None:
        try:
            launch = await in_thread(Launch.of, upstream)
        except Refused as refusal:
            await in_thread(listings.record_problem, upstream, str(refusal))
            return
        with suppress(Refused):
            async with session_for(launch, probing=True):
                pass

    return _submit(ask())


def _submit[T](work: Coroutine[Any, Any, T]) -> Future[T]:
    # In an empty context: a session outlives the call that opened it, and must not keep its run or its connection.
    return contextvars.Context().run(asyncio.run_coroutine_threadsafe, work, _loop)


def _open(launch: Launch, failures: int) -> Session:
    session = Session(launch, failures)
    _alive.add(session.task)
    session.task.add_done_callback(_alive.discard)
    return session


async def _tidy_forever() -> None:
    """Close the sessions of servers that were stopped, changed or deleted, by whichever process."""
    while True:
        await asyncio.sleep(1)
        if not (sessions := dict(_sessions)):
            continue
        rows = Upstream.objects.filter(pk__in={pk for pk, _ in sessions}).values_list("pk", "generation")
        try:
            generations: dict[int, int] = await in_thread(dict, rows)
        except Exception:
            log.debug("Could not look for stopped servers", exc_info=True)
            continue
        for key, session in sessions.items():
            idle = not session.users and time.monotonic() - session.used_at > IDLE_SECONDS
            if (idle or generations.get(key[0]) != session.launch.generation) and _sessions.get(key) is session:
                _sessions.pop(key).retire()


def close_all() -> None:
    async def close() -> None:
        while _sessions:
            _sessions.popitem()[1].abort()
        if _alive:
            await asyncio.wait(_alive, timeout=CLOSING_SECONDS)

    _submit(close()).result()


threading.Thread(target=_loop.run_forever, name="upstreams", daemon=True).start()
_tidying = _submit(_tidy_forever())
atexit.register(close_all)
# A server's faults are in its status. The SDK would also print them, with tracebacks, over the console.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)
