"""The link to a xiaozhi gateway: the host dials out, and is then the MCP server."""

import asyncio
import contextlib
import json
import logging
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote, unquote

from biont.reach.mcp import wire
from biont.reach.mcp.serving import Server
from biont.store import events

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

HOSTED = "wss://api.xiaozhi.me/mcp/?token="
FIRST_PAUSE, LONGEST_PAUSE, MAX_AT_ONCE = 2, 600, 8
Target = tuple[str, str | None]


class Xiaozhi:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._services = server.habitat.services
        self._services.config.treat_as_secret("K10_MCP_ENDPOINT", "K10_MCP_TOKEN")
        self._problem = "Connecting."
        self._pause = FIRST_PAUSE

    def health(self) -> tuple[Literal["off", "ok", "degraded"], str] | None:
        """Nothing, for an owner who has not begun to set it up."""
        address, creature = self._target()
        if not address:
            return ("off", "Set K10_MCP_ENDPOINT or K10_MCP_TOKEN in .env.") if creature else None
        if not creature:
            return "off", "Choose its creature with: biont expose NAME --xiaozhi --usual"
        return ("degraded", self._problem) if self._problem else ("ok", f"Serving {creature}.")

    async def serve(self) -> None:
        while True:
            address, creature = target = self._target()
            async with asyncio.TaskGroup() as group:
                link = group.create_task(self._keep(address, creature)) if address and creature else None
                while self._target() == target:
                    await self._services.journal.next_commit()
                if link:
                    link.cancel()

    def _target(self) -> Target:
        config = self._services.config
        endpoint, token = (config.env.get(name, "").strip() for name in ("K10_MCP_ENDPOINT", "K10_MCP_TOKEN"))
        address = endpoint or (token and HOSTED + quote(unquote(token), safe=""))
        if address:
            inner = address.partition("token=")[2].partition("&")[0]
            config.keep_secret(address, inner, unquote(inner))
        return address, self._server.links.on_xiaozhi()

    async def _keep(self, address: str, creature: str) -> None:
        from websockets.asyncio.client import connect
        from websockets.exceptions import InvalidStatus, InvalidURI

        self._problem, self._pause = "Connecting.", FIRST_PAUSE
        while True:
            cause = "The gateway closed the link."
            try:
                async with connect(address, max_size=wire.MAX_MESSAGE, close_timeout=1) as socket:
                    self._problem = ""
                    self._services.journal.record(events.Connection("the xiaozhi gateway", ""), creature)
                    await self._converse(socket, creature)
            except InvalidURI:
                cause = "K10_MCP_ENDPOINT must start with ws:// or wss://."
            except InvalidStatus as error:
                cause = f"The gateway answered {error.response.status_code}. Check the token."
            except Exception as error:  # its words could hold the address
                cause = f"The link failed ({type(error).__name__})."
            self._problem = f"{cause} Trying again within {self._pause} s."
            await asyncio.sleep(self._pause)
            self._pause = min(self._pause * 2, LONGEST_PAUSE)

    async def _converse(self, socket: "ClientConnection", creature: str) -> None:
        from websockets.exceptions import ConnectionClosed

        room = asyncio.Semaphore(MAX_AT_ONCE)

        async def respond(raw: str | bytes) -> None:
            try:
                if answer := await self._server.answer(creature, "xiaozhi", raw, notifies=True):
                    await socket.send(json.dumps(answer))
                    self._pause = FIRST_PAUSE
            except ConnectionClosed:
                pass
            except Exception:
                logging.exception("A request on the xiaozhi link failed")
            finally:
                room.release()

        async with asyncio.TaskGroup() as group:
            announcing = group.create_task(self._announce(socket, creature))
            with contextlib.suppress(ConnectionClosed):
                async for raw in socket:
                    await room.acquire()
                    group.create_task(respond(raw))
            announcing.cancel()

    async def _announce(self, socket: "ClientConnection", creature: str) -> None:
        def tools() -> object:
            offered = [each["name"] for each in self._server.habitat.catalogue.host_tools(creature)]
            return self._server.links.exposed(creature, "xiaozhi"), offered, self._services.creatures.get(creature).mind

        known = tools()
        while True:
            await self._services.journal.next_commit()
            if known != (known := tools()):
                await socket.send(json.dumps({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}))
