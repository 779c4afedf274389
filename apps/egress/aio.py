"""A guarded client for libraries that make their own requests, such as the MCP and OpenAI SDKs."""

import socket
from typing import Any

import anyio
import httpcore2
import httpx2

from apps.egress import addresses, proxy, sockets
from apps.egress.messages import Blocked


def async_client(*, private: bool = False, **options: Any) -> httpx2.AsyncClient:
    """It follows no redirect. A refused address is a `ConnectError` that says why."""
    transport = httpx2.AsyncHTTPTransport(verify=sockets.tls())
    transport._pool = httpcore2.AsyncConnectionPool(
        sockets.tls(), max_connections=100, keepalive_expiry=2, network_backend=_Backend(private)
    )
    return httpx2.AsyncClient(transport=transport, trust_env=False, follow_redirects=False, **options)


class _Backend(httpcore2.AsyncNetworkBackend):
    def __init__(self, private: bool) -> None:
        self._private = private
        self._network = httpcore2.AnyIOBackend()

    async def connect_tcp(
        self, host: str, port: int, timeout: float | None = None, *_: Any, **__: Any
    ) -> httpcore2.AsyncNetworkStream:
        try:
            found = await anyio.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            *others, last = addresses.allowed(host, (str(entry[4][0]) for entry in found), private=self._private)
        except (Blocked, OSError, UnicodeError) as error:
            raise httpcore2.ConnectError(str(error)) from error
        for address in others:
            try:
                return await self._dial(address, port, timeout)
            except httpcore2.ConnectError, httpcore2.ConnectTimeout:
                continue
        return await self._dial(last, port, timeout)

    async def _dial(self, address: str, port: int, timeout: float | None) -> httpcore2.AsyncNetworkStream:
        try:
            request = proxy.tunnel_request(address, port, timeout)
        except Blocked as error:
            raise httpcore2.ConnectError(str(error)) from error
        return await (proxy.async_tunnel(request) if request else self._network.connect_tcp(address, port, timeout))
