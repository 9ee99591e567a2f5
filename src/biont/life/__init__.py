"""Creatures: their birth, their inbox, their runs, and the supervisor that wakes them."""
