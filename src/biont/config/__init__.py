"""The owner's settings: config.toml, .env files and the environment."""

from biont.config.loading import Config
from biont.config.settings import Settings

__all__ = ["Config", "Settings"]
