"""Where a contributor's money goes in a simulated month on $5 a day. See examples/contributor/README.md.

python -m benchmarks.month [--model claude-sonnet-5-5] [--days 30]

The host, the dreamer, its sandbox, git and the ledger are real. The model, its provider and GitHub are scripted.
"""

import argparse
import hashlib
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from genai_prices import Usage, calc_price

os.environ.setdefault("TEST_PATIENCE", "900")  # a wake on the day of the backlog is long

from biont.gateway.scripted import Json, json_server
from tests.reach.github_repos import Repo
from tests.reach.github_site import GitHubSite
from tests.schedules.helpers import jump
from tests.world import World, content_of

REPO, CAP = "acme/sums", 5
PURPOSE = f"Contribute to {REPO} on GitHub, and see each pull request through review."
HOUR, DAY = 3600, 86_400
MONDAY = datetime(2027, 1, 4, tzinfo=UTC).timestamp()
SOURCE = Path(__file__).parents[1] / "src/biont/life"

# What is assumed of the work.
BACKLOG_DAY, BACKLOG = 14, 12  # issues at once; other working days have one or two
FILES_READ, ATTEMPTS = (3, 8), (1, 3)
CHANGES_ASKED = 0.6
PATCH_BYTES, REMARK_BYTES = 1500, 400

# What is assumed of the provider.
BYTES_PER_TOKEN, TOKENS_A_SECOND, TOOL_SECONDS = 3.5, 50, 5
CACHE_SECONDS, LOOK_BACK_BLOCKS, LEAST_CACHED_TOKENS = 300, 20, 4096

TESTS = """import pathlib, unittest

class Modules(unittest.TestCase):
    pass

for path in pathlib.Path("sums").glob("*.py"):
    def test(self, path=path):
        self.assertFalse([line for line in path.read_text().splitlines() if line.startswith("# FAULT")])
    setattr(Modules, f"test_{path.stem}", test)
"""


