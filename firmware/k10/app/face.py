"""The screen and the LEDs: what the creature put there, under the host's bar and note."""

import time

from unihiker_k10 import rgb, screen

WIDTH, HEIGHT, BAR, MARGIN = 240, 320, 28, 8
DARK, WHITE, GREY = 0x101412, 0xFFFFFF, 0x303832
NOTE_MS = 8000
STATES = {
    "offline": ("offline", 0x808080, 0x100000),
    "asleep": ("asleep", 0x8FB8E0, 0x000018),
    "awake": ("awake", 0x6FD19C, 0x00FF40),
    "dreaming": ("dreaming", 0xB7A5F7, 0x8000FF),
    "review": ("needs you", 0xEDB864, 0xFF9000),
    "stopped": ("stopped", 0xF5907F, 0xFF0000),
    "listening": ("listening", WHITE, WHITE),
}
"""Each has a word, the bar's colour and the first LED's."""


def wrapped(text, size):
    """The board draws one line at a time."""
    width = (WIDTH - 2 * MARGIN) * 10 // (size * 6)
    lines = []
    for rest in text.split("\n"):
        while len(rest) > width:
            words = rest[: width + 1].rsplit(" ", 1)
            line = words[0] if len(words) == 2 and words[0] else rest[:width]
            lines.append(line)
            rest = rest[len(line) :].lstrip()
        lines.append(rest)
    return lines


def text_at(x, y, text, size, color):
    return "draw_text", {"text": text, "x": x, "y": y, "font_size": size, "color": color}


def band(y, height, color):
    return "draw_rect", {"x": 0, "y": y, "w": WIDTH, "h": height, "bcolor": color, "fcolor": color}


class Face:
    def __init__(self, title):
        self.title, self.state, self.listening = title, "offline", False
        self.background, self.drawing = DARK, []
        self.leds = [None, None, None]
        self.note, self.noted = "", 0
        screen.init(dir=2)
        rgb.brightness(5)

    def tell(self, note):
        self.note, self.noted = note[:120], time.ticks_ms()
        self.refresh()

    def tick(self):
        if self.note and self.state != "offline" and time.ticks_diff(time.ticks_ms(), self.noted) > NOTE_MS:
            self.tell("")

    def refresh(self):
        try:
            self.draw()
        except Exception as error:  # the other senses work without a screen
            print("Biont:", repr(error))

    def draw(self):
        word, color, led = STATES["listening" if self.listening else self.state]
        first = led if self.listening or self.leds[0] is None else self.leds[0]
        for number, each in enumerate((first, self.leds[1], self.leds[2])):
            rgb.write(num=number, color=each or 0)
        calls = [band(0, BAR, color), text_at(MARGIN, 6, self.title[:12] + ": " + word, 16, DARK)]
        if self.note:
            lines = wrapped(self.note, 14)[:5]
            top = HEIGHT - 18 * len(lines) - 12
            calls.append(band(top, HEIGHT - top, GREY))
            calls += [text_at(MARGIN, top + 6 + 18 * row, line, 14, WHITE) for row, line in enumerate(lines)]
        screen.clear()
        screen.show_bg(color=self.background)
        screen.set_width(width=2)
        for name, arguments in self.drawing + calls:
            getattr(screen, name)(**arguments)
        screen.show_draw()
