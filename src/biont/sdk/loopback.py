"""Loopback ports that lead to the run's sockets, for programs that cannot speak to a Unix socket."""

import contextlib
import functools
import os
import socket
import threading
from pathlib import Path

from biont.sdk.client import connect


@functools.cache
def base_url() -> str:
    """The base URL to give any OpenAI client. Any API key will do."""
    return f"{_forward('host.sock')}/v1"


def use_proxy() -> None:
    """Send this process and its children through the host's proxy, if the run has one."""
    if Path(os.environ["BIONT_ROOT"], "biont/run/proxy.sock").exists():
        url = _forward("proxy.sock")
        settings = {"http_proxy": url, "https_proxy": url, "no_proxy": "localhost,127.0.0.1,::1"}
        os.environ.update(settings | {name.upper(): value for name, value in settings.items()})


def _forward(name: str) -> str:
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=_accept, args=(listener, name), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}"


def _accept(listener: socket.socket, name: str) -> None:
    while True:
        with contextlib.suppress(OSError):
            client, host = listener.accept()[0], connect(name)
            for ends in ((client, host), (host, client)):
                threading.Thread(target=_copy, args=ends, daemon=True).start()
            del client, host, ends  # they close when the copying ends


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)
