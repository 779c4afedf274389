"""Running Django code from the event loop. No request signals fire on /mcp, so connections are managed here."""

import asyncio
import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from django.conf import settings
from django.db import connection

from apps.base.lanes import Crew, Lane


def release_connection() -> None:
    """Give this thread's connection back to the pool. Call it before blocking for long, and when done."""
    if connection.vendor != "sqlite" and not connection.in_atomic_block:
        connection.close()


# On SQLite the work is all CPU, and a second thread only fights over the interpreter. PostgreSQL adds waiting.
_quick = Crew(usual=1 if settings.EMBEDDED else 4, spare=3, tidy=release_connection)
_slow = ThreadPoolExecutor(64, thread_name_prefix="slow")
_here = threading.local()


async def in_thread[**P, T](work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For a few milliseconds of database or CPU work."""
    if not hasattr(_here, "lane") or _here.lane.loop is not asyncio.get_running_loop():
        _here.lane = Lane(_quick)

    def tidily() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            if connection.errors_occurred:  # It may be broken, and the rest of the batch would get it.
                release_connection()

    result: T
    result, error = await _here.lane.add(tidily)
    if error is not None:
        raise error
    return result


async def in_slow_thread[**P, T](work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """For work that may block on a process or the network, so that it can't hold up quick calls."""

    def tidily() -> T:
        try:
            return work(*args, **kwargs)
        finally:
            release_connection()

    return await asyncio.get_running_loop().run_in_executor(_slow, contextvars.copy_context().run, tidily)
