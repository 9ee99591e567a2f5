"""The buttons and sensors, turned into events."""

import json
import math
import time

from unihiker_k10 import acce, button, light, temp_humi

SENSORS = {"temperature": temp_humi.read_temp, "humidity": temp_humi.read_humi, "light": light.read}
MARGINS = {"temperature": 0.5, "humidity": 2, "light": 20}
"""How far a reading must come back before the same threshold counts again."""
WATCHES = "biont_body/watches.json"
HOLD_MS, LOOK_MS, STALE_MS, MAX_EVENTS = 600, 500, 300_000, 16


def reading(read):
    """None if the sensor fails."""
    try:
        value = float(read())
        return round(value, 2) if math.isfinite(value) else None
    except Exception:
        return None


def readings():
    return {name: reading(read) for name, read in SENSORS.items()}


def acceleration():
    axes = [reading(read) for read in (acce.read_x, acce.read_y, acce.read_z)]
    return None if None in axes else axes


def since(moment):
    return time.ticks_diff(time.ticks_ms(), moment)


def length(axes):
    return math.sqrt(sum(each * each for each in axes))


class Button:
    def __init__(self, which):
        self.button, self.presses, self.began = button(which), 0, 0
        self.button.event_pressed = self.pressed  # so that a press is not missed while the loop is busy

    def pressed(self):
        self.presses, self.began = min(self.presses + 1, MAX_EVENTS), time.ticks_ms()

    def is_down(self):
        return reading(self.button.status) == 1

    def gestures(self):
        down = self.is_down()
        if not self.presses or (down and since(self.began) < HOLD_MS):
            return []
        presses, self.presses = self.presses, 0
        return ["pressed"] * (presses - 1) + ["held" if down else "pressed"]


class Senses:
    def __init__(self):
        self.buttons = {"A": Button(button.a), "B": Button(button.b)}
        self.events = []
        self.zones, self.brightness = {}, reading(light.read)
        self.axes, self.gravity, self.jolts, self.shaken = None, 0, [], None
        self.looked = time.ticks_ms()
        try:
            with open(WATCHES) as file:
                self.watches = json.load(file)
        except (OSError, ValueError):
            self.watches = {}

    def watch(self, sensor, below, above):
        self.watches[sensor] = [below, above]
        self.zones.pop(sensor, None)
        with open(WATCHES, "w") as file:
            json.dump(self.watches, file)

    def report(self, text):
        self.events.append((time.ticks_ms(), text))
        self.events = self.events[-MAX_EVENTS:]

    def poll(self):
        """Returns whether someone holds button A, to speak."""
        speaking = False
        for name, each in self.buttons.items():
            for gesture in each.gestures():
                if (name, gesture) == ("A", "held"):
                    speaking = True
                else:
                    self.report(f"button {name} was {gesture}")
        self.feel_motion()
        if since(self.looked) >= LOOK_MS:
            self.looked, now = time.ticks_ms(), readings()
            self.events = [event for event in self.events if since(event[0]) < STALE_MS]
            self.feel_light(now["light"])
            for sensor, (below, above) in self.watches.items():
                self.feel_threshold(sensor, now[sensor], below, above)
        return speaking

    def feel_motion(self):
        """The unit of acceleration is not documented, so a jolt is measured against what the board feels at rest."""
        before, self.axes = self.axes, acceleration()
        if self.shaken is not None and since(self.shaken) > 2000:
            self.shaken = None
        if not (before and self.axes):
            return
        self.gravity = 0.98 * (self.gravity or length(before)) + 0.02 * length(self.axes)
        self.jolts = [each for each in self.jolts if since(each) < 1500]
        if length([self.axes[axis] - before[axis] for axis in range(3)]) > 0.8 * self.gravity:
            self.jolts.append(time.ticks_ms())
        if len(self.jolts) >= 3:
            if self.shaken is None:
                self.report("it was shaken")
            self.jolts, self.shaken = [], time.ticks_ms()

    def feel_light(self, now):
        """A sudden change, as by a lamp or a hand. Dawn and dusk are too slow."""
        before, self.brightness = self.brightness, now
        if before is not None and now is not None and max(before, now) > 3 * min(before, now) + 30:
            self.report("the light became " + ("brighter" if now > before else "darker"))

    def feel_threshold(self, sensor, value, below, above):
        if value is None:
            return
        before, zone = self.zones.get(sensor), None
        if above is not None and value > above - MARGINS[sensor] * (before == "above"):
            zone = "above"
        elif below is not None and value < below + MARGINS[sensor] * (before == "below"):
            zone = "below"
        if zone and zone != before:
            self.report(f"{sensor} is {value:g}, {zone} {above if zone == 'above' else below:g}")
        self.zones[sensor] = zone
