"""Biont's dreamer beside four other agents, on the same 50 scripted shell commands.

python -m benchmarks.peers [RUNS]

The peers are installed into ~/.cache/biont/peers. Everything then runs with no network but loopback, on a read-only
system with an empty home.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks.latency import running_host
from benchmarks.stepper import MODEL, Stepper

PEERS = Path.home() / ".cache/biont/peers"
PACKAGES = ("nanobot-ai==0.3.5", "mini-swe-agent==2.4.6", "hermes-agent==0.19.0", "letta==0.34.12")
TASK, PATIENCE = "Run the commands.", 90
QUIET = {"DO_NOT_TRACK": "1", "LETTA_CODE_TELEM": "0", "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LANG": "C.UTF-8"}
Command = tuple[list[str], dict[str, str]]


def program(package: str, name: str) -> str:
    return str(PEERS / package / "bin" / name)


def write(path: Path, settings: object) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(settings))


def nanobot(home: Path, url: str) -> Command:
    defaults = {"provider": "custom", "model": MODEL}
    write(home / ".nanobot/config.json", {"agents": {"defaults": defaults}, "providers": {"custom": {"apiBase": url}}})
    return [program("nanobot-ai", "nanobot"), "agent", "-m", TASK], {}


def mini(_home: Path, url: str) -> Command:
    env = {
        "OPENAI_API_BASE": url,
        "OPENAI_API_KEY": "x",
        "MSWEA_CONFIGURED": "true",
        "MSWEA_COST_TRACKING": "ignore_errors",
    }
    return [
        program("mini-swe-agent", "mini"),
        "-m",
        f"openai/{MODEL}",
        "-t",
        TASK,
        "-y",
        "-l",
        "0",
        "--exit-immediately",
    ], env


def hermes(home: Path, url: str) -> Command:
    write(home / ".hermes/config.yaml", {"model": {"provider": "custom", "base_url": url, "default": MODEL}})
    return [program("hermes-agent", "hermes"), "--oneshot", TASK], {}


def letta(home: Path, url: str) -> Command:
    command = [program("letta", "letta"), "--backend", "local"]
    connect = [*command, "connect", "openai-compatible", "--base-url", url, "--api-key", "x"]
    subprocess.run(connect, env=environment(home), cwd=home, capture_output=True, check=True, timeout=PATIENCE)
    return [*command, "-p", TASK, "--new-agent", "--yolo"], {}


def environment(home: Path) -> dict[str, str]:
    return QUIET | {"HOME": str(home), "TMPDIR": str(home), "PATH": "/usr/local/bin:/usr/bin:/bin"}


def run_peer(prepare: Callable[[Path, str], Command], model: Stepper) -> float:
    """Returns when it was started."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, tempfile.TemporaryFile("w+") as log:
        argv, env = prepare(home := Path(folder), model.url)
        streams, started = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}, time.perf_counter()
        with subprocess.Popen(argv, env=environment(home) | env, cwd=home, start_new_session=True, **streams) as peer:
            while not model.finished.wait(0.2) and peer.poll() is None and time.perf_counter() < started + PATIENCE:
                pass
            if peer.poll() is None:
                os.killpg(peer.pid, 9)
        log.seek(0)
        assert model.finished.is_set(), (
            f"{prepare.__name__} stopped after {len(model.steps())} steps: {log.read()[-1500:]}"
        )
        return started


def run_biont(model: Stepper) -> float:
    """Returns when the message was sent to the sleeping creature."""
    with running_host(model.url, more="context = 200000") as client:
        for name in ("earlier", "measured"):  # a host runs for months, so its very first wake is left out
            model.seen.clear()
            model.finished.clear()
            client.request("POST", "creatures", body={"name": name, "purpose": "Run commands.", "manual": True})
            started = time.perf_counter()
            client.request("POST", "creatures", name, "messages", body={"text": TASK})
            assert model.finished.wait(PATIENCE), f"Biont stopped after {len(model.steps())} steps"
            client.request("POST", "creatures", name, "stop")
        return started


def measure(runs: int) -> None:
    """Each goes once unmeasured, to warm the disk's cache. Then they take turns."""
    results: dict[str, list[dict[str, float]]] = {}
    for number in range(runs + 1):
        for peer in (None, nanobot, mini, hermes, letta):
            with Stepper() as model:
                figures = model.figures(run_peer(peer, model) if peer else run_biont(model))
                model.shutdown()
            results.setdefault(peer.__name__ if peer else "biont", []).extend([figures] * bool(number))
            print(".", end="", flush=True)
    for name, each in results.items():
        print(f"\n{name}:", *(f"{statistics.median(run[key] for run in each):,.1f} {key};" for key in each[0]), end="")
    print(f"\nMedians of {runs}; load {os.getloadavg()[0]:.1f}")


def install() -> None:
    uv = [sys.executable, "-m", "uv", "-q"]
    for package in PACKAGES:
        print("Installing", package, flush=True)
        folder = PEERS / package.partition("=")[0]
        subprocess.run([*uv, "venv", "--allow-existing", "--python", sys.executable, folder], check=True)
        subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, package], check=True)


if __name__ == "__main__":
    install()
    with tempfile.TemporaryDirectory() as scratch:
        walls = ["--ro-bind", "/", "/", "--bind", scratch, scratch, "--setenv", "TMPDIR", scratch, "--dev", "/dev"]
        walls += ["--bind", "/proc", "/proc", "--unshare-net", "--die-with-parent"]
        code = f"from benchmarks.peers import measure; measure({int(sys.argv[1]) if sys.argv[1:] else 3})"
        sys.exit(subprocess.run(["bwrap", *walls, sys.executable, "-c", code]).returncode)
