"""IBM ContextForge in front of an upstream server, with authentication on and its optional work off."""

import os
import secrets
import subprocess
import tempfile
from contextlib import contextmanager

import httpx2

from benchmarks.speed import bench, load
from tests.support.machine import free_port

OFF = (
    "COMPRESSION_ENABLED",
    "CORRELATION_ID_ENABLED",
    "DB_METRICS_RECORDING_ENABLED",
    "MCPGATEWAY_A2A_ENABLED",
    "METRICS_AGGREGATION_ENABLED",
    "PERFORMANCE_TRACKING_ENABLED",
    "PLUGINS_ENABLED",
    "RATE_LIMITING_ENABLED",
    "STRUCTURED_LOGGING_ENABLED",
    "TOKEN_USAGE_LOGGING_ENABLED",
)


@contextmanager
def gateway(upstream_url):
    """Yields its MCP endpoint, where the upstream's tools have the prefix `up-`."""
    python, port = bench.peer_python("requirements-contextforge.txt"), free_port()
    with tempfile.TemporaryDirectory() as folder:
        settings = {
            "DATABASE_URL": f"sqlite:///{folder}/gateway.db",
            "CACHE_TYPE": "memory",
            "SSRF_ALLOW_LOCALHOST": "true",
            **{name: "aA1!" + secrets.token_urlsafe(40) for name in ("JWT_SECRET_KEY", "AUTH_ENCRYPTION_SECRET")},
            **{
                f"{name}_PASSWORD": "aA1!" + secrets.token_urlsafe(20)
                for name in ("PLATFORM_ADMIN", "DEFAULT_USER", "BASIC_AUTH")
            },
            **dict.fromkeys(OFF, "false"),
        }
        options = {"env": os.environ | settings, "cwd": folder, "stderr": subprocess.DEVNULL}
        mint = [python, "-m", "mcpgateway.utils.create_jwt_token", "-u", "admin@example.com", "--admin", "--exp", "60"]
        token = subprocess.check_output(mint, text=True, **options).split()[-1]
        command = [python, "-m", "uvicorn", "mcpgateway.main:app", "--port", port, "--no-access-log"]
        with bench.serving(command, port, stdout=subprocess.DEVNULL, **options):
            server = {"name": "up", "url": upstream_url, "transport": "STREAMABLEHTTP"}
            headers = {"Authorization": f"Bearer {token}"}
            reply = httpx2.post(f"http://127.0.0.1:{port}/gateways", json=server, headers=headers, timeout=60)
            assert reply.is_success, reply.text
            # Without a session id, it opens a session with the upstream for every call.
            yield load.Target(f"http://127.0.0.1:{port}/mcp/", token, load.LEGACY, "Mcp-Session-Id")
