"""A creature serves the official client, and a gateway."""

import asyncio
import json
import queue
import sys
import threading

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from websockets.sync.server import serve


def test_the_official_client_gets_only_the_chosen_tools(world):
    world.spawn()

    async def use():
        command = StdioServerParameters(command=sys.executable, args=["-m", "biont", "mcp", "ada"], env=world.env)
        async with Client(command, mode="legacy") as client:
            assert "bash" not in [each.name for each in (await client.list_tools()).tools]
            world.request("PUT", "creatures/ada/links/local", {"tools": ["bash", "send_message"]})
            assert "42" in (await client.call_tool("bash", {"command": "echo $((6*7))"})).content[0].text
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {world.token}"}, timeout=30) as http:
            address = f"{world.url}/api/creatures/ada/mcp"
            async with Client(streamable_http_client(address, http_client=http)) as client:
                assert client.protocol_version == "2026-07-28"
                assert len((await client.list_tools()).tools) == 2
                assert (await client.call_tool("send_message", {"text": "Hi"})).content[0].text == "Hello there."
            assert (await http.post(address, json={}, headers={"Origin": "http://other.test"})).status_code == 403

    world.model.then = "Hello there."
    asyncio.run(use())
    assert [each["sender"] for each in world.events("message")] == ["mcp"]


def test_a_gateway_is_served_without_the_owners_authority_and_dialled_again(world):
    links, finished = queue.Queue(), threading.Event()

    def ask(link, method, **params):
        link.send(json.dumps({"jsonrpc": "2.0", "id": 0, "method": method, "params": params}).encode())
        text = link.recv(30)
        assert isinstance(text, str) and json.loads(text)["id"] == 0
        return json.loads(text)

    with serve(lambda link: (links.put(link), finished.wait(60)), "127.0.0.1", 0) as gateway:
        threading.Thread(target=gateway.serve_forever, daemon=True).start()
        try:
            world.env["K10_MCP_ENDPOINT"] = f"ws://127.0.0.1:{gateway.socket.getsockname()[1]}/?token=sesame-sesame"
            world.restart()
            world.spawn()
            world.request("PUT", "creatures/ada/links/xiaozhi", {})
            link = links.get(timeout=30)
            assert link.request.path == "/?token=sesame-sesame"
            assert ask(link, "initialize", protocolVersion="2024-11-05")["result"]["protocolVersion"] == "2024-11-05"
            assert "error" in ask(link, "tools/call", name="bash", arguments={"command": "true"})
            assert not ask(link, "tools/call", name="time")["result"]["isError"]
            assert (
                world.inside(lambda: world.host.services.database.value("SELECT cause FROM runs ORDER BY id DESC"))
                == "xiaozhi"
            )
            assert world.get("channels")[1]["state"] == "ok"
            world.request("PUT", "creatures/ada/links/xiaozhi", {"tools": ["time"]})
            assert "list_changed" in link.recv(30)
            link.close()
            assert [each["name"] for each in ask(links.get(timeout=30), "tools/list")["result"]["tools"]] == ["time"]
            assert "sesame" not in json.dumps([world.entries(), world.get("channels")])
        finally:
            finished.set()
