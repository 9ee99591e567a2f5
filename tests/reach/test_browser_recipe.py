"""examples/research-digest, with the commands that its README gives."""

import re
import shlex
from pathlib import Path

from biont.gateway.scripted import call
from tests.dreamer.player import finish, is_dream, use
from tests.reach.site import allow
from tests.world import eventually, text_of

README = Path(__file__).parents[2] / "examples/research-digest/README.md"
FEED = '<rss version="2.0"><channel><title>Papers</title><item><title>{}</title></item></channel></rss>'


def test_a_new_paper_leads_to_a_digest_with_a_picture(world, model, site):
    site.pages["/feed"] = FEED.format("On coots")
    site.pages["/trends"] = "<body><script>document.body.append('Rails: ' + 6 * 7)</script>"
    model.then = lambda request: finish()(request) if is_dream(request) else "Done."
    spawn, watch = re.findall(r"^biont (.*)", README.read_text().replace("https://example.org", site.url), re.MULTILINE)
    assert world.cli(*shlex.split(spawn)).returncode == 0
    world.rest()
    allow(world, site)
    assert world.cli(*shlex.split(watch)).returncode == 0
    world.advance(3600)
    eventually(lambda: site.requests)
    world.rest()

    def digest(request):
        paper, trend, picture = (
            re.findall(each, text_of(request))[-1] for each in (r"On snipe", r"Rails: \d+", r"screenshots/\d+\.png")
        )
        return call("say", text=f"{paper}. {trend}.", files=[picture])

    site.pages["/feed"] = FEED.format("On snipe")
    model.script.extend([use("browser_open", url=f"{site.url}/trends"), use("browser_screenshot"), digest])
    world.advance(3600)
    [said] = eventually(lambda: [each["data"] for each in world.entries() if each["data"].get("files")])
    assert said["text"] == "On snipe. Rails: 42."
    assert world.api.get(f"creatures/ada/files/{said['files'][0]}").headers["content-type"] == "image/png"
