"""Runs the owner's coding agent, with the host's gateway in the place of its provider."""

import os
import subprocess
import sys

from biont.sdk.loopback import base_url

NO_KEY = "the-socket-is-the-key"


def main(command: str, instruction: str) -> int:
    settings = {
        "INSTRUCTION": instruction,
        "OPENAI_BASE_URL": base_url(),
        "OPENAI_API_BASE": base_url(),
        "OPENAI_API_KEY": NO_KEY,
        "ANTHROPIC_BASE_URL": base_url().removesuffix("/v1"),
        "ANTHROPIC_API_KEY": NO_KEY,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return subprocess.run(["bash", "-c", command], env=os.environ | settings, check=False).returncode


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
