"""A lean MCP load generator. It checks every reply, and costs far less than any server that it measures."""

import asyncio
import itertools
import json
import statistics
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import urlsplit

import httptools
import uvloop

MODERN, LEGACY = "2026-07-28", "2025-11-25"
ENVELOPE = {
    "io.modelcontextprotocol/protocolVersion": MODERN,
    "io.modelcontextprotocol/clientInfo": {"name": "bench", "version": "1"},
    "io.modelcontextprotocol/clientCapabilities": {},
}


@dataclass
class Target:
    url: str
    token: str = ""
    revision: str = MODERN
    session_header: str = ""  # Where each connection is to send a session id of its own.
    ids: itertools.count = field(default_factory=itertools.count)
    numbers: itertools.count = field(default_factory=itertools.count)  # Goes on from one round to the next.

    def request(self, tool, arguments, session):
        params = {"name": tool, "arguments": arguments, **({"_meta": ENVELOPE} if self.revision == MODERN else {})}
        body = json.dumps({"jsonrpc": "2.0", "id": next(self.ids), "method": "tools/call", "params": params}).encode()
        url = urlsplit(self.url)
        head = (
            f"POST {url.path} HTTP/1.1\r\nHost: {url.netloc}\r\nAuthorization: Bearer {self.token or 'none'}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {self.revision}\r\nMcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
            f"Content-Length: {len(body)}\r\n"
        )
        if self.session_header:
            head += f"{self.session_header}: {session}\r\n"
        return f"{head}\r\n".encode() + body


class Connection(asyncio.Protocol):
    @classmethod
    async def to(cls, target):
        url = urlsplit(target.url)
        transport, self = await asyncio.get_running_loop().create_connection(cls, url.hostname, url.port)
        self.target, self.transport, self.parser = target, transport, httptools.HttpResponseParser(self)
        self.session = uuid.uuid4().hex
        return self

    async def call(self, tool, arguments):
        self.body, self.done = b"", asyncio.get_running_loop().create_future()
        self.transport.write(self.target.request(tool, arguments, self.session))
        await self.done
        reply = json.loads(
            self.body if self.body.startswith(b"{") else self.body.rpartition(b"\ndata:")[2].split(b"\n")[0]
        )
        assert "result" in reply and not reply["result"].get("isError"), reply
        return reply["result"]

    def data_received(self, data):
        self.parser.feed_data(data)

    def on_body(self, chunk):
        self.body += chunk

    def on_message_complete(self):
        self.done.set_result(None)

    def connection_lost(self, error):
        if hasattr(self, "done") and not self.done.done():
            self.done.set_exception(ConnectionError("the server closed the connection"))


def call(target, tool, **arguments):
    async def once():
        return await (await Connection.to(target)).call(tool, arguments)

    return uvloop.run(once())


def rate(targets, tool, arguments, check, seconds=4, connections=16):
    """Calls a second, after a second of warming up. `arguments(n)` and `check(result, n)` get the call's number."""
    targets = targets if isinstance(targets, list) else [targets]
    numbers = targets[0].numbers

    async def drive(connection, until):
        done = 0
        while time.perf_counter() < until:
            n = next(numbers)
            result = await connection.call(tool, arguments(n))
            assert check(result, n), result
            done += 1
        return done

    async def measure():
        pool = [await Connection.to(targets[n % len(targets)]) for n in range(connections)]
        for length in (1, seconds):
            started = time.perf_counter()
            done = sum(await asyncio.gather(*(drive(each, started + length) for each in pool)))
        return done / (time.perf_counter() - started)

    return uvloop.run(measure())


def latency(target, tool, arguments, check, times=50):
    """The median milliseconds of one call at a time."""

    async def measure():
        connection, samples = await Connection.to(target), []
        for n in range(times):
            started = time.perf_counter()
            result = await connection.call(tool, arguments(n))
            samples.append(time.perf_counter() - started)
            assert check(result, n), result
        return statistics.median(samples) * 1000

    return uvloop.run(measure())


def median_ms(work, times=20):
    samples = []
    for _ in range(times):
        started = time.perf_counter()
        work()
        samples.append(time.perf_counter() - started)
    return statistics.median(samples) * 1000
