"""Root and an ordinary user take different paths through bubblewrap, so root also tries the other one."""

import os
import subprocess
import sys
from pathlib import Path

from biont.sandbox.bubblewrap import namespace_remedy

CHECKOUT = Path(__file__).parents[2]
NOBODY = "65534"


def as_nobody(argv):
    """Wrap a command so that it runs as nobody, with a way to the interpreter and the checkout even under /root."""
    needed = {Path(sys.base_prefix).resolve(), Path(sys.prefix).resolve(), CHECKOUT}
    closed = {folder for path in needed for folder in path.parents if not folder.stat().st_mode & 0o001}
    steps = ["set -e", "stash=$(mktemp -d)", "mount -t tmpfs none $stash"]
    steps += [f"mkdir $stash/{n}; mount --bind '{path}' $stash/{n}" for n, path in enumerate(sorted(needed))]
    steps += [f"mkdir -p '{folder}'; mount -t tmpfs -o mode=755 none '{folder}'" for folder in sorted(closed)]
    steps += [f"mkdir -p '{path}'; mount --bind $stash/{n} '{path}'" for n, path in enumerate(sorted(needed))]
    steps += ["umount -R $stash; rmdir $stash; mkdir -p /dev/shm; mount -t tmpfs none /dev/shm"]
    steps += [f"cd '{CHECKOUT}'; exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups \"$@\""]
    return ["unshare", "--mount", "sh", "-c", "\n".join(steps), "sh", *argv]


def test_an_ordinary_user_passes_conformance_and_runs_a_whole_wake():
    chosen = [
        "tests/sandbox/test_conformance.py",
        "tests/life/test_supervisor.py",
        "-k",
        "conformance or birth or destroy",
    ]
    argv = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *chosen]
    env = {"PATH": os.environ["PATH"], "HOME": "/dev/shm", "HYPOTHESIS_STORAGE_DIRECTORY": "/dev/shm/hypothesis"}
    done = subprocess.run(
        argv if os.geteuid() else as_nobody(argv), env=env, cwd=CHECKOUT, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_ubuntus_limit_on_namespaces_has_its_own_remedy(tmp_path):
    switch = tmp_path / "apparmor_restrict_unprivileged_userns"
    assert "max_user_namespaces" in namespace_remedy("/usr/bin/bwrap", switch)
    switch.write_text("1\n")
    assert "apparmor_parser" in namespace_remedy("/usr/bin/bwrap", switch)
