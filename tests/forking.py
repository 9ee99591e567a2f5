"""The `biont` command as a fork of a process that has its modules loaded, which takes seconds for a host."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from biont.cli import main

PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "tests.preloaded"])


def _become(arguments, env, folder, streams):
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND if number else os.O_RDONLY), number)
    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    sys.argv, sys.stdin = ["biont", *arguments], open(0)  # noqa: SIM115
    main()


class Forked:
    """As much of a Popen as the tests use. `streams` are the paths of standard input, output and error."""

    def __init__(self, arguments, env, folder, streams):
        self._process = PROCESSES.Process(target=_become, args=(arguments, env, folder, streams), daemon=True)
        self._process.start()
        self.pid, self.kill, self.terminate = self._process.pid, self._process.kill, self._process.terminate

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            self.kill()
            raise subprocess.TimeoutExpired("biont", timeout)
        return self.poll()


def run(arguments, env, folder, stdin, timeout):
    with tempfile.TemporaryDirectory() as scratch:
        given, *outputs = streams = [Path(scratch, name) for name in ("in", "out", "error")]
        given.write_text(stdin)
        code = Forked(arguments, env, folder, streams).wait(timeout)
        return subprocess.CompletedProcess(arguments, code, *(path.read_text() for path in outputs))
