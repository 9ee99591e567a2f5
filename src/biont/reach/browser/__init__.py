"""A real browser for each creature, in a sandbox of its own."""
