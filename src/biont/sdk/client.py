"""HTTP to the host, over this run's own socket."""

import http.client
import json
import os
import socket
from pathlib import Path
from typing import Any


class HostError(Exception):
    """The host refused a request. The message says why."""


class RunOver(BaseException):
    """The host has ended this run: a cap, a stuck loop, an outage. Only `finally` blocks should see it."""


def connect() -> socket.socket:
    # Through a descriptor, because a socket's path may be no longer than 107 bytes.
    folder = os.open(Path(os.environ["BIONT_ROOT"], "biont/run"), os.O_PATH)
    try:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(f"/proc/self/fd/{folder}/host.sock")
        return connection
    finally:
        os.close(folder)


def request(method: str, path: str, body: object = None) -> Any:
    connection = http.client.HTTPConnection("host")
    connection.sock = connect()
    try:
        payload = None if body is None else json.dumps(body).encode()
        connection.request(method, f"/v1/{path}", payload, {"Content-Type": "application/json"})
        response = connection.getresponse()
        answer = json.load(response)
    finally:
        connection.close()
    if response.status >= 400:
        error = answer["error"]
        raise (RunOver if error["code"] == "run_over" else HostError)(error["message"])
    return answer
