"""The owner's routes for gardens, their mail and their boards. A creature is moved by changing its terms."""

from typing import Annotated, Any

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from biont.errors import NotFound
from biont.host import Host
from biont.reach.garden.records import State
from biont.store.journal import NEWEST

Count = Annotated[int, Query(ge=1, le=1000)]
Number = Annotated[int, Query(ge=0, le=NEWEST)]


class GardenView(BaseModel):
    name: str
    creatures: list[str] = Field(description="Empty if all have moved away, and only their mail is left.")


class MailView(BaseModel):
    id: int
    time: float
    garden: str
    sender: str
    recipient: str | None = Field(description="Null for a post.")
    subject: str
    text: str
    data: dict[str, Any] | None
    state: State
    reply_to: int | None
    thread: int = Field(description="The letter that began it.")


def mail_routes(host: Host) -> APIRouter:
    router = APIRouter(prefix="/api")
    services, records = host.services, host.gardens.records

    def names() -> list[str]:
        sql = "SELECT garden FROM creatures UNION SELECT garden FROM mail WHERE state != 'erased' ORDER BY 1"
        return [row["garden"] for row in services.database.all(sql)]

    def known(garden: str | None) -> str | None:
        if garden is not None and (garden := garden.strip().lower()) not in names():
            raise NotFound(f"There is no garden {garden[:80]!r}. `biont garden` shows those there are.")
        return garden

    @router.get("/gardens")
    async def list_gardens() -> list[GardenView]:
        return [
            GardenView(name=name, creatures=[each.name for each in services.creatures.in_garden(name)])
            for name in names()
        ]

    @router.get("/mail")
    async def list_mail(
        garden: str | None = None,
        creature: str | None = None,
        thread: Annotated[int | None, Query(ge=0, le=NEWEST, description="Any letter of it.")] = None,
        before: Number = NEWEST,
        limit: Count = 50,
    ) -> list[MailView]:
        """The latest letters, oldest first."""
        if thread is not None:
            if not (letter := records.find(thread)) or not letter.recipient:
                raise NotFound(f"There is no letter {thread}. `biont mail` shows those there are.")
            thread = letter.thread
        name = None if creature is None else services.creatures.get(creature).name
        found = records.letters(known(garden), name, limit, thread=thread, before=before)
        return [MailView(**each.shown()) for each in found]

    @router.get("/board")
    async def list_posts(garden: str | None = None, before: Number = NEWEST, limit: Count = 50) -> list[MailView]:
        """The latest posts, oldest first."""
        return [MailView(**each.shown()) for each in records.posts(known(garden), limit, before=before)]

    return router
