"""Searching GitHub for the repositories of one topic. It needs no token, and uses one that is set."""

from urllib.parse import urlencode

from pydantic import BaseModel, Field, ValidationError

from biont.errors import BiontError
from biont.reach.github.rest import HEADERS
from biont.reach.github.server import RateLimit, Server
from biont.world.fetching import Request, fetch
from biont.world.outlet import Unreachable

MAX_FOUND, MAX_WORDS = 100, 200


class Found(BaseModel):
    full_name: str = Field(pattern=r"^[\w.-]+/[\w.-]+$")
    description: str | None = None
    stargazers_count: int = 0


class Results(BaseModel):
    total_count: int
    incomplete_results: bool = False
    items: list[Found]


class Topics:
    def __init__(self, server: Server) -> None:
        self._server = server
        self._limit = RateLimit()  # GitHub counts searches apart from all else

    async def search(self, topic: str, words: str) -> Results:
        """The most starred first."""
        server, config, clock = self._server, self._server.services.config, self._server.services.clock
        if len(words) > MAX_WORDS:
            raise BiontError(f"A search has at most {MAX_WORDS} characters.")
        terms = [f'"{word}"' for word in words.replace('"', " ").replace("\\", " ").split()]  # so none is a qualifier
        query = {"q": " ".join([f"topic:{topic}", *terms]), "sort": "stars", "order": "desc", "per_page": MAX_FOUND}
        signed = {"Authorization": f"Bearer {server.token()}"} if config.env.get("GITHUB_TOKEN") else {}
        url = f"{server.api_url}/search/repositories?{urlencode(query, errors='replace')}"
        self._limit.check(clock())
        response = await fetch(server.own_outlet(), Request(url, "GET", HEADERS, b"", signed), server.authorities)
        self._limit.heed(response.status, response.headers, response.text, clock())
        if response.status == 401:
            raise BiontError("GitHub does not accept GITHUB_TOKEN. Renew it, or unset it: a search needs none.")
        if response.status >= 300:
            raise Unreachable(f"GitHub answered the search with HTTP {response.status}. Try again later.")
        try:
            return Results.model_validate_json(config.scrub(response.text))
        except ValidationError:
            raise Unreachable("The answer is not GitHub's. Check the setting github.api_url.") from None
