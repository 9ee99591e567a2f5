"""The host's tools that act beyond a creature's home. The owner grants them for each creature; a trial has none."""
