"""Waiting for a row to change, without holding a thread or a connection. The key is a run's or a step's id."""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction

from apps.base.threads import in_thread
from apps.runs import doorbell

if TYPE_CHECKING:
    import redis

Heartbeat = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)

CHANNEL = "interlock.wakeups"
LONGEST_PAUSE = 10.0  # A wake-up can be lost, so a waiter looks for itself at least this often.

_waiters: dict[str, set[tuple[asyncio.AbstractEventLoop, asyncio.Event]]] = {}
_lock = threading.Lock()


def notify(key: object) -> None:
    def announce() -> None:
        _wake(str(key))
        if settings.REDIS_URL:
            doorbell.send_soon(lambda: _redis().publish(CHANNEL, str(key)))

    transaction.on_commit(announce)


async def until[T](
    key: object, look: Callable[[], tuple[bool, T]], seconds: float | None, heartbeat: Heartbeat | None = None
) -> T:
    """Call `look` in a thread after each change, until it says done or the time is up. Returns what it last saw."""
    if settings.REDIS_URL:
        _start_listener()
    ends = time.monotonic() + (float("inf") if seconds is None else seconds)
    waiter = asyncio.get_running_loop(), asyncio.Event()
    with _lock:
        _waiters.setdefault(str(key), set()).add(waiter)
    try:
        pause = 0.5
        while True:
            waiter[1].clear()
            done, seen = await in_thread(look)
            if done or (left := ends - time.monotonic()) <= 0:
                return seen
            if heartbeat and pause > 0.5:
                await heartbeat()
            with suppress(TimeoutError):
                await asyncio.wait_for(waiter[1].wait(), min(pause, left))
            pause = min(pause * 2, LONGEST_PAUSE)
    finally:
        with _lock:
            _waiters[str(key)].remove(waiter)
            if not _waiters[str(key)]:
                del _waiters[str(key)]


def redis_answers() -> bool:
    from redis import RedisError

    try:
        return bool(_redis().ping())
    except RedisError:
        return False


def _wake(key: str) -> None:
    with _lock:
        for loop, event in _waiters.get(key, ()):
            loop.call_soon_threadsafe(event.set)


@cache
def _redis() -> redis.Redis:
    import redis

    return redis.Redis.from_url(
        settings.REDIS_URL, socket_timeout=5, socket_connect_timeout=2, health_check_interval=10
    )


@cache
def _start_listener() -> None:
    threading.Thread(target=_listen_forever, name="wakeups", daemon=True).start()


def _listen_forever() -> None:
    while True:
        try:
            with _redis().pubsub(ignore_subscribe_messages=True) as channel:
                channel.subscribe(CHANNEL)
                while True:
                    if message := channel.get_message(timeout=4):
                        _wake(message["data"].decode())
        except Exception as error:
            log.warning("Lost Redis's wake-ups; waiting calls look for themselves meanwhile: %s", error)
            time.sleep(1)
