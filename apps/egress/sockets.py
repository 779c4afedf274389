"""Connections that keep to the address guard and to the clock of the exchange that is using them."""

import socket
import ssl
import time
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpcore2

from apps.egress import addresses, proxy
from apps.egress.messages import TooLate

CONNECT_SECONDS = 10


@dataclass
class Exchange:
    ends: float  # On the monotonic clock.
    send_by: float | None  # On the wall clock, which other workers share, and which runs while a machine sleeps.
    connected: bool = False  # It opened a connection rather than reusing one.
    left: bool = False

    def remaining(self) -> float:
        if (seconds := self.ends - time.monotonic()) <= 0:
            raise httpcore2.TimeoutException("timed out")
        return seconds


current: ContextVar[Exchange] = ContextVar("exchange")


@cache
def tls() -> ssl.SSLContext:
    context = httpcore2.default_ssl_context()
    # Strictness refuses an authority made by a plain `openssl req -x509`. The chain and the name are still checked.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    return context


class Stream(httpcore2.NetworkStream):
    def __init__(self, inner: httpcore2.NetworkStream) -> None:
        self._inner = inner

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        return self._inner.read(max_bytes, current.get().remaining())

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        exchange = current.get()
        seconds = exchange.remaining()
        if not exchange.left and exchange.send_by is not None and time.time() > exchange.send_by:
            raise TooLate("The request was not sent, because its time to leave had passed.")
        exchange.left = True
        self._inner.write(buffer, seconds)

    def start_tls(
        self, ssl_context: ssl.SSLContext, server_hostname: str | None = None, timeout: float | None = None
    ) -> Stream:
        return Stream(self._inner.start_tls(ssl_context, server_hostname, current.get().remaining()))

    def close(self) -> None:
        self._inner.close()

    def get_extra_info(self, info: str) -> Any:
        return self._inner.get_extra_info(info)


class Backend(httpcore2.SyncBackend):
    def __init__(self, private: bool) -> None:
        self._private = private

    def connect_tcp(self, host: str, port: int, *_: Any, **__: Any) -> Stream:
        exchange = current.get()
        exchange.connected = True
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        *others, last = addresses.allowed(host, (str(entry[4][0]) for entry in found), private=self._private)
        for address in others:
            try:
                return self._dial(address, port, exchange)
            except httpcore2.ConnectError, httpcore2.ConnectTimeout:
                continue
        return self._dial(last, port, exchange)

    def _dial(self, address: str, port: int, exchange: Exchange) -> Stream:
        seconds = min(CONNECT_SECONDS, exchange.remaining())
        request = proxy.tunnel_request(address, port, seconds)
        return Stream(proxy.tunnel(request) if request else super().connect_tcp(address, port, seconds))
