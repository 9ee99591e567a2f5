"""`biont chat` in a real pseudo-terminal, with a screen that shows what a person would see."""

import contextlib
import os
import pty
import subprocess
import sys
import termios
import threading

import pyte

from tests.world import PATIENCE, eventually

ROWS, COLUMNS = 150, 100
UP, TAB, CTRL_C, CTRL_D, ALT_ENTER = "\x1b[A", "\t", "\x03", "\x04", "\x1b\r"


class Terminal:
    def __init__(self, world, name="ada"):
        self._keys, inside = pty.openpty()
        termios.tcsetwinsize(inside, (ROWS, COLUMNS))
        self.raw = b""
        self._lock = threading.Lock()
        self._screen = pyte.Screen(COLUMNS, ROWS)
        self._screen.write_process_input = self.press
        argv = ["setsid", "--ctty", "--wait", sys.executable, "-m", "biont", "chat", name]
        env = world.env | {"TERM": "xterm", "LANG": "C.UTF-8"}
        self.process = subprocess.Popen(argv, env=env, stdin=inside, stdout=inside, stderr=inside)
        os.close(inside)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        self.process.wait()
        self._reader.join(PATIENCE)
        os.close(self._keys)
        print(self.text())
        assert failure or b"Traceback" not in self.raw

    def _read(self):
        stream = pyte.ByteStream(self._screen)
        with contextlib.suppress(OSError):
            while chunk := os.read(self._keys, 65_536):
                with self._lock:
                    self.raw += chunk
                    stream.feed(chunk)

    def _row(self, number):
        cells = self._screen.buffer[number]
        return "".join(cells[x].data for x in range(max(cells, default=-1) + 1)).rstrip()

    def text(self):
        with self._lock:
            return "\n".join(filter(None, map(self._row, range(ROWS))))

    def line(self):
        """The one with the cursor."""
        with self._lock:
            return self._row(self._screen.cursor.y)

    def press(self, keys):
        os.write(self._keys, keys.encode())

    def see(self, text, times=1):
        eventually(lambda: self.text().count(text) >= times)

    def see_line(self, text):
        eventually(lambda: self.line() == text)

    def enter(self, text, prompt="you>"):
        self.see_line(prompt)
        self.press(f"{text}\r")
