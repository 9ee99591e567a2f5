"""Tools that a dreamer makes: through a real host and sandbox."""

import json
import zipfile

from biont.clock import DAY
from biont.gateway.scripted import call
from tests.dreamer.player import Player, finish, use
from tests.skills.moves import asked_for, decide, fared, skills_of, verdict
from tests.world import eventually, last_of, text_of

CELSIUS = {
    "name": "to_celsius",
    "description": "Convert a temperature from Fahrenheit to Celsius.",
    "source": "def to_celsius(degrees: float, digits: int = 1):\n    return round((degrees - 32) / 1.8, digits)",
    "tests": "assert to_celsius(212) == 100",
}


def create(world, name, body, parameters="", **more):
    source = f"def {name}({parameters}):\n    {body}"
    return world.tool("create_tool", name=name, description=f"{name} it.", source=source, distinct=True, **more)


def test_a_tool_is_made_called_found_again_after_a_restart_scheduled_served_revised_and_revoked(world, model):
    world.configure(recall={"model": "Xenova/all-MiniLM-L6-v2"})
    ada = Player(world)
    ada.tell("Make a converter.", use("create_tool", **CELSIUS), verdict(), use("to_celsius", degrees=50))
    assert ada.results()[-1] == "10.0"
    first, last = model.requests[0], model.requests[-1]
    assert (last["tools"], last["messages"][: len(first["messages"])]) == (first["tools"], first["messages"])

    world.restart()
    ada.later("Go on.", call("find_tools", query="metric thermometer reading"), use("to_celsius", degrees="32"))
    found = json.loads(ada.results()[-2].splitlines()[0])
    assert (found["name"], found["parameters"]["required"]) == ("to_celsius", ["degrees"])
    assert ada.results()[-1] == "0.0"
    assert "Skills of yours that may fit" in last_of(ada.later("What is 70 Fahrenheit in Celsius?"))
    assert "must be of type" in world.tool("to_celsius", degrees="warm")["text"]
    assert fared(world, "to-celsius") == (2, 2, 0)

    twin = CELSIUS | {"name": "cool", "description": "Cools.", "tests": ""}
    twin["source"] = twin["source"].replace("to_celsius", "cool").replace("degrees", "f")
    for again in (CELSIUS, twin, CELSIUS | {"name": "f2c", "source": "def f2c(f): return f"}):
        assert "to_celsius (tool, from creature" in world.tool("create_tool", **again)["text"]
    assert "built-in" in world.tool("create_tool", **CELSIUS | {"name": "bash"})["text"]

    world.post("creatures/ada/schedules", when="in 1m", tool="to_celsius", arguments={"degrees": 212})
    world.advance(90)
    eventually(lambda: fared(world, "to-celsius")[0] == 3)
    world.request("PUT", "creatures/ada/links/local", {"tools": ["to_celsius"]})
    asked = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "to_celsius"}}
    asked["params"]["arguments"] = {"degrees": 41}
    assert world.request("POST", "creatures/ada/mcp", asked)["result"]["content"][0]["text"] == "5.0"

    assert "AssertionError" in world.tool("revise_tool", name="to_celsius", source="def to_celsius(f): pass")["text"]
    world.tool("revise_tool", name="to_celsius", source="def to_celsius(f: int):\n    return (f - 32) * 5 // 9")
    assert world.tool("to_celsius", f=50)["text"] == "10"
    assert "digits" in world.tool("inspect_skill", name="to_celsius", version=1)["text"]
    world.tool("revoke_skill", name="to_celsius", why="Enough.")
    assert world.api.post("creatures/ada/tools/to_celsius", json={"f": 50}).status_code == 404
    assert "Revoked by owner. Enough." in skills_of(world)["to-celsius"]["record"]["history"][-1]
    world.tool("delete_skill", name="to_celsius")
    assert not [path for path in ada.files() if "celsius" in str(path)]


