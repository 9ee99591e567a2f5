"""The host's side of the embedding worker: start it on demand, end it when idle, and remember a failure."""

import asyncio
import base64
import contextlib
import json
import sys
from dataclasses import dataclass

from biont.clock import Clock
from biont.config import Config
from biont.recall import model_files

RETRY_SECONDS = 900
QUICK_SECONDS, PATIENT_SECONDS = 0.25, 60  # how long a search waits for the worker
LOAD_SECONDS, ANSWER_SECONDS = 1800, 120
REMEDY = "Check recall.model and the network; `biont recall NAME --rebuild` tries again at once."


@dataclass(frozen=True)
class Failure:
    model: str
    time: float
    text: str


class Embedder:
    def __init__(self, config: Config, clock: Clock) -> None:
        self._config = config
        self._clock = clock
        self._turn = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._loaded: str | None = None
        self._failure: Failure | None = None
        self._idle: asyncio.Task[None] | None = None
        self._exchanges: set[asyncio.Task[list[bytes] | None]] = set()

    @property
    def model(self) -> str:
        return self._config.settings.recall.model.strip()

    @property
    def warm(self) -> bool:
        return self._loaded == self.model and self._process is not None and self._process.returncode is None

    @property
    def fetched(self) -> bool:
        return not model_files.lacking(self.model, self._config.child_environ())

    def problem(self) -> str | None:
        """Why the last try failed, or why the next one would."""
        return self._obstacle() or (self._failure.text if self._failure and self._failure.model == self.model else None)

    def forget_failure(self) -> None:
        self._failure = None

    async def embed(self, model: str, texts: list[str], *, may_start: bool) -> list[bytes] | None:
        """A vector for each text, or None if there are none to be had."""
        exchange = asyncio.create_task(self._exchange(model, texts, may_start))
        self._exchanges.add(exchange)
        exchange.add_done_callback(self._exchanges.discard)
        return await asyncio.shield(exchange)  # an answer left in the pipe would go to the next caller

    async def close(self) -> None:
        tasks = [*self._exchanges, *filter(None, [self._idle])]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._end()

    def _obstacle(self) -> str | None:
        offline = self._config.settings.gateway.mode == "offline"
        return model_files.obstacle(self.model, self._config.child_environ(), offline)

    def _worth_trying(self) -> bool:
        failure = self._failure
        just_failed = failure and failure.model == self.model and self._clock() < failure.time + RETRY_SECONDS
        return bool(self.model) and not just_failed and not self._obstacle()

    async def _exchange(self, model: str, texts: list[str], may_start: bool) -> list[bytes] | None:
        async with self._turn:
            if model != self.model or not (self.warm or (may_start and self._worth_trying())):
                return None
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(ANSWER_SECONDS if self.warm else LOAD_SECONDS):
                    answer = await self._ask(model, texts)
            except (OSError, ValueError) as error:
                answer = {"error": str(error) or "it did not answer in time"}
            if not isinstance(vectors := answer.get("vectors"), list):
                text = f"{model} could not be used ({answer['error']}). {REMEDY}"
                self._failure = Failure(model, self._clock(), self._config.scrub(text))
                await self._end()
                return None
            self._loaded, self._failure = model, None
            self._idle = asyncio.create_task(self._end_when_idle())
            return [base64.b64decode(vector) for vector in vectors]

    async def _ask(self, model: str, texts: list[str]) -> dict[str, object]:
        if not self.warm:
            await self._end()
            self._process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "biont.recall.worker", model),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.DEVNULL,
                env=self._config.child_environ(),
                start_new_session=True,
                limit=16 << 20,
            )
        assert self._process and self._process.stdin and self._process.stdout
        self._process.stdin.write(json.dumps(texts).encode() + b"\n")
        line = await self._process.stdout.readline()
        return dict(json.loads(line)) if line else {"error": "its worker ended, perhaps for lack of memory"}

    async def _end_when_idle(self) -> None:
        await asyncio.sleep(self._config.settings.recall.idle_seconds)
        await self._end()

    async def _end(self) -> None:
        process, self._process, self._loaded = self._process, None, None
        if process:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()
