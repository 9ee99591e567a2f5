"""Building routes is most of what a host's start costs, so each group waits for the first request that needs it."""

from collections import deque
from collections.abc import Callable, Iterable

from fastapi import APIRouter, FastAPI
from starlette.routing import Match
from starlette.types import ASGIApp, Receive, Scope, Send


def with_routes(app: FastAPI, builders: Iterable[Callable[[], APIRouter]]) -> ASGIApp:
    """Answers as if every group had been included, in this order."""
    waiting = deque(builders)

    def is_routed(scope: Scope) -> bool:
        matches = (route.matches(dict(scope))[0] for route in app.routes)
        return scope["path"] != app.openapi_url and Match.FULL in matches

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        while waiting and not is_routed(scope):
            app.router.routes.extend(waiting[0]().routes)  # include_router would build each route a second time
            waiting.popleft()
        await app(scope, receive, send)

    return routed
