"""The world around a simulated K10: JSON lines come in on standard input, and go out on standard output.

Like the rest of the board, it runs under both MicroPython and CPython.
"""

import json
import select
import time

values = {"temperature": 21.5, "humidity": 40, "light": 300}
"""A sensor whose value is None fails."""
buttons = []
held = {}
"""For each button that is down, when it is let go. None: when the speech is over."""
jolts = 0
speech = b""
_input = open(0, "rb", 0)  # noqa: SIM115
_poller = select.poll()
_poller.register(_input, select.POLLIN)


def tell(**news):
    print(json.dumps(news))


def require(condition, rule):
    """It is told too, since firmware may well swallow the error."""
    if not condition:
        tell(misuse=rule)
        raise ValueError(rule)


def catch_up():
    while _poller.poll(0):
        line = _input.readline()
        if not line:
            raise KeyboardInterrupt  # nobody is there any more
        _obey(json.loads(line))
    for name, until in list(held.items()):
        if not speech if until is None else time.ticks_diff(until, time.ticks_ms()) <= 0:
            del held[name]
            _call_back(name, "event_released")


def _obey(order):
    global jolts, speech
    values.update(order.get("sensors") or {})
    if order.get("shake"):
        jolts = 8
    if order.get("speak"):  # a WAV of 16 kHz, for which button A is held
        with open(order["speak"], "rb") as file:
            speech = file.read()[44:]
        _press("a", None)
    if order.get("press"):
        _press(order["press"], time.ticks_add(time.ticks_ms(), order.get("ms", 0)))


def _press(name, until):
    held[name] = until
    _call_back(name, "event_pressed")


def _call_back(name, event):
    for each in buttons:
        if each.name == name and getattr(each, event):
            getattr(each, event)()


tell(started=True)
