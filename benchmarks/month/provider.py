"""A stand-in for Anthropic, with its cache and its bill."""

import hashlib
import json
from datetime import UTC, datetime
from typing import NamedTuple

from genai_prices import Usage, calc_price

from benchmarks.month.contributor import Contributor
from biont.gateway.scripted import Json, json_server
from tests.world import World

# What is assumed of the provider.
BYTES_PER_TOKEN, TOKENS_A_SECOND, TOOL_SECONDS = 3.5, 50, 5
CACHE_SECONDS, LOOK_BACK_BLOCKS, LEAST_CACHED_TOKENS = 300, 20, 4096


def tokens(value: object) -> int:
    return round(len(json.dumps(value)) / BYTES_PER_TOKEN)


def unmarked(block: Json) -> Json:
    return {key: value for key, value in block.items() if key != "cache_control"}


class Cache:
    """Anthropic's prompt cache: a marked prefix is kept for five minutes, and a hit renews it."""

    def __init__(self) -> None:
        self.expiry: dict[bytes, float] = {}

    def split(self, request: Json, now: float) -> tuple[int, int, int]:
        """The prompt's tokens: read from the cache, written to it, and neither."""
        blocks = [*request.get("tools", ()), *request["system"]]
        blocks += [block for message in request["messages"] for block in message["content"]]
        digest, keys, sizes = hashlib.sha256(request["model"].encode()), [], [0]
        for block in map(unmarked, blocks):
            digest.update(json.dumps(block, sort_keys=True).encode())
            keys.append(digest.digest())
            sizes.append(sizes[-1] + tokens(block))
        marks = [at for at, block in enumerate(blocks) if "cache_control" in block]
        marks += [len(blocks) - 1] * ("cache_control" in request)
        marks = [at for at in marks if sizes[at + 1] >= LEAST_CACHED_TOKENS]
        near = {at for mark in marks for at in range(max(0, mark - LOOK_BACK_BLOCKS), mark + 1)}
        hits = [at for at in near if self.expiry.get(keys[at], 0) > now]
        self.expiry |= {keys[at]: now + CACHE_SECONDS for at in marks + hits}
        read, kept = (sizes[max(some, default=-1) + 1] for some in (hits, marks))
        return read, kept - read, sizes[-1] - kept


class Bill(NamedTuple):
    day: str
    job: str
    read: int
    written: int
    plain: int
    output: int
    usd: float
    usd_uncached: float


class Provider:
    """Speaks Anthropic's Messages format, and keeps its own bill. A reply takes simulated time."""

    def __init__(self, model: Contributor) -> None:
        self.model, self.cache = model, Cache()
        self.bills: list[Bill] = []
        self.server = json_server(self.answer)
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        self.world: World

    def answer(self, _path: str, _headers: object, request: Json) -> tuple[int, Json]:
        turn, now = self.model.answer(request), datetime.fromtimestamp(self.world.now, UTC)
        content = [{"type": "text", "text": turn.text}] * bool(turn.text)
        content += [{"type": "tool_use", "id": f"toolu_{len(self.bills)}_{n}"} | c for n, c in enumerate(turn.calls)]
        read, written, plain = self.cache.split(request, self.world.now)
        output = min(tokens(content), request["max_tokens"])

        def price(**cached: int) -> float:
            usage = Usage(input_tokens=read + written + plain, output_tokens=output, **cached)
            priced = calc_price(usage, request["model"], provider_id="anthropic", genai_request_timestamp=now)
            return float(priced.total_price)

        usd = price(cache_read_tokens=read, cache_write_tokens=written)
        self.bills.append(Bill(f"{now:%F}", turn.job, read, written, plain, output, usd, price()))
        self.world.now += output / TOKENS_A_SECOND + TOOL_SECONDS
        usage = {"input_tokens": plain, "output_tokens": output}
        usage |= {"cache_read_input_tokens": read, "cache_creation_input_tokens": written}
        message = {"id": f"msg_{len(self.bills)}", "type": "message", "role": "assistant", "model": request["model"]}
        stop = "tool_use" if turn.calls else "end_turn"
        return 200, message | {"content": content, "stop_reason": stop, "usage": usage}
