"""What an evaluation finds."""

from dataclasses import dataclass, field
from typing import Any, Final

from pydantic_core import to_jsonable_python

from agentrun.runtime.evaluation.statistics import LabelScore, mcnemar_p, wilson_interval
from agentrun.schemas.settings import Usage
from agentrun.schemas.values import JsonObject

NO_ANSWER: Final = "(no answer)"
"""In a confusion table, what a row got if it failed or lacks the field."""
_SIGNIFICANCE: Final = 0.05


@dataclass(frozen=True, kw_only=True)
class Score:
    """How many of some rows are right."""

    right: int
    rows: int
    accuracy: float
    interval: tuple[float, float]
    """The accuracy's 95% interval."""
    by_model: bool
    """Whether it rests on a model's judgement."""

    @staticmethod
    def counts(right: int, rows: int) -> dict[str, Any]:
        return {
            "right": right,
            "rows": rows,
            "accuracy": right / rows,
            "interval": wilson_interval(right, rows),
        }


@dataclass(frozen=True, kw_only=True)
class FieldScore(Score):
    """One variant's score on one field. The last three are None unless the field holds labels."""

    compared: str
    labels: dict[str, LabelScore] | None = None
    macro_f1: float | None = None
    confusion: dict[str, dict[str, int]] | None = None
    """By the right label, and then by the label given."""


@dataclass(frozen=True, kw_only=True)
class Costs:
    """What one variant takes. Tokens and cost include what the cache saved, so that variants compare fairly."""

    requests: int
    """Those that were made."""
    cache_hits: int
    tokens: int
    cost: float | None
    """Dollars, or None where a price is unknown."""
    seconds: float
    spent: Usage
    """What its run really used."""


@dataclass(frozen=True, kw_only=True)
class Identity:
    """What tells one variant from another."""

    name: str
    plan: str
    models: list[str]
    batch: int | None
    """Its pack size, unless that was left to the model."""
    run: str | None
    """Its batch in the store."""


@dataclass(frozen=True, kw_only=True)
class VariantScore(Costs, Score, Identity):
    """One variant's score. A row is right if all of its scored fields are."""

    failed: int
    fields: dict[str, FieldScore]


@dataclass(frozen=True, slots=True)
class Pair:
    """Two variants, compared on the rows that only one of them got right."""

    first: str
    second: str
    only_first: int
    only_second: int
    p_value: float
    could_be_chance: bool

    @classmethod
    def tested(cls, first: str, second: str, only_first: int, only_second: int) -> "Pair":
        p_value = mcnemar_p(only_first, only_second)
        return cls(first, second, only_first, only_second, p_value, p_value >= _SIGNIFICANCE)


@dataclass(frozen=True, slots=True)
class Answer:
    """What one variant made of one row."""

    output: JsonObject
    """The scored fields that it gave."""
    wrong: list[str]
    error: str | None = None
    judgements: dict[str, JsonObject] = field(default_factory=dict)
    """The judge's `score` and `reason`, by field."""


@dataclass(frozen=True, slots=True)
class ScoredRow:
    """One row, with each variant's answer in the variants' order."""

    row: int
    input: JsonObject
    """Its other columns, with long values cut short."""
    expected: JsonObject
    answers: list[Answer]


@dataclass(frozen=True, slots=True)
class JudgeUsage:
    """The model that scored by the rubrics, and what it used. That is in no variant's cost."""

    model: str
    spent: Usage


@dataclass(frozen=True)
class Evaluation:
    """The scores of one or more variants on the same rows."""

    source: str
    variants: list[VariantScore]
    pairs: list[Pair]
    unscored: int
    """How many rows have no right answer at all."""
    judge: JudgeUsage | None
    wrong_rows: list[ScoredRow] = field(repr=False)
    """Those that any variant got wrong."""
    right_rows: list[ScoredRow] = field(repr=False)
    """The first few of the others, for the page."""

    def as_json(self) -> JsonObject:
        """What `--json` prints."""
        plain: JsonObject = to_jsonable_python(self, exclude={"right_rows"})
        return plain
