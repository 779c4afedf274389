"""The one way out for HTTP: guarded addresses, bounded time and size, and a sure answer to "did it leave?"."""

import time
from functools import cache
from urllib.parse import urljoin

import httpcore2
import httpx2

from apps.egress import addresses, sockets
from apps.egress.messages import Blocked, EgressError, NeverLeft, ReplyLost, Request, Response

LARGEST_REPLY = 16 * 2**20
LONGEST_EXCHANGE = 30.0
MOST_REDIRECTS = 5

_HEADERS = {"User-Agent": "Interlock", "Accept": "*/*", "Accept-Encoding": "gzip"}
_FAILURES = (httpx2.RequestError, OSError, UnicodeError)


def send(
    request: Request,
    *,
    private: bool = False,
    seconds: float = LONGEST_EXCHANGE,
    limit: int = LARGEST_REPLY,
    send_by: float | None = None,
) -> Response:
    """One exchange, with no redirect. `send_by` is a Unix time, checked just before the first byte leaves."""
    outgoing, origin = _prepare(request)
    exchange = sockets.Exchange(time.monotonic() + seconds, send_by)
    token = sockets.current.set(exchange)
    try:
        # A server may close an idle connection just as it is reused, which looks the same as a lost reply.
        # So a write gets a connection of its own, and a read gets a second try.
        try:
            response = _transport(private, pooled=not request.writes).handle_request(outgoing)
        except httpx2.NetworkError, httpx2.RemoteProtocolError:
            if exchange.connected:
                raise
            response = _transport(private, pooled=False).handle_request(outgoing)
        return _read(response, request, limit)
    except _FAILURES as error:
        cause = _cause(error, seconds)
        if exchange.left:
            raise ReplyLost(f"The reply from {origin} was lost: {cause}.") from None
        raise NeverLeft(f"{origin} could not be reached: {cause}.") from None
    finally:
        sockets.current.reset(token)


def fetch(url: str, *, private: bool = False, seconds: float = 60, limit: int = LARGEST_REPLY) -> Response:
    """A whole document, following redirects."""
    ends = time.monotonic() + seconds
    for _ in range(MOST_REDIRECTS + 1):
        response = send(
            Request("GET", url, writes=False), private=private, seconds=ends - time.monotonic(), limit=limit
        )
        if response.location:
            url = redirected(response)
        elif not 200 <= response.status < 300:
            raise EgressError(f"{addresses.origin(url)} answered with status {response.status}.")
        elif response.cut:
            raise EgressError(f"The document at {addresses.origin(url)} is larger than {limit:,} bytes.")
        else:
            return response
    raise EgressError(f"The address redirects more than {MOST_REDIRECTS} times.")


def redirected(response: Response) -> str:
    try:
        url = urljoin(response.url, response.location)
        addresses.origin(url)
    except ValueError:
        raise Blocked(f"{addresses.origin(response.url)} redirected to something that is no HTTP address.") from None
    return url


def _prepare(request: Request) -> tuple[httpx2.Request, str]:
    try:
        origin = addresses.origin(request.url)
    except ValueError as error:
        raise Blocked(str(error)) from None
    try:
        headers = httpx2.Headers(_HEADERS, encoding="utf-8")
        headers.update(httpx2.Headers(request.headers, encoding="utf-8"))
        return httpx2.Request(request.method, request.url, headers=headers, content=request.body), origin
    except httpx2.InvalidURL, ValueError:
        raise Blocked(f"The request to {origin} has an address or a header that HTTP can't carry.") from None


@cache
def _transport(private: bool, pooled: bool) -> httpx2.HTTPTransport:
    """Guarded and unguarded requests have separate pools, so that neither borrows the other's connection."""
    transport = httpx2.HTTPTransport(verify=sockets.tls())
    # httpx2 has no option for the network backend.
    transport._pool = httpcore2.ConnectionPool(
        sockets.tls(),
        max_connections=None,
        max_keepalive_connections=64 if pooled else 0,
        keepalive_expiry=30 if pooled else 0,
        network_backend=sockets.Backend(private),
    )
    return transport


def _read(response: httpx2.Response, request: Request, limit: int) -> Response:
    body, broken = bytearray(), False
    try:
        for chunk in response.iter_bytes():
            body += chunk
            if len(body) > limit:
                break
    except _FAILURES:
        if not request.writes:
            raise
        broken = True  # The status has already told how the write went.
    finally:
        response.close()
    headers = dict(response.headers.items())
    return Response(response.status_code, headers, bytes(body[:limit]), request.url, broken or len(body) > limit)


def _cause(error: Exception, seconds: float) -> str:
    if isinstance(error, httpx2.ConnectTimeout):
        return "connecting timed out"
    if isinstance(error, httpx2.TimeoutException):
        return f"timed out after {round(seconds, 1):g} seconds"
    if isinstance(error, httpx2.LocalProtocolError):  # Its text quotes the header, which may be a credential.
        return "a header has characters that HTTP can't carry"
    if isinstance(error, httpx2.RemoteProtocolError):
        return "the connection closed before a whole HTTP reply had come"
    return str(error).rstrip(".") or type(error).__name__
