"""The mind's own tests. The host runs them before it tries a new version, so add one for whatever you change."""

import importlib
import tempfile
import unittest
from pathlib import Path

import likeness
from pages import Page
from rules import what_ran

SOURCE = Path(__file__).parent


class Mind(unittest.TestCase):
    def test_every_module_loads(self) -> None:
        for path in [*SOURCE.glob("*.py"), *SOURCE.glob("tools/[!_]*.py")]:
            importlib.import_module(".".join(path.relative_to(SOURCE).with_suffix("").parts))

    def test_a_page_keeps_what_it_does_not_understand(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "soul.md")
            path.write_bytes(b"## Self\n- wakes: 1\n\xff\n## Other\n- kept")
            Page(path, "Self").set("wakes", 2)
            self.assertEqual(path.read_bytes(), b"## Self\n- wakes: 2\n\xff\n## Other\n- kept\n")

    def test_a_changed_number_is_another_fact(self) -> None:
        self.assertTrue(likeness.same("The port is 80.", "the port is 80"))
        self.assertFalse(likeness.same("The port is 80.", "The port is 81."))
        self.assertFalse(likeness.same("Ann reports to Bo.", "Bo reports to Ann."))

    def test_a_command_is_known_by_its_program(self) -> None:
        self.assertEqual(what_ran("bash", {"command": "cd app && CI=1 /usr/bin/make test"}), "make")
        self.assertEqual(what_ran("bash", {"command": "cd app; make"}), "make")
