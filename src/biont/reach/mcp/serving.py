"""A creature as an MCP server. It keeps no session, so every transport and revision shares it."""

import asyncio
import contextlib
import json
import secrets
from dataclasses import dataclass
from typing import Annotated

from biont.errors import BiontError, Conflict, NotFound
from biont.gateway.wire import Json
from biont.life.catalogue import Result
from biont.life.habitat import Habitat
from biont.reach.mcp import wire
from biont.reach.mcp.links import Link, Links
from biont.sdk import ToolError, tool

MAX_TEXT, MAX_UNANSWERED = 20_000, 5
LONGEST_WAIT = 25  # a xiaozhi gateway gives up after 30 s
Seconds = Annotated[float, f"Seconds to wait for the reply, at most {LONGEST_WAIT}."]


@dataclass(frozen=True)
class Caller:
    habitat: Habitat
    creature: str
    sender: str


@tool
async def send_message(caller: Caller, text: str, wait: Seconds = LONGEST_WAIT) -> str:
    """Send this creature a message, and get its reply."""
    if not text.strip() or len(text) > MAX_TEXT:
        raise ToolError(f"A message holds 1 to {MAX_TEXT} characters.")
    sql = "SELECT count(*) FROM inbox WHERE creature = ? AND handled IS NULL AND key LIKE ?"
    if caller.habitat.services.database.value(sql, caller.creature, f"{caller.sender}:%") >= MAX_UNANSWERED:
        raise ToolError(f"{MAX_UNANSWERED} of your messages are unanswered. Wait for them with read_reply.")
    key, text = f"{caller.sender}:{secrets.token_hex(8)}", caller.habitat.config.scrub(text)
    return await _reply(caller, caller.habitat.supervisor.deliver(caller.creature, caller.sender, text, key=key), wait)


@tool
async def read_reply(caller: Caller, message: int, wait: Seconds = LONGEST_WAIT) -> str:
    """Get the reply to an earlier message of yours, by its number."""
    return await _reply(caller, max(0, min(message, 2**62)), wait)


async def _reply(caller: Caller, message: int, wait: float) -> str:
    services = caller.habitat.services
    sql = (
        "SELECT handled, why, (SELECT data ->> 'text' FROM events WHERE id = inbox.reply) AS text"
        " FROM inbox WHERE id = ? AND creature = ? AND key LIKE ?"
    )
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(max(0, min(wait, LONGEST_WAIT))):
            while row := services.database.one(sql, message, caller.creature, f"{caller.sender}:%"):
                if row["handled"] is not None:
                    return str(row["text"] or f"No reply: {row['why']}")
                await services.journal.next_commit()
            raise ToolError(f"You sent no message {message}.")
    return f"No reply yet. Ask later with read_reply, for message {message}."


INBOX = {each.name: each for each in (send_message, read_reply)}


class Server:
    def __init__(self, habitat: Habitat) -> None:
        self.habitat = habitat
        self.links = Links(habitat.services)

    async def available(self, creature: str) -> list[Json]:
        try:
            tools = await self.habitat.catalogue.tools(creature)
        except Conflict:  # a broken mind still has an inbox, and the host's tools
            tools = self.habitat.catalogue.host_tools(creature)
        return [*(each.describe() for each in INBOX.values()), *(each for each in tools if each["name"] not in INBOX)]

    async def answer(self, creature: str, link: Link, raw: bytes | str, *, notifies: bool = False) -> Json | None:
        """The response to one message, if it wants one. `notifies`: the transport tells of changed tools."""
        try:
            message = json.loads(raw)
        except (ValueError, RecursionError):
            return wire.failure(None, wire.NOT_JSON, "The message is not JSON.")
        if not isinstance(message, dict):
            return wire.failure(None, wire.BAD_REQUEST, "Send one JSON-RPC object at a time.")
        if "id" not in message or "method" not in message:
            return None
        request, params = message["id"], message.get("params") or {}
        if not isinstance(params, dict) or not isinstance(meta := params.get("_meta") or {}, dict):
            return wire.failure(request, wire.BAD_PARAMS, "params and its _meta must be objects.")
        revision, known = meta.get(f"{wire.META}protocolVersion"), [wire.MODERN, *wire.WITH_HANDSHAKE]
        if revision and revision not in known:
            versions = {"supported": known, "requested": revision}
            return wire.failure(request, wire.BAD_REVISION, "Unsupported protocol version.", data=versions)
        result: Json
        fresh = {"ttlMs": 0, "cacheScope": "private"} if revision == wire.MODERN else {}
        try:
            match message["method"]:
                case "initialize":
                    asked = params.get("protocolVersion")
                    result = {
                        "protocolVersion": asked if asked in wire.WITH_HANDSHAKE else wire.WITH_HANDSHAKE[0],
                        "capabilities": {"tools": {"listChanged": notifies}},
                        "serverInfo": wire.IDENTITY,
                    }
                case "server/discover":
                    result = {"supportedVersions": known, "capabilities": {"tools": {}}, **fresh}
                    result["_meta"] = {f"{wire.META}serverInfo": wire.IDENTITY}
                case "ping":
                    result = {}
                case "tools/list":
                    result = {"tools": await self._listed(creature, link), **fresh}
                case "tools/call":
                    done = await self._call(creature, link, str(params.get("name")), params.get("arguments") or {})
                    result = {"content": [{"type": "text", "text": done.text}], "isError": done.failed}
                case _:
                    return wire.failure(request, wire.NO_METHOD, "This server has tools, and nothing else.")
        except BiontError as error:
            return wire.failure(request, wire.BAD_PARAMS, self.habitat.config.scrub(str(error)))
        result |= {"resultType": "complete"} if revision == wire.MODERN else {}
        return {"jsonrpc": "2.0", "id": request, "result": self.habitat.config.scrub(result)}

    async def _listed(self, creature: str, link: Link) -> list[Json]:
        exposed = self.links.exposed(creature, link)
        return [
            {"name": each["name"], "description": each["description"] or "", "inputSchema": schema}
            for each in await self.available(creature)
            if each["name"] in exposed and (schema := {**(each["parameters"] or {}), "type": "object"})
        ]

    async def _call(self, creature: str, link: Link, name: str, arguments: object) -> Result:
        if name not in [each["name"] for each in await self._listed(creature, link)]:
            raise NotFound(f"This link has no tool {name[:80]!r}. The owner can add one with: biont expose")
        sender = "mcp" if link == "local" else link
        try:
            if not isinstance(arguments, dict):
                raise ToolError("The arguments must be a JSON object.")
            if name in INBOX:
                caller = Caller(self.habitat, creature, sender)
                return Result(text=await INBOX[name](caller, **INBOX[name].checked(arguments)))
            if self.habitat.supervisor.panicking or self.habitat.services.creatures.get(creature).state == "stopped":
                raise ToolError(f"{creature} is stopped, until its owner starts it.")
            return await self.habitat.catalogue.call(creature, name, arguments, by=sender)
        except (ToolError, BiontError) as error:
            return Result(text=str(error), failed=True)
