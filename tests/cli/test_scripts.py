"""The set-up script's decisions, with programs that only note how they were called."""

import os
import pty
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


def with_programs(folder, **programs):
    for name, body in programs.items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}", "HOME": str(folder)}


def test_on_macos_it_prints_the_way_in(tmp_path):
    env = with_programs(tmp_path, uname="echo Darwin")
    done = subprocess.run([SCRIPTS / "up"], env=env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "limactl" in done.stderr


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
