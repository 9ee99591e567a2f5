"""Biont's launcher for the UNIHIKER K10. It and slots.py are never changed over the air."""

import sys
import time

import machine

sys.path.insert(0, "biont_body")
EARLY_MS = 60_000


def launch():
    import slots

    slot = slots.choose()
    if not slot:
        print("Biont: no firmware is whole. Run: biont device flash")
        return
    if not slot.has("kept"):
        # Nothing feeds it. However the new version fails, the board restarts, and a version is tried only once.
        machine.WDT(timeout=slot.trial_ms)
    sys.path.insert(0, slot.folder)
    began = time.ticks_ms()
    try:
        import app

        app.run(slot)
        raise RuntimeError("app.run returned")
    except (Exception, SystemExit) as error:  # Ctrl-C gets through, which mpremote needs
        print("Biont:", repr(error))
        slot.crashed(repr(error), 0 <= time.ticks_diff(time.ticks_ms(), began) < EARLY_MS)
    if slot.has("kept"):
        time.sleep(1)
    machine.reset()


launch()
