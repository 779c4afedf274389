"""Appending finished steps from the event loop. Steps that arrive during one commit share the next."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from weakref import WeakKeyDictionary

from django.db import transaction
from django.db.models import Model

from apps.base import sql
from apps.base.threads import in_thread

LARGEST_GROUP = 200

Waiting = list[tuple[list[Model], asyncio.Future[None]]]

_waiting: WeakKeyDictionary[asyncio.AbstractEventLoop, Waiting] = WeakKeyDictionary()
_preparing: WeakKeyDictionary[asyncio.AbstractEventLoop, int] = WeakKeyDictionary()
_writers: set[asyncio.Task[None]] = set()


async def prepare[T](work: Callable[[], T], rows_of: Callable[[T], list[Model]]) -> T:
    """Do the work in a thread, and commit whatever rows come of it."""
    loop = asyncio.get_running_loop()

    def alone_if_possible() -> tuple[T, list[Model]]:
        rows = rows_of(done := work())
        if rows and _preparing[loop] == 1 and loop not in _waiting:  # Nobody to share with, so spare a second trip.
            _insert(rows)
            return done, []
        return done, rows

    _preparing[loop] = _preparing.get(loop, 0) + 1
    try:
        done, rows = await in_thread(alone_if_possible)
    finally:
        _preparing[loop] -= 1
    if rows:
        await _append(rows)
    return done


async def _append(rows: list[Model]) -> None:
    """Returns once the step, and any rows that go with it, are committed."""
    loop = asyncio.get_running_loop()
    if loop not in _waiting:
        _waiting[loop] = []
        writer = loop.create_task(_write(_waiting[loop]))
        _writers.add(writer)
        writer.add_done_callback(_writers.discard)
    committed = loop.create_future()
    _waiting[loop].append((rows, committed))
    await committed


async def _write(waiting: Waiting) -> None:
    try:
        while group := waiting[:LARGEST_GROUP]:
            del waiting[:LARGEST_GROUP]
            failure = None
            try:
                await in_thread(_insert, [row for rows, _ in group for row in rows])
            except Exception as error:
                failure = error
            for _, committed in group:
                if not committed.cancelled():
                    committed.set_exception(failure) if failure else committed.set_result(None)
    finally:
        del _waiting[asyncio.get_running_loop()]


def _insert(rows: list[Model]) -> None:
    models = {type(row) for row in rows}
    with transaction.atomic() if len(models) > 1 else nullcontext():
        for model in models:
            sql.insert([row for row in rows if type(row) is model])
