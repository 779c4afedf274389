"""Reaching public addresses through an HTTP proxy.

The proxy is asked for a tunnel to the address that was checked. Given a name, it could resolve that to a private one.
"""

import base64
import os
from typing import Any
from urllib.parse import unquote, urlsplit

import httpcore2

from apps.egress import addresses
from apps.egress.messages import Blocked

FAILURES = (httpcore2.NetworkError, httpcore2.TimeoutException, httpcore2.ProtocolError)


def tunnel_request(address: str, port: int, seconds: float | None) -> httpcore2.Request | None:
    """None if the address is to be dialled directly."""
    url = os.environ.get("INTERLOCK_PROXY", "").strip()
    if not url or not addresses.is_public(address):
        return None
    try:
        proxy = urlsplit(url)
        if proxy.scheme != "http" or not proxy.hostname:
            raise ValueError
        target = f"[{address}]:{port}" if ":" in address else f"{address}:{port}"
        where = httpcore2.URL(scheme="http", host=proxy.hostname, port=proxy.port or 80, target=target)
    except ValueError, TypeError:
        raise Blocked("INTERLOCK_PROXY must look like http://HOST:PORT or http://USER:PASSWORD@HOST:PORT.") from None
    headers: dict[bytes | str, bytes | str] = {"Host": target}
    if proxy.username:
        pair = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        headers["Proxy-Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
    timeouts = dict.fromkeys(("connect", "read", "write"), seconds)
    return httpcore2.Request("CONNECT", where, headers=headers, extensions={"timeout": timeouts})


def tunnel(request: httpcore2.Request) -> Any:
    connection = httpcore2.HTTPConnection(request.url.origin)
    try:
        return _stream_of(connection.handle_request(request))
    except FAILURES as error:
        connection.close()
        raise _failure(error) from None


async def async_tunnel(request: httpcore2.Request) -> Any:
    connection = httpcore2.AsyncHTTPConnection(request.url.origin)
    try:
        return _stream_of(await connection.handle_async_request(request))
    except FAILURES as error:
        await connection.aclose()
        raise _failure(error) from None


def _stream_of(response: httpcore2.Response) -> Any:
    if not 200 <= response.status < 300:
        raise httpcore2.ConnectError(f"it answered with status {response.status}")
    return response.extensions["network_stream"]


def _failure(error: Exception) -> httpcore2.ConnectError:
    return httpcore2.ConnectError(f"the proxy gave no tunnel ({str(error) or type(error).__name__})")
