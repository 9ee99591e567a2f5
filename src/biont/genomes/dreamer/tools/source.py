"""Working on your own source. The file tools edit ../mind, and the host's `propose` puts it forward."""

import subprocess
import sys
from pathlib import Path

from work import work_of

from biont.sdk import Run, ToolError, tool
from biont.sdk.diffs import unified

TEST_SECONDS = 120


@tool
def source_diff(run: Run) -> str:
    """Show the status of your own source code: how ../mind differs from the mind that is running."""
    return unified(_files(run.source), _files(run.mind)) or "../mind is the same as the running mind."


@tool
def run_own_tests(run: Run) -> str:
    """Run the tests of your own source code, as it stands in ../mind."""
    run.busy(TEST_SECONDS)
    argv = [sys.executable, "-B", "-m", "unittest"]
    done = subprocess.run(argv, cwd=run.mind, capture_output=True, text=True, errors="replace", timeout=TEST_SECONDS)
    if done.returncode:
        raise ToolError(done.stderr)
    return done.stderr.strip()


@tool
def request_restart(run: Run) -> str:
    """Restart, so that a newly adopted version of your source code takes over. Your work goes on."""
    work_of(run).restart = True
    return "Restarting."


def _files(folder: Path) -> dict[str, bytes]:
    paths = (path for path in folder.rglob("*") if path.is_file() and not {"__pycache__", ".git"} & set(path.parts))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}
