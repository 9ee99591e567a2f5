"""Two folders, each of which can hold a version of the firmware.

Nothing is ever changed in place, so power may fail at any moment. A version counts only once its mark `ready` is whole
and agrees with the hash of its files. The mark `tried` is made before its first start, and `kept` when the host has
heard from it. One that was tried and not kept is passed over.
"""

import binascii
import hashlib
import os

ROOT = "biont_body"
MAX_EARLY_CRASHES = 3


class Slot:
    def __init__(self, letter):
        self.letter, self.folder = letter, ROOT + "/" + letter
        self.version, self.generation, self.trial_ms = "", 0, 0
        try:
            version, generation, trial_ms, end = self.read("ready").split()
            if end == "." and version == self.digest():
                self.version, self.generation, self.trial_ms = version, int(generation), int(trial_ms)
        except (OSError, ValueError):
            pass

    def other(self):
        return Slot("b" if self.letter == "a" else "a")

    def has(self, name):
        return name in os.listdir(self.folder)

    def read(self, name):
        try:
            with open(self.folder + "/" + name) as file:
                return file.read()
        except (OSError, ValueError):
            return ""

    def append(self, name, content=b""):
        with open(self.folder + "/" + name, "ab") as file:
            file.write(content)

    def remove(self, name):
        if self.has(name):
            os.remove(self.folder + "/" + name)

    def digest(self):
        whole = hashlib.sha256()
        for name in sorted(name for name in os.listdir(self.folder) if name.endswith(".py")):
            path = self.folder + "/" + name
            whole.update(f"{name} {os.stat(path)[6]}\n".encode())
            with open(path, "rb") as file:
                while piece := file.read(1024):
                    whole.update(piece)
        return binascii.hexlify(whole.digest()).decode()

    def empty(self):
        if self.letter not in os.listdir(ROOT):
            os.mkdir(self.folder)
        self.remove("ready")  # first, or losing `tried` would bring a rejected version back
        for name in os.listdir(self.folder):
            self.remove(name)

    def seal(self, version, generation, trial_ms):
        if self.digest() != version:
            raise ValueError("the files do not match their hash")
        self.append("ready", f"{version} {generation} {trial_ms} .".encode())

    def crashed(self, fault, early):
        """A kept version that keeps crashing as it starts gives way too, if there is an earlier one."""
        try:
            self.remove("fault")
            self.append("fault", fault[:200].encode())
            if not early:
                self.remove("crashes")
            elif len(self.read("crashes")) + 1 < MAX_EARLY_CRASHES:
                self.append("crashes", b"x")
            elif self.other().version and self.other().has("kept"):
                self.append("tried")
                self.remove("kept")
        except OSError:  # a full flash must not keep the board from restarting
            pass


def choose():
    for slot in sorted((Slot("a"), Slot("b")), key=lambda slot: -slot.generation):
        if slot.version and slot.has("kept"):
            return slot
        if slot.version and not slot.has("tried"):
            try:
                slot.append("tried")
                return slot
            except OSError:  # it could not be rolled back, so it is not started
                pass
    return None
