"""The drill's agent: it saves, asks a person and rides a write, and exits whenever it has to wait."""

import http.client
import json
import os
import sys
import time
from urllib.parse import urlsplit


def call(tool, **arguments):
    """Like a real client, it repeats a call that broke."""
    url = urlsplit(os.environ["SYPHO_MCP_URL"])
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}}
    headers = {
        "Authorization": f"Bearer {os.environ['SYPHO_RUN_TOKEN']}",
        "Content-Type": "application/json",
        "Accept": "application/json, text/event-stream",
    }
    for _ in range(240):
        try:
            connection = http.client.HTTPConnection(url.netloc, timeout=60)
            connection.request("POST", url.path, json.dumps(request), headers)
            return json.loads(connection.getresponse().read().rpartition(b"data: ")[2])["result"]["structuredContent"]
        except OSError, http.client.HTTPException, ValueError, KeyError:
            time.sleep(0.25)
    sys.exit(f"{tool} never succeeded")


ref = json.loads(os.environ["SYPHO_INPUT"])["ref"]
call("structured_data_save", namespace="drill", key=ref, data=ref)
if call("request_guidance", question=f"Order {ref}?", wait=False)["status"] == "answered":
    print(call("sioma_board", flow="createOrder", inputs={"body": {"ref": ref}}, idempotencyKey=ref)["status"])
