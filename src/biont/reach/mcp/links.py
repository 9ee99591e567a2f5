"""Which tools the owner lets each link expose."""

import json
from typing import Literal

from biont.life.services import Services
from biont.store import events

Link = Literal["local", "xiaozhi"]
USUAL = ("send_message", "read_reply", "recall", "knowledge_list", "knowledge_read", "time")
"""None of these runs a command or another tool."""


class Links:
    def __init__(self, services: Services) -> None:
        self._services = services

    def exposed(self, creature: str, link: Link) -> list[str]:
        sql = "SELECT tools FROM mcp_links WHERE creature = ? AND link = ?"
        chosen = self._services.database.value(sql, creature, link)
        return list(json.loads(chosen) if chosen else USUAL if link == "local" else ())

    def on_xiaozhi(self) -> str | None:
        name: str | None = self._services.database.value("SELECT creature FROM mcp_links WHERE link = 'xiaozhi'")
        return name

    def expose(self, creature: str, link: Link, tools: list[str]) -> None:
        """The xiaozhi link leaves the creature that had it, and closes if it has no tools."""
        database = self._services.database
        with database.transaction(durable=True):
            if tools or link == "local":
                database.write("REPLACE INTO mcp_links VALUES (?, ?, ?)", creature, link, json.dumps(tools))
            else:
                database.write("DELETE FROM mcp_links WHERE creature = ? AND link = ?", creature, link)
            change = events.Changed(f"tools on the {link} MCP link", ", ".join(tools) or "none")
            self._services.journal.record(change, creature)
