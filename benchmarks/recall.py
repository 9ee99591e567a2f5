"""Measure recall through a real host and the real commands.

python benchmarks/recall.py quality LOCOMO_FOLDER [--words-alone]
python benchmarks/recall.py speed LOCOMO_FOLDER [--memories 100000]
"""

import argparse
import contextlib
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from biont.cli.client import Client
from biont.gateway.scripted import ScriptedModel

BIONT = (sys.executable, "-m", "biont")
# A creature needs a model to be spawned. This one counts its calls, of which recall must make none.
SCRATCH = "# A scratch home of benchmarks/recall.py"
CONFIG = """{mark}
roles.main = "unused"
{recall}
[models.unused]
id = "unused"
base_url = "{url}"
price = {{ input = 0, output = 0 }}
"""
WORDS_A_MEMORY, MEMORIES_A_THREAD = 24, 20


def biont(*arguments: object) -> str:
    return subprocess.run([*BIONT, *map(str, arguments)], check=True, stdout=subprocess.PIPE, text=True).stdout


@contextlib.contextmanager
def running_host(words_alone: bool, kept: Path | None) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        home = (kept or Path(folder)).resolve()
        home.mkdir(exist_ok=True)
        os.environ["BIONT_HOME"] = str(home)
        recall = 'recall.model = ""' if words_alone else ""
        (home / "config.toml").write_text(CONFIG.format(mark=SCRATCH, recall=recall, url=model.url))
        (home / "host.json").unlink(missing_ok=True)
        argv = [*BIONT, "up", "--port", "0", "--no-browser"]
        with subprocess.Popen(argv, cwd=home, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as host:
            try:
                while not (home / "host.json").exists():
                    if host.poll() is not None:
                        sys.exit("The host did not start.")
                    time.sleep(0.05)
                yield home
                print(f"language-model calls: {len(model.requests)}")
            finally:
                host.terminate()


def read_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def spawn_with(name: str, notes: Path) -> None:
    if name not in {creature["name"] for creature in json.loads(biont("list", "--json"))}:
        biont("spawn", name, "--purpose", "Remember.", "--manual")
    biont("remember", name, notes)
    if problem := Client().request("PUT", "creatures", name, "index", wait=60)["problem"]:
        sys.exit(f"The figures would be those of words alone: {problem}")


def quality(data: Path, home: Path) -> None:
    everything = []
    for notes in sorted(data.glob("*.notes.jsonl")):
        name = notes.name.split(".")[0]
        questions = read_lines(data / f"{name}.questions.jsonl")
        spawn_with(name, notes)
        queries = home / "queries.txt"
        queries.write_text("".join(" ".join(each["question"].split()) + "\n" for each in questions))
        answers = map(json.loads, biont("recall", name, "--batch", queries, "-k", 10).splitlines())
        shares = [
            len({hit["id"] for hit in hits} & set(question["evidence"])) / len(set(question["evidence"]))
            for question, hits in zip(questions, answers, strict=True)
        ]
        everything += shares
        print(f"{name}: Recall@10 {statistics.mean(shares):.4f} over {len(shares)} questions")
    print(f"all: Recall@10 {statistics.mean(everything):.4f} over {len(everything)} questions")


def speed(data: Path, home: Path, memories: int) -> None:
    """Distinct runs of words from the conversations, so that words are as common as in real talk."""
    chance = random.Random(0)
    turns = [turn for path in sorted(data.glob("*.notes.jsonl")) for turn in read_lines(path)]
    words = [word for turn in turns for word in turn["text"].split()]
    notes: dict[str, str] = {}
    while len(notes) < memories:
        starts = [chance.randrange(len(words)) for _ in range(2)]
        text = " ".join(word for start in starts for word in words[start : start + WORDS_A_MEMORY // 2])
        turn = chance.choice(turns)
        facts = {"author": turn["author"], "time": turn["time"], "thread": len(notes) // MEMORIES_A_THREAD}
        notes.setdefault(text, json.dumps({"text": text, **facts}))
    (home / "notes.jsonl").write_text("\n".join(notes.values()))
    began = time.perf_counter()
    spawn_with("many", home / "notes.jsonl")
    print(f"remembered {memories:,} in {time.perf_counter() - began:.0f} s")
    client, times = Client(), []
    for question in (each for path in sorted(data.glob("*.questions.jsonl")) for each in read_lines(path)):
        began = time.perf_counter()
        client.request("POST", "creatures", "many", "recall", body={"query": question["question"]})
        times.append((time.perf_counter() - began) * 1000)
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{len(times)} queries: median {median:.1f} ms, 95th percentile {slow:.1f} ms, first {times[0]:.0f} ms")
    print(f"load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    print(f"index: {(home / 'recall/many.db').stat().st_size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=("quality", "speed"))
    parser.add_argument("data", type=Path, help="a folder of N.notes.jsonl and N.questions.jsonl")
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--words-alone", action="store_true")
    parser.add_argument("--keep", type=Path, help="a scratch home to keep, so that a second run embeds nothing")
    options = parser.parse_args()
    if not any(options.data.glob("*.notes.jsonl")):
        parser.error(f"{options.data} holds no N.notes.jsonl")
    if options.keep and (config := options.keep / "config.toml").exists() and SCRATCH not in config.read_text():
        parser.error(f"{options.keep} is a home in real use; give a new folder")
    with running_host(options.words_alone, options.keep) as home:
        print(f"embedding model: {'none' if options.words_alone else 'the default'}")
        quality(options.data, home) if options.measure == "quality" else speed(options.data, home, options.memories)


if __name__ == "__main__":
    main()
