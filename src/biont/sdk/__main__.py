"""Starts one entry point of a genome: JSON in on standard input, JSON out on standard output."""

import gc
import importlib
import json
import os
import sys

from biont.sdk.client import RunOver
from biont.sdk.loopback import use_proxy
from biont.sdk.run import Run


def install_dependencies(run: Run) -> None:
    wanted = json.dumps([sys.version_info[:2], run.input["dependencies"]])
    record = run.home / ".dependencies.json"
    if not run.input["dependencies"] or (record.exists() and record.read_text() == wanted):
        return
    import subprocess  # few wakes get this far, and the others need not load it

    run.busy(run.limits["max_seconds"])
    wheels = run.source / "wheels"
    sources = ["--no-index", "--find-links", str(wheels)] if wheels.is_dir() else ["--retries", "1"]
    if subprocess.run(["pip", "install", "-q", "--user", *sources, "--", *run.input["dependencies"]]).returncode:
        hint = "" if wheels.is_dir() else " A trial has no network, so put their wheels in the genome's wheels/."
        sys.exit(f"Could not install the genome's dependencies: {', '.join(run.input['dependencies'])}.{hint}")
    record.write_text(wanted)
    import site

    site.addsitedir(site.getusersitepackages())  # it may not have existed when Python started
    importlib.invalidate_caches()


def main(entry: str) -> None:
    gc.freeze()  # what is loaded by now stays to the end, so no collection need walk it
    run = Run(json.load(sys.stdin))
    result_stream = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever the mind prints must not mix with its result
    use_proxy()
    install_dependencies(run)
    sys.path.insert(0, str(run.source))
    module, function = entry.split(":")
    try:
        result = getattr(importlib.import_module(module), function)(run)
    except RunOver:
        result = None
    json.dump(result, result_stream)
    result_stream.close()


main(sys.argv[1])
