"""Tasks: instructions with an executable check. docs/tasks.md describes them."""

from biont.evolution.tasks.model import Split, Task
from biont.evolution.tasks.reading import chores, read_tasks
from biont.evolution.tasks.service import Tasks
from biont.evolution.tasks.workspace import lay_out, workspace_mounts

__all__ = ["Split", "Task", "Tasks", "chores", "lay_out", "read_tasks", "workspace_mounts"]
