"""The real Chromium, in its sandbox, against servers that the test starts."""

from biont.life.folders import Folders
from tests.reach.site import allow

PAGE = """<title>Birds</title><input placeholder="Bird"><select><option>Fen<option>Moor</select>
<button onclick="out.innerText = localStorage.seen = [...document.querySelectorAll('input,select')].map(e => e.value)
.join(' on ')">Log</button><p id="out"></p><script>out.innerText = 'Last: ' + localStorage.seen</script>"""


def test_a_creature_works_a_page_within_its_policy_and_survives_a_hang(world, model, site, other):
    world.spawn()
    allow(world, site)
    site.pages["/"] = PAGE

    def use(tool, **arguments):
        return world.tool(tool, **arguments)["text"]

    assert "browser_open first" in use("browser_click", control=1)
    assert "[3 button Log]" in use("browser_open", url=site.url)
    use("browser_fill", control=1, text="Snipe")
    use("browser_select", control=2, option="Moor")
    assert "Snipe on Moor" in use("browser_click", control=3)
    model.then = "A snipe."
    assert "A snipe." in use("browser_screenshot", question="Which bird?")
    assert "data:image/png" in str(model.requests[-1])
    assert "inside your workspace" in use("look_at_image", path="absent.png")
    loopback = other.host.replace("host.internal", "127.0.0.1")
    assert "HTTP 403" in use("browser_open", url=f"http://{loopback}")
    assert not other.requests
    assert len(world.events("connection")) == 2  # and none of Chromium's own

    world.configure(browser={"action_seconds": 1})
    assert "hung" in use("browser_evaluate", script="while (true);")
    world.configure(browser={"action_seconds": 45})
    assert "Last: Snipe on Moor" in use("browser_open", url=site.url)
    profile = Folders(world.home, "ada").browser
    assert profile.exists()
    world.request("DELETE", "creatures/ada")
    assert not profile.exists()
    assert not world.sandboxes()
