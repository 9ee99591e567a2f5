"""Where the money went, and whether the month kept its promises."""

from collections import Counter
from datetime import UTC, datetime

from benchmarks.month.maintainers import Maintainers
from benchmarks.month.provider import Bill
from tests.world import World

CAP = 5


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
