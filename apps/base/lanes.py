"""Doing an event loop's quick work in batches.

A thread and a loop that take turns call by call fight over the interpreter, and each evicts the other's code from the
processor's cache. Here a thread does all that is waiting, and only then does the loop get the results.
"""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from typing import Any

PATIENCE = 0.01  # Seconds after which finished work is handed over, and slow work is overtaken by another thread.

Outcome = tuple[Any, BaseException | None]
Job = tuple[asyncio.Future[Outcome], Context, Callable[[], Any]]
Shift = tuple[ThreadPoolExecutor, object]  # One thread's spell of work, and the pool that it is from.


class Crew:
    """The threads that all lanes share. `tidy` is called in one after a batch."""

    def __init__(self, usual: int, spare: int, tidy: Callable[[], None]) -> None:
        self.usual, self.most, self.tidy = usual, usual + spare, tidy
        # One pool would pass the work round all of its threads, each with a connection and a cache of its own.
        self.regulars, self.spares = ThreadPoolExecutor(usual, "database"), ThreadPoolExecutor(spare, "spare")


class Lane:
    def __init__(self, crew: Crew) -> None:
        self.loop, self._crew = asyncio.get_running_loop(), crew
        self._waiting: deque[Job] = deque()
        self._finished: deque[tuple[asyncio.Future[Outcome], Outcome]] = deque()
        self._began: dict[Shift, float] = {}  # For each shift, when it took up its present work.
        self._due = self._watched = False

    def add(self, work: Callable[[], Any]) -> asyncio.Future[Outcome]:
        future = self.loop.create_future()
        self._waiting.append((future, copy_context(), work))
        if not self._due:
            self._due = True
            self.loop.call_soon(self._tend)  # After the other calls that are ready have added theirs.
        return future

    def _tend(self, ended: Shift | None = None) -> None:
        self._due = False
        if ended:
            del self._began[ended]
        crew = self._crew
        for _ in range(min(len(self._waiting), crew.usual - self._moving(), crew.most - len(self._began))):
            regulars = sum(pool is crew.regulars for pool, _ in self._began)
            self._start(crew.regulars if regulars < crew.usual else crew.spares)
        while self._finished:
            future, outcome = self._finished.popleft()
            if not future.cancelled():
                future.set_result(outcome)
        if self._began and not self._watched:
            self._watched = True
            self.loop.call_later(PATIENCE, self._watch)

    def _start(self, pool: ThreadPoolExecutor) -> None:
        self._began[shift := (pool, object())] = time.monotonic()
        try:
            pool.submit(self._drain, shift)
        except RuntimeError as error:  # Python is exiting.
            del self._began[shift]
            self._finished += [(future, (None, error)) for future, _, _ in self._taken()]

    def _taken(self) -> Iterator[Job]:
        with suppress(IndexError):  # Another thread may take the last one at any moment.
            while True:
                yield self._waiting.popleft()

    def _watch(self) -> None:
        self._watched = False
        self._tend()

    def _moving(self) -> int:
        lately = time.monotonic() - PATIENCE
        return sum(began > lately for began in list(self._began.values()))

    def _drain(self, shift: Shift) -> None:
        try:
            for future, context, work in self._taken():
                try:
                    if not future.cancelled():
                        self._finished.append((future, (context.run(work), None)))
                except BaseException as error:
                    self._finished.append((future, (None, error)))
                self._began[shift] = time.monotonic()
                if self._moving() > self._crew.usual:  # What was slow is over, and was overtaken.
                    break
            self._crew.tidy()
        finally:
            self.loop.call_soon_threadsafe(self._tend, shift)
