"""The host's parts, wired together in one place."""

from biont.host.host import Host

__all__ = ["Host"]
