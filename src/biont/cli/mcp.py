"""Commands for a creature as an MCP server."""

import contextlib
import json
import sys
import threading
from typing import Any

import click

from biont.cli.client import Client
from biont.cli.creatures import name_argument
from biont.cli.output import json_option, show, show_json
from biont.errors import BiontError

LOOK_SECONDS = 5


@click.command()
@name_argument
def mcp(name: str) -> None:
    """Serve a creature's tools, memory and inbox to an MCP client, on stdio."""
    from concurrent.futures import ThreadPoolExecutor

    Client().request("GET", "creatures", name)
    writing, ended = threading.Lock(), threading.Event()

    def ask(message: object) -> Any:  # a new client each time, since a restarted host may have another port
        return Client().request("POST", "creatures", name, "mcp", body=message, notifies=True)

    def write(**message: object) -> None:
        with writing:
            click.echo(json.dumps({"jsonrpc": "2.0", **message}))

    def relay(message: Any) -> None:
        try:
            if answer := ask(message):
                write(**answer)
        except (BiontError, OSError) as error:
            if isinstance(message, dict) and "id" in message:
                write(id=message["id"], error={"code": -32603, "message": str(error)})

    def announce_changes() -> None:
        known = None
        while not ended.wait(LOOK_SECONDS if known else 0.5):
            with contextlib.suppress(BiontError, OSError):
                if known not in (None, known := ask({"jsonrpc": "2.0", "id": 0, "method": "tools/list"})):
                    write(method="notifications/tools/list_changed")

    with ThreadPoolExecutor(8) as pool:
        for line in filter(bytes.strip, sys.stdin.buffer):
            try:
                message = json.loads(line)
            except ValueError:
                write(id=None, error={"code": -32700, "message": "The message is not JSON."})
                continue
            if isinstance(message, dict) and message.get("method") == "notifications/initialized":
                threading.Thread(target=announce_changes, daemon=True).start()
            pool.submit(relay, message)
    ended.set()


@click.command()
@name_argument
@click.argument("tools", nargs=-1)
@click.option("--xiaozhi", is_flag=True, help="On the link to the xiaozhi gateway, in place of stdio and HTTP.")
@click.option("--hide", multiple=True, metavar="TOOL", help="Take a tool off the link.")
@click.option("--usual", is_flag=True, help="Start from the usual tools.")
@click.option("--only", is_flag=True, help="Start from no tools.")
@json_option
def expose(
    name: str, tools: tuple[str, ...], xiaozhi: bool, hide: tuple[str, ...], usual: bool, only: bool, as_json: bool
) -> None:
    """Show the tools that MCP clients may call, or add to them."""
    client, path = Client(), ("creatures", name, "links", "xiaozhi" if xiaozhi else "local")
    now = client.request("PUT", *path, body={}) if usual else client.request("GET", *path)
    if unknown := set(hide) - set(now["tools"]):
        raise BiontError(f"{min(unknown)!r} is not on this link. It has: {', '.join(now['tools']) or 'none'}.")
    if tools or hide or only:
        kept = [each for each in now["tools"] if not only and each not in hide]
        now = client.request("PUT", *path, body={"tools": [*kept, *tools]})
    show_json(now) if as_json else show("\n".join(now["tools"]) or "No tools.")


COMMANDS = [mcp, expose]
