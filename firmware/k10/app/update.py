"""Taking in new firmware, beside the version that is running."""

import binascii

MAX_BYTES = 128 * 1024
LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789_"


class Update:
    def __init__(self, running):
        self.running, self.slot, self.size = running, None, 0
        self.wants_restart = False

    def describe(self):
        other = self.running.other()
        rejected = bool(other.version) and other.has("tried") and not other.has("kept")
        return {
            "version": self.running.version,
            "trial": not self.running.has("kept"),
            "rejected": other.version if rejected else "",
            "fault": other.read("fault") if rejected else "",
        }

    def begin(self, _params):
        if not self.running.has("kept"):
            raise ValueError("this version is on trial, and needs the other to fall back on")
        self.slot, self.size = self.running.other(), 0
        self.slot.empty()

    def write(self, params):
        name, chunk = params["name"], binascii.a2b_base64(params["data"])
        self.size += len(chunk)
        if not name.endswith(".py") or any(each not in LETTERS for each in name[:-3]) or self.size > MAX_BYTES:
            raise ValueError("a file has a bad name, or there is too much")
        self.slot.append(name, chunk)

    def switch(self, params):
        slot, self.slot = self.slot, None
        slot.seal(params["version"], self.running.generation + 1, int(params["trial_ms"]))
        self.wants_restart = True

    def settle(self, params):
        """Either way the board restarts, since nothing else stops the watchdog."""
        if params["keep"]:
            self.running.append("kept")
        self.wants_restart = True
