import os

os.environ.setdefault("TEST_PATIENCE", "900")  # a wake on the day of the backlog is long
