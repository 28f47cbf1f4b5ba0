"""What a tuning finds."""

from dataclasses import dataclass

from pydantic_core import to_jsonable_python

from agentrun.runtime.evaluation.results import Pair, Score
from agentrun.runtime.tuning.bench import Measured
from agentrun.schemas.values import JsonObject


@dataclass(frozen=True, kw_only=True)
class Figures(Score):
    """One candidate on some rows. Tokens and cost include what the cache saved."""

    name: str
    failed: int
    tokens: int
    cost: float | None

    @classmethod
    def of(cls, name: str, measured: Measured, *, by_model: bool) -> "Figures":
        counts = Score.counts(measured.right, len(measured.rights))
        return cls(
            **counts,
            tokens=measured.tokens,
            cost=measured.cost,
            by_model=by_model,
            name=name,
            failed=len(measured.errors),
        )


@dataclass(frozen=True, kw_only=True)
class Tuning:
    """The winner of a search. `before`, `after` and `pair` are from the rows that the search never saw."""

    is_changed: bool
    before: Figures
    after: Figures
    pair: Pair
    candidates: list[Figures]
    """Each on as many of the rows for the search as it lasted for."""
    rows: dict[str, list[int]]
    """The numbers of the rows in each part."""
    is_cut_short: bool
    spent: dict[str, float | None]
    diff: str

    def as_json(self) -> JsonObject:
        """What `--json` prints."""
        plain: JsonObject = to_jsonable_python(self)
        return plain
