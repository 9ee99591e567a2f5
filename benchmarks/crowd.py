"""One host with many creatures: 50 at work at once, and then 1,000 asleep.

python -m benchmarks.crowd
"""

import json
import os
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psutil

from benchmarks.latency import running_host, wait_until
from biont.cli.client import Client
from biont.gateway.scripted import Json, Reply, ScriptedModel, call

AWAKE, STEPS, ASLEEP, WATCHED_SECONDS = 50, 10, 1000, 60


def spawn(client: Client, numbers: range) -> None:
    for number in numbers:
        client.request("POST", "creatures", body={"name": f"c{number}", "purpose": f"Be #{number}#.", "manual": True})
        print("." * (number % 50 == 0), end="", flush=True)


def at_work(client: Client, model: ScriptedModel) -> None:
    everyone, moments = threading.Barrier(AWAKE), defaultdict(list)

    def work(request: Json) -> Reply | str:
        done = sum(each["role"] == "tool" for each in request["messages"])
        if not done:
            everyone.wait(100)
        moments[json.dumps(request["messages"]).split("#")[1]].append(time.perf_counter())
        return call("bash", command=f"echo {done}") if done < STEPS else "Done."

    def ask(number: int) -> str:
        message = client.request("POST", "creatures", f"c{number}", "messages", body={"text": "Work."})
        return str(client.request("GET", "messages", str(message["id"]), wait=120)["status"])

    model.then = work
    spawn(client, range(AWAKE))
    with ThreadPoolExecutor(AWAKE) as owners:
        answered = list(owners.map(ask, range(AWAKE))).count("answered")
    began, ends = min(each[0] for each in moments.values()), sorted(each[-1] for each in moments.values())
    gaps = [later - first for each in moments.values() for first, later in pairwise(each)]
    print(f"\n{answered} of {AWAKE} answered; {len(gaps)} steps at {len(gaps) / (ends[-1] - began):.0f} a second.")
    print(f"The first finished after {ends[0] - began:.1f} s and the last after {ends[-1] - began:.1f} s.")
    print(f"The longest wait between two steps of one creature was {max(gaps):.1f} s.")


def asleep(client: Client, model: ScriptedModel) -> None:
    spawn(client, range(AWAKE, ASLEEP))
    wait_until(lambda: {each["state"] for each in client.request("GET", "creatures")} == {"asleep"}, "all to sleep")
    host = psutil.Process(client.address["pid"])
    calls, before = len(model.requests), sum(host.cpu_times()[:4])
    time.sleep(WATCHED_SECONDS)
    share = (sum(host.cpu_times()[:4]) - before) / WATCHED_SECONDS
    memory = [each.memory_info().rss >> 20 for each in (host, *host.children(recursive=True))]
    print(f"\n{ASLEEP:,} asleep: {memory[0]} MB (its children: {memory[1:]}), {share:.2%} of a core,", end=" ")
    print(f"{len(model.requests) - calls} model calls in {WATCHED_SECONDS} s; load {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    with ScriptedModel() as scripted, running_host(scripted.url) as owner:
        at_work(owner, scripted)
        asleep(owner, scripted)
