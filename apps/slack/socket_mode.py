"""Receiving clicks over a WebSocket that we open, for installations that Slack can't reach.

Each worker holds one for each app token, and Slack delivers a click to any one of them.
"""

import logging
import threading
from typing import Any

from apps.base.errors import Refused
from apps.base.threads import release_connection
from apps.egress.messages import EgressError
from apps.runs import execution
from apps.secrets import vault
from apps.slack import clicks, setup
from apps.slack.models import Connection

LONGEST_BACKOFF = 120

log = logging.getLogger(__name__)

_listeners: dict[str, _Listener] = {}


def keep_in_step() -> None:
    """Have one listener for each app token that is set, and no other."""
    wanted: dict[str, list[int]] = {}
    for secret in setup.stored().filter(alias=setup.PREFIX + "app_token"):
        wanted.setdefault(vault.reveal(secret), []).append(secret.workspace_id)
    for token in _listeners.keys() - wanted.keys():
        _listeners.pop(token).stopping.set()
    for token, workspace_ids in wanted.items():
        if token in _listeners:
            _listeners[token].workspace_ids = workspace_ids
        else:
            _listeners[token] = _Listener(workspace_ids)
            threading.Thread(target=_listeners[token].run, name="slack", daemon=True).start()


class _Listener:
    def __init__(self, workspace_ids: list[int]) -> None:
        self.workspace_ids = workspace_ids
        self.stopping = threading.Event()

    def run(self) -> None:
        backoff = 1
        while not self._rest(0):
            try:
                self._listen()
                backoff = 1
            except Exception as error:
                expected = isinstance(error, Refused | EgressError)
                log.warning("Slack's Socket Mode is not connected: %s", error, exc_info=not expected)
                backoff = min(backoff * 2, LONGEST_BACKOFF)
            finally:
                release_connection()
            self._rest(backoff)

    def _listen(self) -> None:
        from slack_sdk.socket_mode import SocketModeClient

        class Client(SocketModeClient):
            def issue_new_wss_url(_) -> str:
                return self._address()

        client = Client("unused", auto_reconnect_enabled=False, concurrency=2)
        client.proxy = None  # Or it would take HTTPS_PROXY, which nothing else here obeys.
        client.socket_mode_request_listeners.append(self._receive)
        try:
            client.connect()
            if not client.is_connected():
                raise Refused("The WebSocket could not be opened.")
            self._report("")
            while client.is_connected() and not self._rest(1):
                pass
        except (Refused, EgressError) as error:
            self._report(str(error))
            raise
        finally:
            client.close()

    def _address(self) -> str:
        from apps.slack.client import Slack

        return str(Slack(self.workspace_ids[0]).call("apps.connections.open", "app_token")["url"])

    def _receive(self, client: Any, request: Any) -> None:
        try:
            if request.type == "interactive":
                clicks.handle(request.payload, self.workspace_ids)
        finally:
            release_connection()
        client.send_socket_mode_response({"envelope_id": request.envelope_id})

    def _report(self, problem: str) -> None:
        Connection.objects.filter(workspace__in=self.workspace_ids).update(socket_problem=problem)
        release_connection()

    def _rest(self, seconds: float) -> bool:
        """Whether it is time to stop."""
        return self.stopping.wait(seconds) or execution.stopping.is_set()
