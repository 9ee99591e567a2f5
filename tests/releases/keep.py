"""Keep a small home, with its two minds, as this checkout writes it. Do so at each release, and never change one.

python -m tests.releases.keep tests/releases/store-N.tar.xz
"""

import sys
import tarfile
import tempfile
from pathlib import Path

from biont.gateway.scripted import ScriptedModel, call
from tests.dreamer.player import Player, fact, finish
from tests.world import World, eventually

KEPT = ("biont.db", "creatures", "lineage", "memories")


def live(world):
    ada = Player(world)
    ada.tell("My cat is called Miso.", call("bash", command="echo quay > harbour.txt"), "Noted.")
    ada.dream(finish(observations=[fact("The owner's cat is called Miso.", "cat is called Miso")]))
    world.post("creatures/ada/pins", text="Never feed the cat twice.")
    world.request("POST", "creatures/ada/notes", [{"id": "key", "text": "The spare key is under the blue pot."}])
    task = {"id": "otter", "messages": ["Write OTTER."], "check": "grep -qx OTTER out.txt", "split": "held-out"}
    world.request("POST", "creatures/ada/tasks", [task])
    with (world.spawn("eve", evolve="free") / "mind/prompt.md").open("a") as prompt:
        prompt.write("\nPurr when content.\n")
    world.post("creatures/eve/proposals", message="Purr")
    eventually(lambda: world.get("creatures/eve/proposals/1")["adopted"])
    world.rest("eve")
    world.post("creatures/eve/stop")
    world.send("Are you there?", "eve")


def impersonal(member):
    """Without checkouts and compiled files, which a host makes again."""
    if "__pycache__" in member.name or ".checkouts" in member.name:
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        world = World(Path(folder), model).start()
        try:
            live(world)
        finally:
            world.stop()
        with tarfile.open(sys.argv[1], "x:xz") as archive:
            for name in KEPT:
                archive.add(world.home.root / name, name, filter=impersonal)
