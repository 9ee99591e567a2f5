"""A loopback port that leads to the host's socket, for clients that cannot speak to a Unix socket."""

import contextlib
import functools
import socket
import threading

from biont.sdk.client import connect


@functools.cache
def base_url() -> str:
    """The base URL to give any OpenAI client. Any API key will do."""
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=_accept, args=(listener,), daemon=True).start()
    return f"http://127.0.0.1:{listener.getsockname()[1]}/v1"


def _accept(listener: socket.socket) -> None:
    while True:
        client, host = listener.accept()[0], connect()
        for ends in ((client, host), (host, client)):
            threading.Thread(target=_copy, args=ends, daemon=True).start()


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while chunk := source.recv(1 << 16):
            target.sendall(chunk)
        target.shutdown(socket.SHUT_WR)
