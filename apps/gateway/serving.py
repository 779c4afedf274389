"""Serving HTTP, with the embedded worker when there is no Redis."""

import gc
import resource
import socket
import threading
from contextlib import nullcontext, suppress
from types import FrameType

import uvicorn
from django.conf import settings

from apps.base import links
from apps.base.errors import Refused
from apps.grounding import indexes
from apps.runs import execution, worker

EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Server(uvicorn.Server):
    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        execution.stopping.set()  # Before the port closes, so that agents' processes are handed back and don't fail.
        super().handle_exit(sig, frame)


def allow_many_connections() -> None:
    """Each blocked call holds a socket, and the usual soft limit is 1,024."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with suppress(ValueError):  # macOS reports no hard limit, and refuses that as the soft one.
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that links can name it and a clash is reported before anything else starts."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise Refused(f"Can't listen on {host}:{port} ({error}). Choose another with --host or --port.") from None
    name = EVERYWHERE.get(host, host)
    name = f"[{name}]" if ":" in name else name
    settings.ALLOWED_HOSTS.append(name)
    links.remember_address(f"http://{name}:{listener.getsockname()[1]}")
    return listener


def http_server() -> uvicorn.Server:
    config = uvicorn.Config(
        "interlock.asgi:application",
        interface="asgi3",
        lifespan="on",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=5,
    )
    return Server(config)


def serve(listener: socket.socket) -> None:
    allow_many_connections()
    threading.Thread(target=indexes.warm, name="warm", daemon=True).start()
    with nullcontext() if settings.REDIS_URL else worker.running():
        server = http_server()
        server.config.load()
        gc.freeze()  # What is loaded by now lives for ever.
        server.run([listener])
