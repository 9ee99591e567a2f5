"""Biont: a runtime for AI agents that live for months."""

__version__ = "0.1.0"
