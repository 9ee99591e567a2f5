"""Homes that earlier releases wrote open whole, and the minds in them still work."""

import tarfile
from pathlib import Path

import pytest

from biont.gateway.scripted import call
from tests.dreamer.player import finish, is_dream, system_of
from tests.world import eventually


@pytest.mark.parametrize("kept", ["store-6.tar.xz"])
def test_an_old_home_opens_and_its_old_minds_work_dream_and_roll_back(cold_world, model, kept):
    with tarfile.open(Path(__file__).with_name(kept)) as archive:
        archive.extractall(cold_world.home.root, filter="data")
    world = cold_world.start()
    model.then = lambda request: finish()(request) if is_dream(request) else "Done."
    assert world.get("host")["spent_total_usd"] > 0
    assert "blue pot" in world.post("creatures/ada/recall", query="spare key")[0]["text"]
    assert "Miso" in world.get("creatures/ada/dreams/1")["diff"]
    assert "otter" in str(world.get("creatures/ada/tasks"))

    world.advance(3600)
    model.script += [call("bash", command="cat harbour.txt"), "It says quay."]
    assert world.ask("What does harbour.txt say?")["reply"] == "It says quay."
    assert world.events("tool_result")[-1]["text"].strip() == "quay"
    assert all(words in system_of(model.requests[-1]) for words in ("called Miso", "Never feed the cat twice."))
    world.post("creatures/ada/dreams")
    eventually(lambda: world.events("dream")[-1] | {"text": ""} == {"number": 2, "outcome": "committed", "text": ""})

    world.post("creatures/eve/start")
    assert world.rest("eve")["waiting_messages"] == 0
    assert "Purr when content." in system_of(model.requests[-1])
    world.post("creatures/eve/rollback")
    assert world.ask("And now?", "eve")["reply"] == "Done."
    assert "Purr when content." not in system_of(model.requests[-1])
