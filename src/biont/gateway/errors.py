"""The ways in which a model call can come to nothing."""

from biont.errors import BiontError


class BadRequest(BiontError):
    """The mind's own mistake. No other model is tried."""


class Unusable(BiontError):
    """Nothing will work until the owner changes a setting: no model, no key, no price, too small a window."""


class Outage(BiontError):
    """Every model in the chain is down or refuses the account."""


class Garbled(BiontError):
    """The model keeps sending tool calls that cannot be run."""


class OverBudget(BiontError):
    def __init__(self, cap: str, message: str) -> None:
        super().__init__(message)
        self.cap = cap
        """`day`, `wake` or `total`."""
