"""/mcp, beside Django in one ASGI application."""

from typing import Any

import orjson
from django.conf import settings
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecurityMiddleware, TransportSecuritySettings
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from apps.base.errors import Refused
from apps.gate import callers, declare, gate
from apps.gateway import server

FINISH_SECONDS = 15  # How long effects in flight get at shutdown, before they become unknown outcomes.


def beside(django: Any) -> ASGIApp:
    security = _security()
    guard = TransportSecurityMiddleware(security)
    streaming, plain = (
        StreamableHTTPSessionManager(server.build(), stateless=True, json_response=as_json, security_settings=security)
        for as_json in (False, True)
    )

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await receive()
            async with streaming.run(), plain.run():
                await send({"type": "lifespan.startup.complete"})
                await receive()
                await gate.finish_attempts(FINISH_SECONDS)
            await send({"type": "lifespan.shutdown.complete"})
        elif scope["type"] == "http" and scope["path"] in ("/mcp", "/mcp/"):
            request = Request(scope, receive)
            if refusal := await _authenticate(request):
                # A wrong Host or Origin is the more basic fault, so it is the one that is reported.
                await (await guard.validate_request(request) or refusal)(scope, receive, send)
            else:
                quick, receive = await _peek(request)
                await (plain if quick else streaming).handle_request(scope, receive, send)
        else:
            await django(scope, receive, send)

    return application


async def _peek(request: Request) -> tuple[bool, Receive]:
    """Whether this calls a tool that never waits. Its reply needs no stream, which would double its cost.

    A stream is what carries progress, and what tells us that a client has gone.
    """
    unread = [await request.receive()]

    async def receive() -> Message:
        return unread.pop() if unread else await request.receive()

    try:
        tool = declare.declared()[orjson.loads(unread[0]["body"])["params"]["name"]]
    except ValueError, LookupError, TypeError:
        return False, receive
    return tool.effect is declare.Effect.NONE and not tool.follow, receive


async def _authenticate(request: Request) -> Response | None:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not bearer.strip():
        return _challenge(request, "Send an agent's token as `Authorization: Bearer TOKEN`.")
    try:
        request.scope.update(bearer=bearer.strip(), caller=await callers.identify(bearer.strip()))
    except callers.Unauthorized as refusal:
        return _challenge(request, str(refusal))
    except Refused as refusal:
        return JSONResponse({"error": "forbidden", "error_description": str(refusal)}, 403)
    return None


def _challenge(request: Request, why: str) -> Response:
    origin = settings.PUBLIC_URL or f"{request.url.scheme}://{request.url.netloc}"
    error = 'error="invalid_token", ' if "authorization" in request.headers else ""
    challenge = f'Bearer {error}resource_metadata="{origin}/.well-known/oauth-protected-resource/mcp"'
    return JSONResponse({"error": "invalid_token", "error_description": why}, 401, {"WWW-Authenticate": challenge})


def _security() -> TransportSecuritySettings:
    hosts = [pattern for host in settings.ALLOWED_HOSTS for pattern in (host, f"{host}:*")]
    origins = [f"{scheme}://{host}" for host in hosts for scheme in ("http", "https")]
    return TransportSecuritySettings(allowed_hosts=hosts, allowed_origins=origins)
