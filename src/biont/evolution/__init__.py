"""Changing a mind on evidence: tasks, and the verdict on a trial."""