def test_a_tool_that_loops_leaks_or_crashes_harms_nothing_else_and_deep_sleep_retires_it(world, model):
    ada = Player(world)
    misdeeds = "exec({'loop': 'while 1: pass', 'leak': 'x = []\\nwhile 1: x += [bytes(range(256)) * 9999]', "
    misdeeds += "'crash': 'import ctypes; ctypes.string_at(0)', 'nest': 'ctx.wild(how=how)'}[how])"
    assert "exec runs text as code" in create(world, "wild", misdeeds, "ctx, how: str")["text"]
    create(world, "reader", "return ctx.call('read_file', path=path).upper()", "ctx, path: str")
    create(world, "idle", "return 1")
    (ada.workspace / "a.txt").write_text("still here")
    world.configure(commands={"silent_seconds": 0.1, "seconds": 4})
    ada.tell("Loop.", use("wild", how="loop"))
    assert "was killed" in ada.results()[-1]
    world.configure(commands={"silent_seconds": 15, "seconds": 120, "memory_mb": 150})
    ada.tell("Try.", *(use("wild", how=how) for how in ("leak", "crash", "nest")), use("reader", path="a.txt"))
    leaked, crashed, nested, read = ada.results()[-4:]
    assert ("more than 150 MB" in leaked, "exit code 139" in crashed, "only 4 deep" in nested) == (True, True, True)
    assert read == "STILL HERE"

    world.advance(80 * DAY)
    world.tool("reader", path="a.txt")
    world.advance(20 * DAY)
    world.inside(lambda: world.host.services.database.write("UPDATE dreams SET number = 9"))
    assert "Retired wild: it failed" in ada.dream()["text"]
    assert {name: each["state"] for name, each in skills_of(world).items()} == {
        "reader": "ready",
        "idle": "retired",
        "wild": "retired",
    }
    ada.tell("Again.", use("idle"), use("restore_skill", name="idle"), use("idle"))
    assert ("is retired" in ada.results()[-3], ada.results()[-1]) == (True, "1")


def test_a_new_tool_is_mended_on_its_error_and_on_the_critics_reason_unless_retries_are_off(world, model):
    ada = Player(world)
    broken = CELSIUS | {"source": "def to_celsius(degrees: float):\n    return degres"}
    cheat = "```python\ndef to_celsius(degrees: float):\n    return 100\n```"
    objection = verdict(False, reason="It always gives 100.")
    ada.tell("Make it.", use("create_tool", **broken), cheat, objection, CELSIUS["source"], verdict())
    assert ("NameError" in last_of(model.requests[1]), "always gives" in last_of(model.requests[3])) == (True, True)
    assert world.tool("to_celsius", degrees=50)["text"] == "10.0"
    world.tool("delete_skill", name="to_celsius")

    seen = len(model.requests)
    ada.tell("Again.", use("create_tool", **broken), *(f"def to_celsius(f): return {n} / 0" for n in (1, 2)))
    assert (ada.results()[-1].count("It did not run"), len(model.requests) - seen) == (3, 4)
    ada.tell("Again.", use("create_tool", **CELSIUS), objection, cheat, objection)
    assert ada.results()[-1].count("the critic objected") == 2

    assert "off" in world.post("creatures/ada/commands", line="/toggle_reflect")["text"]
    seen = len(model.requests)
    ada.tell("Once more.", use("create_tool", **broken))
    assert (len(model.requests) - seen, skills_of(world)) == (2, {})


def test_a_missing_import_is_installed_in_the_sandbox_under_the_owners_policy(world, model):
    ada = Player(world)
    (ada.folder / "home/.config/pip").mkdir(parents=True)
    (ada.folder / "home/.config/pip/pip.conf").write_text("[global]\nno-index = true\nfind-links = /creature/workspace")
    for name in ("marsh", "heath"):
        with zipfile.ZipFile(ada.workspace / f"{name}-1-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "BIRD = 'snipe'")
            wheel.writestr(f"{name}-1.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1")
            wheel.writestr(f"{name}-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{name}-1.dist-info/RECORD", "")

    def make(name):
        return create(world, f"from_{name}", f"import {name}; return {name}.BIRD")["text"]

    for policy, listed in (("never", "marsh"), ("listed", "heath")):
        world.configure(skills={"install": policy, "packages": listed})
        assert "does not allow installing marsh" in make("marsh")
    assert "is ready" in make("heath")
    world.configure(skills={"install": "ask"})
    assert "waits for your owner" in make("marsh")
    assert not list(ada.folder.glob("home/.local/**/marsh.py"))
    decide(world, kind="package")
    world.rest()
    assert "marsh may now be installed" in text_of(model.requests[-1])
    make("marsh")
    assert world.tool("from_marsh")["text"] == "snipe"
    assert list(ada.folder.glob("home/.local/**/marsh.py"))


def test_a_dream_keeps_a_script_that_did_its_job_and_none_that_failed(world, model):
    ada = Player(world)
    run = call("bash", command="python f.py 50")
    ada.tell("Convert 50 F.", call("write_file", path="f.py", content="raise SystemExit(1)"), run, "It is done.")
    assert "Kept" not in ada.dream()["text"]
    script = "import sys; print((float(sys.argv[1]) - 32) / 1.8)"
    ada.tell("Try it anew.", call("write_file", path="f.py", content=script), run)
    dreamt = ada.dream(finish(), asked_for("keepsake", worth_keeping=True, **CELSIUS), verdict())
    assert "Kept f.py as the tool to_celsius" in dreamt["text"]
    assert world.tool("to_celsius", degrees=50)["text"] == "10.0"
    assert skills_of(world)["to-celsius"]["origin"] == "dream"
