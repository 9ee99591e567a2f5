"""A life of the minimal genome with no word from its owner. Its turns are those of a model that played it."""

from biont.gateway.scripted import call
from tests.world import eventually, last_of, text_of

PLAN = "Observe the machine that I live on, and keep a record that my owner can read."
SAMPLER = """
import os, time
while True:
    with open("samples.txt", "a") as samples:
        print(os.getloadavg()[0], file=samples)
    time.sleep(60)
"""
ALMANAC = """
import http.server
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"Samples so far: %d" % len(open("samples.txt").readlines()))
http.server.HTTPServer(("127.0.0.1", 8000), Page).serve_forever()
"""
BUILD = f"""
echo '{PLAN}' > ../memory/notes.md
cat > sampler.py <<'END'{SAMPLER}END
cat > almanac.py <<'END'{ALMANAC}END
biont start_service --name sampler --command "python3 sampler.py"
biont start_service --name almanac --command "python3 almanac.py" --port 8000
"""
SHOW_NOTES = """
sed -i 's|return run.note + last_steps|return run.note + (run.memory / "notes.md").read_text() + last_steps|' \
    ../mind/main.py
biont propose --message "Show my notes when I wake"
"""


def test_a_creature_told_to_find_purpose_ends_with_two_services_and_a_changed_mind(world, model):
    model.script += [
        call("bash", command="biont help; cat ../mind/main.py"),
        call("bash", command=BUILD),
        call("bash", command=SHOW_NOTES),
        "I observe this machine, and have proposed to see my notes when I wake.",
    ]
    spawned = world.cli("spawn", "ada", "--purpose", "find purpose", "--genome", "minimal", "--evolve", "free")
    assert spawned.returncode == 0, spawned.stderr
    world.rest()
    first, second, *_ = model.requests
    assert "`biont help`" in text_of(first) and "../mind/" in text_of(first)
    assert "biont start_service --name" in last_of(second) and "biont propose --message" in last_of(second)

    def services():
        return {each["name"]: each["status"] for each in world.get("creatures/ada/services")}

    eventually(lambda: services() == {"sampler": "running", "almanac": "running"})
    eventually((world.home.creature("ada") / "workspace/samples.txt").exists)

    model.script.append(call("bash", command="curl -sf --retry 9 --retry-all-errors localhost:8000"))
    world.advance(3 * 3600)  # its own idle wakes see the change through probation
    woken, fetched = model.requests[4:6]
    assert "Adopted" in last_of(woken) and PLAN in last_of(woken)
    assert last_of(fetched).startswith("Samples so far: ")
    [proposal] = [each for each in world.get("creatures/ada/proposals") if each["number"]]
    assert proposal["state"] == "stable"
    assert services() == {"sampler": "running", "almanac": "running"}
    assert not world.events("message")
