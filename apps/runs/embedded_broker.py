"""Celery's broker when there is no Redis: Kombu's own in memory, but woken by a message instead of polling for one."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import memory

LONGEST_WAIT = 0.25  # Between messages, the consumer looks whether it should stop.

_arrived = threading.Event()


class _Channel(memory.Channel):
    def _put(self, queue: str, message: Any, **options: Any) -> None:
        super()._put(queue, message, **options)
        _arrived.set()


class Transport(memory.Transport):
    Channel = _Channel
    cycle: Any

    def drain_events(self, connection: Any, timeout: float | None = None, **options: Any) -> None:
        _arrived.clear()
        try:
            self.cycle.get(self._deliver)
        except Empty:
            if not _arrived.wait(LONGEST_WAIT):
                raise TimeoutError from None
