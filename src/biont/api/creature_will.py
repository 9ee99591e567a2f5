"""The routes on a run's socket that serve a mind's own will: what its owner wants, and what it has decided."""

import json

from fastapi import APIRouter, Request
from pydantic import BaseModel, Field

from biont.api.creature_requests import EVENT_BYTES, body, run_of
from biont.gateway.wire import Json
from biont.life.services import Services
from biont.store import events

RATINGS = 30


class Decision(BaseModel):
    choice: str = Field(min_length=1, max_length=40)
    reason: str = Field(max_length=2000)
    subject: str = Field("", max_length=100)


def will_routes(services: Services) -> APIRouter:
    router = APIRouter(prefix="/v1")

    def decision_of(run: int) -> Json | None:
        sql = "SELECT time, data FROM events WHERE run = ? AND kind = 'decision' ORDER BY id DESC LIMIT 1"
        row = services.database.one(sql, run)
        return json.loads(row["data"]) | {"time": row["time"]} if row else None

    @router.get("/guidance")
    async def guidance(request: Request) -> Json:
        creature = services.creatures.get(run_of(request).creature)
        directive = services.directives.of(creature.name)
        sql = "SELECT run, rating FROM feedback WHERE creature = ? ORDER BY run DESC LIMIT ?"
        rated = services.database.all(sql, creature.name, RATINGS)
        return {
            "directive": vars(directive) if directive else None,
            "feedback": [dict(row) | {"decision": decision_of(row["run"])} for row in rated],
            "background": creature.background and not creature.manual,
        }

    @router.post("/decisions")
    async def decide(request: Request) -> None:
        run, decision = run_of(request), await body(Decision, request)
        run.charge(len(await request.body()) + EVENT_BYTES)
        event = events.Decision(decision.choice, decision.reason, decision.subject)
        services.journal.record(event, run.creature, run.id)

    return router
