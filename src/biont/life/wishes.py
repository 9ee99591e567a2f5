"""What a wake or a background thought may return."""

from pydantic import BaseModel, Field, ValidationError

from biont.clock import DAY

SHORTEST_GAP = 1


class Wishes(BaseModel):
    dream_in: float | None = Field(0, ge=0, le=DAY)
    """Seconds until the dream, if the genome has one. None: this wake is not worth one."""
    carry_on: bool = False
    """The work is unfinished, and goes on in a fresh wake after the dream."""
    idle_in: float | None = Field(None, ge=0, le=366 * DAY)
    """Seconds until it looks for work again. None: never. Left out: the host's own growing gaps."""
    background_in: float | None = Field(None, ge=0, le=366 * DAY)
    """Seconds until a background thought. None: it has nothing to think about."""
    summary: str = Field("", max_length=20_000)

    @classmethod
    def of(cls, result: object) -> "Wishes":
        try:
            return cls.model_validate(result)
        except ValidationError:  # a mind is free to return anything, or nothing
            return cls.model_validate({})

    def has(self, wish: str) -> bool:
        return wish in self.model_fields_set


def after(seconds: float | None, now: float) -> float | None:
    return None if seconds is None else now + max(seconds, SHORTEST_GAP)
