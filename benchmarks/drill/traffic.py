"""The drill's agents and people. They keep trying through every fault, and remember what they were told."""

import itertools
import json
import sys
import threading
import time
import zlib
from pathlib import Path

import httpx2

PEOPLE = 4


def is_denied(ref):
    return ref.endswith("7")


class Traffic:
    def __init__(self, install, api):
        api.import_into(install)
        script = Path(__file__).with_name("agent.py").read_text()
        manifest = {"agent_name": "drill", "version": "1.0.0"}
        manifest["entrypoints"] = {"main": {"command": [sys.executable, "-S", "-c", script]}}
        (install.folder / "drill.json").write_text(json.dumps(manifest))
        install.run("apply", "drill.json")
        self.agent, self.person = install.agent().token, install.rest().headers["Authorization"]
        self.http, self.turns, self.stop = httpx2.Client(timeout=20), itertools.count(), threading.Event()
        self.rides, self.runs = {}, {}  # Ids by ref.
        self.approving = {}  # When each ref's approval was first sent.
        self.decided = {}  # Each decision that the server acknowledged, by item.
        self.doubled_messages = 0

    def board(self, cluster, ref):
        arguments = {"flow": "createOrder", "inputs": {"body": {"ref": ref}}, "idempotencyKey": ref}
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": "sioma_board", "arguments": arguments},
        }
        headers = {"Authorization": f"Bearer {self.agent}", "Accept": "application/json, text/event-stream"}

        def ride(reply):
            return json.loads(reply.text.rpartition("data: ")[2])["result"]["structuredContent"]["rideId"]

        self.rides[ref] = self._insist(cluster, "POST", "/mcp", ride, json=call, headers=headers)

    def start_run(self, cluster, ref):
        body = {"agent_name": "drill", "entrypoint": "main", "input": {"ref": ref}}
        headers = {"Authorization": self.person, "Idempotency-Key": ref}
        self.runs[ref] = self._insist(
            cluster, "POST", "/api/v1/runs/", lambda r: r.json()["id"], json=body, headers=headers
        )
        self.doubled_messages += cluster.deliver_again(self.runs[ref], "runs")

    def listed(self, cluster, path):
        rows = []
        while path:
            page = self._insist(
                cluster, "GET", path, lambda r: r.raise_for_status().json(), headers={"Authorization": self.person}
            )
            rows += page["results"]
            path = page["next"] and httpx2.URL(page["next"]).raw_path.decode()
        return rows

    def decide_until_stopped(self, cluster, person):
        """Answers every question, denies one write in ten and approves the rest. Unknown outcomes are left."""
        while not self.stop.wait(0.3):
            for item in self.listed(cluster, "/api/v1/inbox/?status=pending"):
                if item["kind"] != "unknown_outcome" and zlib.crc32(item["id"].encode()) % PEOPLE == person:
                    self._decide(cluster, item)

    def _decide(self, cluster, item):
        if item["kind"] == "question":
            verb, status, body = "answer", "answered", {"answer": "yes"}
        elif is_denied(ref := item["shown"]["requests"][0]["body"]["ref"]):
            verb, status, body = "deny", "denied", {"reason": "Not this one."}
        else:
            verb, status, body = "approve", "approved", {}
            self.approving.setdefault(ref, time.perf_counter())

        def acknowledged(reply):
            # 409 means that an earlier try got through.
            return {200: True, 409: f"decided: {status}" in reply.text}[reply.status_code]

        path, headers = f"/api/v1/inbox/{item['id']}/{verb}/", {"Authorization": self.person}
        if self._insist(cluster, "POST", path, acknowledged, json=body, headers=headers):
            self.decided[item["id"]] = status
        self.doubled_messages += cluster.deliver_again(item["run"], "runs" if verb == "answer" else "rides")

    def _insist(self, cluster, method, path, read, **options):
        ends = time.monotonic() + 180
        while True:
            port = cluster.ports[next(self.turns) % len(cluster.ports)]
            try:
                return read(self.http.request(method, f"http://127.0.0.1:{port}{path}", **options))
            except httpx2.HTTPError, ValueError, KeyError:
                if time.monotonic() > ends:
                    raise
                time.sleep(0.1)
