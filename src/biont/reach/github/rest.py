"""GitHub's REST API: signing in, paging and rate limits."""

from typing import Any

from biont.errors import BiontError
from biont.life.services import Services

MAX_BYTES, MAX_PAGES = 10 << 20, 10


class Refused(BiontError):
    """GitHub said no. Its words are outside text, so they are kept apart from the message."""

    def __init__(self, status: int, words: str) -> None:
        super().__init__(f"GitHub answered HTTP {status}.")
        self.words = words


class Rest:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._limited_until = 0.0
        self._strikes = 0

    def token(self) -> str:
        token = self._services.config.env.get("GITHUB_TOKEN", "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BiontError("GITHUB_TOKEN must be set in the host's .env.")
        return token

    async def json(self, method: str, path: str, body: Any = None) -> Any:
        return (await self._send(method, self._root + path, body)).json()

    async def text(self, path: str) -> str:
        return str((await self._send("GET", self._root + path)).text)

    async def pages(self, path: str, key: str = "") -> list[Any]:
        found: list[Any] = []
        url = f"{self._root}{path}{'&' if '?' in path else '?'}per_page=100"
        for _ in range(MAX_PAGES):
            response = await self._send("GET", url)
            found += response.json()[key] if key else response.json()
            if not (url := response.links.get("next", {}).get("url", "")).startswith(self._root):
                break
        return found

    @property
    def _root(self) -> str:
        return self._services.config.settings.github.api_url.rstrip("/") + "/"

    async def _send(self, method: str, url: str, body: Any = None) -> Any:
        import httpx2

        now = self._services.clock()
        if now < self._limited_until:
            raise BiontError(f"GitHub's rate limit is reached. Try again in {self._limited_until - now:.0f} s.")
        headers = {"Accept": "application/vnd.github+json", "Authorization": f"Bearer {self.token()}"}
        try:
            async with httpx2.AsyncClient(timeout=30, trust_env=False) as client:
                for _ in range(4):
                    async with client.stream(method, url, json=body, headers=headers) as stream:
                        content = bytearray()
                        async for chunk in stream.aiter_bytes():
                            content += chunk
                            if len(content) > MAX_BYTES:
                                raise BiontError(f"GitHub's answer is over {MAX_BYTES >> 20} MB.")
                    if method != "GET" or not stream.has_redirect_location:
                        break
                    url, headers = str(stream.url.join(stream.headers["location"])), {}  # the token never follows
        except httpx2.HTTPError as error:
            doubt = " It may have arrived: look before you repeat it." * (method != "GET")
            raise BiontError(f"GitHub did not answer ({type(error).__name__}).{doubt}") from None
        kept = {"link": stream.headers.get("link", "")}
        response = httpx2.Response(stream.status_code, headers=kept, content=bytes(content))
        if stream.status_code in (403, 429) and (wait := self._wait(stream.headers, response.text, now)):
            self._limited_until = now + wait
            raise BiontError(f"GitHub's rate limit is reached. Try again in {wait:.0f} s.")
        self._strikes = 0
        if stream.status_code >= 300:
            raise Refused(stream.status_code, self._services.config.scrub(response.text)[:2000])
        return response

    def _wait(self, headers: Any, words: str, now: float) -> float:
        if headers.get("retry-after", "").isdecimal():
            return max(1.0, float(headers["retry-after"]))
        if headers.get("x-ratelimit-remaining") == "0" and headers.get("x-ratelimit-reset", "").isdecimal():
            return max(1.0, float(headers["x-ratelimit-reset"]) - now)
        if "rate limit" not in words.lower():
            return 0
        self._strikes += 1
        return min(3600, 30 << self._strikes)
