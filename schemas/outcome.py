"""How a piece of work ended. Outcomes are plain JSON inside, since the journal keeps them."""

from dataclasses import dataclass, field, fields
from typing import Literal, Self

from agentrun.schemas.values import Json, JsonObject


@dataclass(slots=True)
class Outcome:
    """A result or an error. `Outcome(**outcome.as_json())` gives it back."""

    value: Json = None
    error: JsonObject | None = None
    """`type`, `message` and perhaps `status`."""
    form: Literal["plain", "branch", "data", "unknown"] = "plain"
    """`unknown` is for a `_once` Call that started earlier and left no result. Its value may say more."""
    target: str = ""
    """A Branch's name, or a Data message's kind."""
    properties: JsonObject | None = None
    started: float = 0.0
    ended: float = 0.0
    saved: JsonObject | None = None
    """If it was reused instead of made: the `tokens` and the `cost` that making it took."""
    via: Literal["classifier"] | None = None
    """What gave it, if that wasn't what its Tool names."""
    spent: JsonObject | None = field(default=None, compare=False)
    """The same for one that was just made. It isn't stored, since its request's usage is."""
    is_stand_in: bool = field(default=False, compare=False)
    """Whether a fallback gave it, so that it mustn't be kept as the first model's. This isn't stored either."""

    @classmethod
    def failed(cls, type: str, message: str) -> Self:
        return cls(error={"type": type, "message": message})

    def as_json(self) -> JsonObject:
        return {each.name: value for each in _STORED if (value := getattr(self, each.name)) != each.default}


_STORED = [each for each in fields(Outcome) if each.name not in ("spent", "is_stand_in")]


class Failure(Exception):
    """Why a Call failed."""

    def __init__(
        self, type: str, message: str, status: int | None = None, records: tuple[str, ...] = ()
    ) -> None:
        super().__init__(message)
        self.type, self.message, self.status = type, message, status
        self.records = records
        """The keys of the outcomes behind it. They are final once it is handled, and otherwise run again."""

    def as_json(self) -> JsonObject:
        status = {} if self.status is None else {"status": self.status}
        return {"type": self.type, "message": self.message} | status


def back_off(failures: int) -> float:
    """The seconds to wait before trying again, after this many earlier waits."""
    return float(min(0.2 * 2 ** min(failures, 10), 30))
