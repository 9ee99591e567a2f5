"""A simulated K10's reset and watchdog. Both end the process, and whoever started it starts it again."""

import sys

if sys.implementation.name == "micropython":
    import ffi

    _libc = ffi.open(None)
    _exit, _alarm = _libc.func("v", "_exit", "i"), _libc.func("I", "alarm", "I")
else:
    from os import _exit
    from signal import alarm as _alarm


def reset():
    _exit(0)


class WDT:
    def __init__(self, *, timeout):
        self._seconds = -(-timeout // 1000)
        self.feed()

    def feed(self):
        _alarm(self._seconds)
