"""The proxy and mounted folders, through a real sandbox, against servers that the tests start."""

import os
import subprocess

from biont.gateway.scripted import call
from tests.dreamer.player import Player, finish, system_of
from tests.genomes.test_strangers import write_wheel
from tests.reach.site import allow, redirect


def test_curl_git_and_pip_reach_what_is_listed_and_nothing_else(world, site, other, tmp_path):
    git = "git init -q r && cd r && echo hello > f && git add f && git commit -qm f && git update-server-info"
    identity = {f"GIT_{who}_{what}": "x" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    subprocess.run(git, shell=True, cwd=tmp_path, env=os.environ | identity, check=True)
    files = [path for path in (tmp_path / "r/.git").rglob("*") if path.is_file()]
    site.pages |= {f"/r.git/{path.relative_to(tmp_path / 'r/.git')}": path.read_bytes() for path in files}
    write_wheel(tmp_path / "wheels")
    [wheel] = (tmp_path / "wheels").iterdir()
    site.pages |= {f"/{wheel.name}": wheel.read_bytes(), "/away": redirect(other.url), "/big": b"x" * 3_000_000}
    site.pages["/echo"] = lambda request: request.body
    world.spawn(network="public")

    assert "is a loopback, private or link-local address" in world.bash(f"curl -s {site.url}/echo")
    assert "127.0.0.1" not in world.cli("grant", "ada", "--network", "LISTED", "--host", f"{site.url}/").stdout
    script = f"""
        curl -s -H 'Host: elsewhere' -d plain {site.url}/echo; curl -sp -d ' tunnelled ' {site.url}/echo
        curl -s {site.url}/big | wc -c
        git clone -q {site.url}/r.git && cat r/f
        pip install -q --no-index {site.url}/{wheel.name} && echo installed
        curl -sL {site.url}/away; curl -sp -o /dev/null -w '%{{http_connect}}\\n' {other.url}
        curl -s --noproxy '*' {site.url.replace("host.internal", "127.0.0.1")}/echo || echo no way round
    """
    lines = world.bash(script).splitlines()
    assert lines[:3] == ["plain tunnelled 3000000", "hello", "installed"] and lines[4:] == ["403", "no way round"]
    assert "biont grant ada" in lines[3] and not other.requests
    assert {each.headers["Host"] for each in site.requests} == {site.host}
    noted = [(each["text"], bool(each["refusal"])) for each in world.events("connection")]
    assert noted == [(site.host, True), (site.host, False), (other.host, True)]

    assert "has no grant" in world.cli("revoke", "ada", "example.com").stderr
    world.cli("grant", "ada", "--network", "none")
    assert "it has no network" in world.bash(f"curl -s {site.url}/echo")


def test_a_dream_and_a_trial_have_no_way_out_and_write_no_mounted_folder(world, model, site, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    ada = Player(world)
    allow(world, site, mounts=[{"name": "shared", "path": str(shared), "writable": True}])
    ada.tell("Hello.")
    reach = f"curl -s {site.url}/a; biont http_request --url {site.url}/b; touch ../mounts/shared/x; ls /biont/run"
    ada.dream(call("bash", command=reach), finish())
    assert "for waking work" in ada.results()[0] and "Read-only" in ada.results()[0]

    (tasks := tmp_path / "tasks.jsonl").write_text(
        '{"id": "a", "instruction": "Go.", "check": "test -f a", "split": "practice"}'
    )
    world.cli("task", "add", "ada", tasks)
    model.script.append(call("bash", command=reach))
    world.cli("task", "run", "ada", "a")
    seen = str(model.requests[-1]["messages"][-1])
    assert "has no tool 'http_request'" in seen and "host.sock" in seen and "proxy.sock" not in seen
    assert not site.requests and not list(shared.iterdir())


def test_folders_are_mounted_as_granted_and_never_the_hosts_own(world, model, tmp_path):
    (logs := tmp_path / "logs").mkdir()
    (out := tmp_path / "out/inner").mkdir(parents=True)
    (logs / "today").write_text("All is well.")
    (logs / "link").symlink_to(world.home.token)
    world.spawn()
    assert "read-only" in world.cli("grant", "ada", "--mount", logs).stdout
    world.cli("grant", "ada", "--mount", out.parent, "--as", "outbox", "--writable")
    seen = world.bash("cd /creature/mounts; cp logs/today outbox; touch logs/x; cat logs/link")
    assert "Read-only" in seen and "No such file" in seen and (out.parent / "today").read_text() == "All is well."
    world.ask("Hello.")
    assert "/creature/mounts/logs is a folder of your owner's, read-only." in system_of(model.requests[-1])

    for folder in (tmp_path, world.home.creatures, "/", "/proc"):
        assert "could get at the host" in world.cli("grant", "ada", "--mount", folder, "--as", "x").stderr
    assert "which a creature can write" in world.cli("grant", "ada", "--mount", out).stderr
    world.cli("revoke", "ada", "outbox")
    logs.rename(tmp_path / "moved")
    logs.symlink_to(world.home.root)
    assert "No such file" in world.bash("ls /creature/mounts")
