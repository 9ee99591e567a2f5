"""The set-up script's decisions, with programs that only note how they were called."""

import os
import pty
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


def with_programs(folder, **programs):
    for name, body in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(folder)}


def mac(folder, **programs):
    """Nothing is on its PATH but a few basics and the stand-ins, so no real Docker can be found."""
    for name in ("bash", "dirname"):
        (folder / name).unlink(missing_ok=True)
        (folder / name).symlink_to(shutil.which(name))
    env = with_programs(folder, uname="echo Darwin", **programs) | {"PATH": str(folder)}
    return subprocess.run([SCRIPTS / "up"], env=env, capture_output=True, text=True)


def test_on_macos_it_says_what_docker_lacks(tmp_path):
    assert "Install Docker Desktop" in mac(tmp_path).stderr
    assert "lacks Compose" in mac(tmp_path, docker="false").stderr
    stopped = f'[ "$1" = compose ] || [ -e {tmp_path}/started ] && echo 0123abcd'
    assert "Docker is not running" in mac(tmp_path, docker=stopped, open="false").stderr
    done = mac(tmp_path, open=f'[ "$*" = "-a Docker" ] && : > {tmp_path}/started')
    assert done.returncode == 1
    assert "Waiting for Docker" in done.stderr and "already running" in done.stderr


@pytest.mark.parametrize("answer", ["y", "n", None])
def test_sudo_runs_only_after_a_yes(tmp_path, answer):
    env = with_programs(tmp_path, id="echo 1000", sudo=f'echo "$@" > {tmp_path}/ran', **{"apt-get": "true"})
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    script = f"source {SCRIPTS}/setup.sh; install_programs no-such-program:its-package sh:dash"
    stdin = terminal if answer else subprocess.DEVNULL
    done = subprocess.run(["bash", "-c", script], env=env, stdin=stdin, capture_output=True, text=True)
    assert "its-package" in done.stderr
    assert "dash" not in done.stderr
    assert (tmp_path / "ran").exists() == (done.returncode == 0) == (answer == "y")