def prose(size: int) -> str:
    sentence = "The failure comes from how this module treats the edge case, so I will look there and test it. "
    return (sentence * (size // len(sentence) + 1))[:size]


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


class Turn(NamedTuple):
    job: str
    text: str
    calls: tuple[Json, ...] = ()


def call(tool: str, /, **arguments: object) -> Json:
    return {"name": tool, "input": arguments}


def github(tool: str, /, **arguments: object) -> Json:
    return call("use_tool", name=f"github_{tool}", arguments={"repo": REPO} | arguments)


def shell(command: str) -> Json:
    return call("bash", command=f"cd {REPO} && {command}")


def filled(schema: Json) -> object:
    """A form that finds nothing to act on."""
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: filled(schema["properties"][name]) for name in schema["required"]}
    return {"string": prose(150), "boolean": False, "integer": 0, "array": []}[schema["type"]]


Steps = Iterator[list[Json]]
RUN_TESTS = "python -B -m unittest -v"


class Contributor:
    """The model. It learns of work only from its requests, and does one job after another."""

    def __init__(self, repo: Repo, modules: list[str]) -> None:
        self.repo, self.modules = repo, modules
        self.jobs: deque[tuple[str, Steps]] = deque()
        self.job = "setting up"
        self.heard: set[str] = set()
        self.seen = ""
        """The conversation so far."""
        self.branches: dict[int, tuple[str, str]] = {}

    def answer(self, request: Json) -> Turn:
        system = content_of({"content": request["system"]})
        if form := re.search(r"Answer with one JSON object of this schema: (.*)", system):
            return Turn("background thought", json.dumps(filled(json.loads(form[1]))))
        if "asleep and dreaming" in system:
            return Turn("dreams", "", (self.dream(request, deep="deep sleep," in system),))
        if "lives for months" not in system:
            return Turn("background thought", prose(REMARK_BYTES))
        return self.work(request)

    def dream(self, request: Json, deep: bool) -> Json:
        events = re.findall(r"^\[(\d+)\] ", content_of(request["messages"][0]), re.MULTILINE)[-2:]
        facts = [{"text": f"At event {n}: {prose(130)}", "tag": "important", "events": [int(n)]} for n in events]
        diary = {"diary": prose(700), "evaluation": ""} if deep else {}
        return call("finish_dream", observations=facts, reflection=prose(400), briefing=prose(400), **diary)

    def work(self, request: Json) -> Turn:
        last = request["messages"][-1]["content"]
        news = content_of({"content": [block for block in last if block["type"] == "text"]})
        self.seen = json.dumps(request["messages"])
        self.hear(news)
        if "This is your last call for now" in news:
            return Turn(self.job, prose(REMARK_BYTES))
        while self.jobs:
            self.job, steps = self.jobs[0]
            if calls := next(steps, None):
                return Turn(self.job, prose(REMARK_BYTES), tuple(calls))
            self.jobs.popleft()
        if len(request["messages"]) == 1:
            self.job = "green checks and other news" if "Message from" in news else "unprompted wakes"
        return Turn(self.job, prose(REMARK_BYTES))

    def hear(self, news: str) -> None:
        cues: list[tuple[str, str, Callable[..., Steps]]] = [
            (r"You have just been born", "setting up", self.set_up),
            (r"^> \+ Issue (\d+) \(open\) .*: Mend (\S+)", "fixing issues", self.fix),
            (r"^> \+ Review comment (\d+) .*\n> \+ +On pull request (\d+)", "answering reviews", self.revise),
            (r"^Watcher (\d+): .*\n.*\n> \+ Pull request \d+ \(merged\)", "closing after a merge", self.close),
            (r"^> \+ Pull request (\d+) \(open\) by bo", "reviewing others' pull requests", self.review),
        ]
        for pattern, job, steps in cues:
            for found in re.finditer(pattern, news, re.MULTILINE):
                if found[0] not in self.heard:
                    self.heard.add(found[0])
                    self.jobs.append((job, steps(*found.groups())))

    def find_tools(self) -> Steps:
        if "Push what you have committed" not in self.seen:
            yield [call("find_tools", query="github clone, push, pull request, watch")]

    def set_up(self) -> Steps:
        yield from self.find_tools()
        yield [github("clone"), github("watch", what="issues")]
        yield [shell(f"ls sums && {RUN_TESTS}")]

    def patch(self, module: str) -> Json:
        return shell(f"cat >> {module} <<'END'\n# {prose(PATCH_BYTES)}\nEND")

    def fix(self, issue: str, module: str) -> Steps:
        chance, branch = random.Random(issue), f"issue-{issue}"
        yield from self.find_tools()
        yield [github("read", what="thread", number=int(issue)), github("clone")]
        yield [shell(f"git switch -qc {branch} origin/main && git log --oneline | head; {RUN_TESTS}")]
        yield [shell("grep -rn 'def ' sums | head -40")]
        for path in [module, *chance.sample(self.modules, chance.randint(*FILES_READ) - 1)]:
            yield [call("read_file", path=f"{REPO}/{path}")]
        for _ in range(chance.randint(*ATTEMPTS)):
            yield [self.patch(module)]
            yield [shell(RUN_TESTS)]
        yield [shell(f"sed -i '/^# FAULT/d' {module} && {RUN_TESTS}")]
        yield [shell(f"git diff && git commit -qam 'Mend {module}'")]
        opening = {"action": "open_pull_request", "title": f"Close issue {issue}", "text": prose(800)}
        yield [github("push", branch=branch), github("write", branch=branch, **opening)]
        # A cap or a dream may have come between, so the number is not always in the conversation.
        [pull] = [each for each in self.repo.issues.values() if each["title"] == opening["title"]]
        self.branches[pull["number"]] = branch, module
        if pull["state"] == "open":
            yield [github("watch", what=what, number=pull["number"]) for what in ("thread", "checks")]

    def revise(self, comment: str, pull: str) -> Steps:
        branch, module = self.branches[int(pull)]
        yield [shell(f"git switch -q {branch} && git diff origin/main..."), call("read_file", path=f"{REPO}/{module}")]
        yield [self.patch(module)]
        yield [shell(f"{RUN_TESTS}; git commit -qam 'Answer the review'")]
        yield [github("push", branch=branch), github("write", action="reply", review_comment=comment, text=prose(300))]

    def close(self, watcher: str) -> Steps:
        thread, checks = int(watcher), int(watcher) + 1
        yield [call("use_tool", name="cancel_schedule", arguments={"number": each}) for each in (thread, checks)]

    def review(self, pull: str) -> Steps:
        yield from self.find_tools()
        yield [github("read", what=what, number=int(pull)) for what in ("thread", "diff")]
        for path in random.Random(pull).sample(self.modules, 3):
            yield [call("read_file", path=f"{REPO}/{path}")]
        yield [github("write", action="comment", number=int(pull), text=prose(1500))]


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


class Maintainers:
    """The people on GitHub, and the owner."""

    def __init__(self, hub: GitHubSite, files: dict[str, str]) -> None:
        self.repo = hub.create(REPO, files | {"test_sums.py": TESTS})
        self.files, self.chance = files, random.Random(1)
        self.turns = deque(sorted(files))
        self.issue_of: dict[int, int] = {}
        self.reviewed: set[int] = set()
        self.filed = self.merged = 0

    def file_issues(self, day: int) -> None:
        for _ in range(BACKLOG if day == BACKLOG_DAY else self.chance.randint(1, 2)):
            self.turns.rotate()
            module = self.turns[0]
            self.repo.commit({module: f"# FAULT {day}\n{self.files[module]}"}, f"Rework {module}")
            self.repo.open_issue(f"Mend {module}", prose(900))
            self.filed += 1

    def open_pull(self, day: int) -> None:
        self.repo.commit({f"docs/{day}.py": self.chance.choice([*self.files.values()])}, "Add a module", f"bo-{day}")
        self.repo.open_pull("Add a module", f"bo-{day}", body=prose(600))

    def open_pulls(self) -> list[int]:
        pulls = self.repo.pulls
        return [n for n in pulls if self.repo.issues[n]["state"] == "open" and "biont/" in pulls[n]["head"]["ref"]]

    def run_checks(self) -> None:
        checked = {each["head_sha"] for each in self.repo.checks}
        for head in {self.repo.head_of(number) for number in self.open_pulls()} - checked:
            self.repo.check(head, "tests", "success")

    def review(self) -> None:
        """Ask for one change or none, and merge once that is answered."""
        for number in self.open_pulls():
            remarks = [each for each in self.repo.review_comments if each["on"] == number]
            issue = self.repo.issues[int(self.repo.issues[number]["title"].split()[-1])]
            module = issue["title"].split()[-1]
            if not remarks and self.chance.random() < CHANGES_ASKED:
                self.repo.review_comment(number, module, 1, f"On pull request {number}: {prose(300)}")
            elif len(remarks) != 1:
                assert "# FAULT" not in self.repo.git("show", f"{self.repo.head_of(number)}:{module}")
                self.repo.review(number, "APPROVED")
                self.repo.merge(number)
                self.repo.commit({module: self.files[module]}, "Tidy")
                issue["state"] = "closed"
                self.merged += 1


def live(world: World, people: Maintainers, day: int) -> None:
    """Watchers look only when something may have changed: a look that finds nothing costs no money, only time."""

    def at(hour: float, *happenings: Callable[[], None]) -> None:
        world.advance(max(0, MONDAY + day * DAY + hour * HOUR - world.now))
        for happen in happenings:
            happen()
        jump(world)

    def approve() -> None:
        for review in world.get("reviews"):
            world.post(f"reviews/{review['id']}/approve")

    if day % 7 < 5:
        at(9, lambda: people.file_issues(day), *[lambda: people.open_pull(day)] * (day % 7 in (1, 3)))
        at(11, people.run_checks, approve)
        at(14, people.review)
        at(16, people.run_checks)
    world.advance(MONDAY + (day + 1) * DAY - 1 - world.now)


def table(title: str, rows: list[tuple[str, int, float]]) -> None:
    total = sum(usd for *_, usd in rows)
    print(f"\n| {title} | Calls | USD | Share |\n|---|---|---|---|")
    for name, calls, usd in sorted(rows, key=lambda row: -row[2]):
        print(f"| {name} | {calls:,} | {usd:.2f} | {usd / total:.1%} |")


def report(world: World, bills: list[Bill], people: Maintainers, days: int) -> list[str]:
    """Returns the promises that were broken."""
    ledger = world.get("spend", by="activity", days=days)
    table("Activity in the ledger", [(row["activity"], row["calls"], row["usd"]) for row in ledger])
    calls = Counter(bill.job for bill in bills)
    table("Job", [(job, calls[job], sum(bill.usd for bill in bills if bill.job == job)) for job in calls])

    read, written, plain, output, usd, uncached = map(sum, zip(*(bill[2:] for bill in bills), strict=True))
    prompt = read + written + plain
    print(f"\n${usd:.2f} for {len(bills):,} calls; {people.merged} of {people.filed} issues mended and merged.")
    print(f"{prompt:,} tokens in: {read / prompt:.1%} read from the cache, {written / prompt:.1%} written to it.")
    print(f"{output:,} tokens out. With no cache, the same calls would cost ${uncached:.2f}.")

    billed: Counter[str] = Counter()
    for bill in bills:
        billed[bill.day] += bill.usd
    booked = {row["day"]: row["usd"] for row in world.get("spend", by="day", days=days)}
    stops = [each for each in world.entries("state") if "daily budget" in each["data"]["detail"]]
    capped = sorted({f"{datetime.fromtimestamp(stop['time'], UTC):%F}" for stop in stops})
    print("Days that reached the cap:", ", ".join(f"{day} (${billed[day]:.2f})" for day in capped) or "none")
    gap = max(abs(booked.get(day, 0) - billed[day]) for day in {*billed, *booked})
    print(f"The dearest day cost ${max(billed.values()):.2f}. Ledger and bill differ by ${gap:.6f} a day at most.")
    failed = [each["text"] for each in world.events("tool_result") if each["failed"]]
    broken = [f"a step failed: {text[:300]}" for text in failed if "FAILED (failures=" not in text]
    broken += [f"{day} cost ${cost:.2f}" for day, cost in billed.items() if cost > CAP]
    broken += ["the ledger differs from the bill"] * (gap > 0.001)
    broken += ["it got stuck"] * any(each["state"] == "stuck" for each in world.events("state"))
    watchers = len(world.get("creatures/ada/schedules"))
    broken += [f"{watchers} watchers are left"] * (watchers > 1 + 2 * len(people.open_pulls()))
    return broken + ["nothing was merged"] * (not people.merged)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="claude-opus-4-6", help="one of Anthropic's that genai-prices knows")
    parser.add_argument("--days", type=int, default=30, choices=range(2, 367), metavar="N")
    options = parser.parse_args()
    files = {f"sums/{path.name}": path.read_text() for path in sorted(SOURCE.glob("[a-z]*.py"))}
    started = time.monotonic()
    with tempfile.TemporaryDirectory() as folder, GitHubSite(Path(folder) / "github") as hub:
        people = Maintainers(hub, files)
        provider = Provider(Contributor(people.repo, [*files]))
        world = provider.world = World(Path(folder), SimpleNamespace(url=provider.url))
        world.now = MONDAY
        world.env |= {"ANTHROPIC_API_KEY": "scripted-provider-key", "ANTHROPIC_BASE_URL": provider.url}
        world.configure(roles={"main": f"anthropic:{options.model}"}, budget={"daily": CAP})
        world.configure(schedules={"max_own": 50})  # two watchers for each pull request of the backlog
        hub.serve(world)
        try:
            world.start().request("PUT", "panic")  # so that it has its repository when it first wakes
            world.spawn(genome="dreamer", manual=False, purpose=PURPOSE)
            world.request("PUT", "creatures/ada/github", {"repos": [REPO], "standing": True})
            world.request("DELETE", "panic")
            for day in range(options.days):
                live(world, people, day)
                spent, seconds = world.status()["spent_today_usd"], time.monotonic() - started
                print(f"Day {day + 1}: ${spent:.2f}, {people.merged} merged so far ({seconds:.0f} s)", flush=True)
            broken = report(world, provider.bills, people, options.days)
        finally:
            world.stop()
    sys.exit(f"Broken: {'; '.join(broken)}" if broken else None)


if __name__ == "__main__":
    main()
