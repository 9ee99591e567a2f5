"""The microphone and the speaker. The board works on whole WAV files, and does nothing else meanwhile."""

import binascii
import math
import os
import struct

from unihiker_k10 import mic, speaker

PLAYED = "biont_play.wav"
RATE, CHUNK = 16000, 6144
MAX_PLAYED, MAX_SECONDS = 600_000, 15


def discard(name):
    if name in os.listdir():
        os.remove(name)


def record(link, face, lengths):
    """Record a piece for each length in seconds, then send them all. A piece cannot be cut short."""
    names = []
    link.notify("busy", seconds=MAX_SECONDS)
    face.listening = True
    face.refresh()
    try:
        try:
            for seconds in lengths:
                names.append(f"biont_{len(names)}.wav")
                mic.recode_sys(name=names[-1], time=seconds)
        finally:
            face.listening = False
            face.refresh()
        for number, name in enumerate(names):
            with open(name, "rb") as file:
                while chunk := file.read(CHUNK):
                    link.notify("sound", piece=number, data=binascii.b2a_base64(chunk).decode().strip())
    finally:
        for name in names:
            discard(name)


def store(params):
    chunk, offset = binascii.a2b_base64(params["data"]), params["offset"]
    if offset + len(chunk) > MAX_PLAYED or (offset and offset != os.stat(PLAYED)[6]):
        raise ValueError("the sound is too long, or part of it is missing")
    with open(PLAYED, "ab" if offset else "wb") as file:
        file.write(chunk)


def play(link):
    try:
        link.notify("busy", seconds=os.stat(PLAYED)[6] // RATE + 1)
        speaker.play_sys_music(PLAYED)
    finally:
        discard(PLAYED)


def store_tone(frequency, milliseconds):
    """As a WAV, since the board's own call for tones is not documented."""
    waves = max(1, frequency // 40)
    count = round(RATE * waves / frequency)
    block = b"".join(struct.pack("<h", int(8000 * math.sin(2 * math.pi * waves * at / count))) for at in range(count))
    blocks = max(1, RATE * milliseconds // 1000 // count)
    size = blocks * len(block)
    with open(PLAYED, "wb") as file:
        file.write(b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt ")
        file.write(struct.pack("<IHHIIHH", 16, 1, 1, RATE, RATE * 2, 2, 16) + b"data" + struct.pack("<I", size))
        for _ in range(blocks):
            file.write(block)
