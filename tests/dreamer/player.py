"""A dreamer, and the few moves that its tests keep making."""

import re

from biont.gateway.scripted import Reply, call
from tests.world import eventually, text_of


def is_dream(request):
    return any(tool["function"]["name"] == "finish_dream" for tool in request.get("tools", ()))


def event_of(request, words):
    """The number that a dream is shown for the latest event that holds `words`."""
    return int(re.findall(rf"^\[(\d+)\] .*{re.escape(words)}", text_of(request), re.MULTILINE)[-1])


def label_of(request, words):
    return re.search(rf"^([FR]\d+) .*{re.escape(words)}", text_of(request), re.MULTILINE)[1]


def finish(**kept):
    """A dream's last turn. An item's `events` may name its sources by their words."""

    def turn(request):
        def resolved(item):
            events = [each if isinstance(each, int) else event_of(request, each) for each in item["events"]]
            labels = {"replaces": [label_of(request, each) for each in item["replaces"]]} if "replaces" in item else {}
            return item | {"events": events} | labels

        lists = {name: [*map(resolved, kept[name])] for name in ("observations", "rules", "wounds") if name in kept}
        lists["drop"] = [label_of(request, each) for each in kept.get("drop", ())]
        deep = {"diary": "Quiet days.", "evaluation": ""} if "deep sleep," in text_of(request) else {}
        usual = {"observations": [], "reflection": "It went well.", "briefing": "Nothing is pending."}
        return call("finish_dream", **(usual | deep | kept | lists))

    return turn


def fact(text, *events, tag="important", **more):
    return {"text": text, "tag": tag, "events": list(events), **more}


def rule(text, *events, **more):
    return {"text": text, "events": list(events), **more}


def use(tool, /, **arguments):
    return call("use_tool", name=tool, arguments=arguments)


def many(count, start=0):
    return Reply(
        calls=[{"name": "list_files", "arguments": {"path": "./" * (n + 1)}} for n in range(start, start + count)]
    )


def system_of(request):
    return "\n".join(message["content"] for message in request["messages"] if message["role"] == "system")


class Player:
    def __init__(self, world, **terms):
        self.world, self.model = world, world.model
        self.model.then = lambda request: finish()(request) if is_dream(request) else "Done."
        self.folder = world.spawn(**{"genome": "dreamer"} | terms)
        self.memory, self.workspace = self.folder / "memory", self.folder / "workspace"

    def tell(self, text, *turns):
        """Returns the first request that follows."""
        seen = len(self.model.requests)
        self.model.script.extend(turns)
        assert self.world.ask(text)["status"] == "answered", self.world.entries()[-8:]
        return self.model.requests[seen]

    def later(self, text="Hello again.", *turns):
        """As `tell`, in a new conversation."""
        self.world.advance(3600)
        return self.tell(text, *turns)

    def dream(self, *turns):
        """Returns the dream's last event."""
        self.model.script.extend(turns)
        after = self.world.post("creatures/ada/dreams")["after"]
        eventually(lambda: self.world.status()["reason"] != "dreaming")
        return [each["data"] for each in self.world.get("events", after=after) if each["kind"] == "dream"][-1]

    def wake(self, *turns):
        seen = len(self.model.requests)
        self.model.script.extend(turns)
        self.world.post("creatures/ada/wake")
        self.world.rest()
        return self.model.requests[seen]

    def read(self, name):
        return (self.memory / name).read_text(errors="replace") if (self.memory / name).exists() else ""

    def files(self):
        return {path: path.read_bytes() for path in self.memory.rglob("*") if path.is_file()}

    def results(self):
        return [each["text"] for each in self.world.events("tool_result")]

    def dreams(self):
        return [each for each in self.world.events("dream") if each["outcome"] != "began"]
