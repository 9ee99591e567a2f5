import json
import subprocess
import sys

import pytest

from biont.gateway.scripted import call
from tests.world import eventually


def test_a_life_from_the_command_line(cold_world, model):
    cold_world.forks = False  # so that a missing import shows
    model.script += [call("bash", command="echo 7 > seven"), "Made it.", "It holds \x1b[2J7."]
    world = cold_world.start_process("--purpose", "Write seven.")
    eventually(lambda: "asleep until" in world.log.read_text())
    shown = world.log.read_text()
    for part in ("$3 in and $15 out", f"{world.url}/signin?code=", "ssh -L", "bash $ echo 7 > seven", "Made it."):
        assert part in shown
    assert "already running" in world.cli("up", "--port", "0").stderr

    argv = [sys.executable, "-m", "biont", "logs", "-f", "sprout"]
    with subprocess.Popen(argv, env=world.env, stdout=subprocess.PIPE, text=True) as follower:
        assert "born" in follower.stdout.readline()
        assert world.cli("say", "Sprout", "What is in it?", "--wait").stdout == "It holds \ufffd[2J7.\n"
        assert any("What is in it?" in line for line in follower.stdout)
        world.rest("sprout")
        [listed] = json.loads(world.cli("list", "--json").stdout)
        assert (listed["name"], listed["state"], listed["model"]) == ("sprout", "asleep", "scripted")
        assert listed["spent_today_usd"] > 0
        assert "Write seven." in world.cli("status", "sprout").stdout
        assert "bash(command" in world.cli("tool", "sprout").stdout
        assert world.cli("tool", "sprout", "bash", '{"command": "cat seven"}').stdout == "7\n"
        assert world.cli("tool", "sprout", "bash", '{"command": "false"}').returncode == 1
        assert world.cli("down").returncode == 0
    assert world.process.wait(30) == 0
    assert "Traceback" not in world.log.read_text()

    world.start_process("--purpose", "Write seven.")
    eventually(lambda: "lives already" in world.log.read_text())


def test_mistakes_get_one_line_that_names_the_cause(world):
    world.spawn()
    mistakes = {
        ("spawn", "../up", "--purpose", "x"): "not a valid name",
        ("spawn", "ADA", "--purpose", "x"): "exists already",
        ("spawn", "bob", "--purpose", " "): "purpose: is empty",
        ("spawn", "bob"): "--purpose",
        ("spawn", "bob", "--purpose", "x", "--genome", "nope"): "No genome 'nope'",
        ("spawn", "bob", "--purpose", "x", "--model", "local:./nope.gguf"): "no file",
        ("spawn", "bob", "--purpose", "x", "--daily-budget", "nan"): "daily_budget",
        ("say", "nobody", "hi"): "no creature named 'nobody'",
        ("logs", "caf\udce9"): "no creature named",
        ("up", "--genome", "minimal", "--port", "0"): "goes with --purpose",
        ("stop", "a/b"): "not a valid name",
        ("tool", "ada", "nope"): "has no tool 'nope'",
        ("tool", "ada", "bash", "{ls}"): "not JSON",
        ("config", "set", "budget.daily", "-1"): "budget.daily",
        ("config", "get", "budget.nope"): "no setting",
    }
    for arguments, cause in mistakes.items():
        done = world.cli(*arguments)
        assert done.returncode != 0
        assert cause in done.stderr, arguments
        assert done.stderr.count("\n") == 1, done.stderr
    assert [each["name"] for each in world.get("creatures")] == ["ada"]


def test_a_misspelt_model_in_a_chain_is_pointed_out(cold_world):
    assert "Unknown model 'scirpted'" in cold_world.cli("config", "set", "roles.main", "scripted,scirpted").stderr
    assert not cold_world.cli("config", "set", "roles.main", "scripted").stderr


def test_a_damaged_address_file_means_that_no_host_is_running(cold_world):
    cold_world.home.address.write_text("{")
    assert cold_world.cli("list").stderr.startswith("biont: No host is running")


@pytest.mark.parametrize(("line", "cause"), [('{"contnet": "x"}', "contnet"), ('{"calls": [{"tool": "x"}]}', "name")])
def test_a_mistake_in_a_script_is_named_with_its_line(cold_world, line, cause):
    (cold_world.folder / "script.jsonl").write_text(f'{{"content": "Fine."}}\n{line}')
    complaint = cold_world.cli("scripted-model", "script.jsonl").stderr
    assert "line 2" in complaint
    assert cause in complaint


def test_with_no_key_the_embedded_model_is_offered_and_nothing_is_fetched_unasked(cold_world):
    cold_world.home.config.unlink()
    declined = cold_world.cli("up", "--purpose", "x", "--port", "0", stdin="n\n")
    assert declined.returncode == 1
    assert "6.2 GB" in declined.stdout
    assert "cannot plan" in declined.stdout
    assert "--yes" in declined.stderr


def test_a_busy_port_is_named(cold_world, model):
    port = model.url.split(":")[2].removesuffix("/v1")
    assert f"{port}: Address already in use" in cold_world.cli("up", "--port", port).stderr


@pytest.mark.parametrize("running", [False, True])
def test_doctor_tries_the_sandbox_and_whether_the_model_calls_tools(cold_world, model, running):
    world = cold_world.start() if running else cold_world
    model.script += [call("bash", command="echo ready")]
    healthy = world.cli("doctor")
    assert healthy.returncode == 0, healthy.stdout + healthy.stderr
    assert "bubblewrap works" in healthy.stdout
    assert "calls tools" in healthy.stdout
    chatty = world.cli("doctor")
    assert chatty.returncode == 1
    assert "without calling the tool" in chatty.stdout
    assert "needs ANTHROPIC_API_KEY" in world.cli("doctor", "--model", "claude-opus-4-6").stdout


def test_a_genome_author_can_serve_a_script(world):
    script = world.folder / "script.jsonl"
    script.write_text(
        '\ufeff{"calls": [{"name": "bash", "arguments": {"command": "ls"}}]}\r\n\r\n{"content": "Played."}'
    )
    argv = [sys.executable, "-m", "biont", "scripted-model", str(script)]
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True) as server:
        try:
            world.home.config.write_text("".join(server.stdout.readline() for _ in range(4)))
            world.spawn(model="scripted")
            assert world.ask("Go")["reply"] == "Played."
        finally:
            server.kill()
