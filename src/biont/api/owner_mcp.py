"""The owner's routes for a creature as an MCP server."""

import json

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from biont.errors import NotFound
from biont.host import Host
from biont.reach.mcp import wire
from biont.reach.mcp.links import USUAL, Link


class Choice(BaseModel):
    tools: list[str] | None = Field(None, max_length=500, description="Null: the usual ones.")


def mcp_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api/creatures/{name}")
    server, creatures = host.mcp_server, host.services.creatures

    @router.post("/mcp")
    async def answer(name: str, request: Request, notifies: bool = False) -> Response:
        """Streamable HTTP, without sessions. `notifies` is for a relay that tells its client of changed tools."""
        reply = await server.answer(creatures.get(name).name, "local", await request.body(), notifies=notifies)
        if reply is None:
            return Response(status_code=202)
        malformed = reply.get("error", {}).get("code") in (wire.NOT_JSON, wire.BAD_REQUEST, wire.BAD_REVISION)
        return Response(json.dumps(reply), 400 if malformed and not notifies else 200, media_type="application/json")

    @router.get("/links/{link}")
    async def show_link(name: str, link: Link) -> Choice:
        return Choice(tools=server.links.exposed(creatures.get(name).name, link))

    @router.put("/links/{link}")
    async def set_link(name: str, link: Link, choice: Choice) -> Choice:
        host.supervisor.take_up_settings()
        name, tools = creatures.get(name).name, list(dict.fromkeys(USUAL if choice.tools is None else choice.tools))
        known = [each["name"] for each in await server.available(name)]
        if unknown := sorted(set(tools) - {*known, *USUAL, *server.links.exposed(name, link)}):
            raise NotFound(f"{name} has no tool {unknown[0][:80]!r}. It has: {', '.join(known)}.")
        server.links.expose(name, link, tools)
        return Choice(tools=tools)

    return router
