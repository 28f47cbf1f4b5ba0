"""Adding scored rows up. Of the rows themselves, only those that the report shows are kept."""

from collections import Counter
from collections.abc import Sequence
from itertools import combinations
from statistics import fmean
from typing import Final

from agentrun.runtime.evaluation.answers import Example
from agentrun.runtime.evaluation.comparisons import Equality, Rubric
from agentrun.runtime.evaluation.fields import Field
from agentrun.runtime.evaluation.results import (
    NO_ANSWER,
    Answer,
    Costs,
    FieldScore,
    Identity,
    Pair,
    Score,
    ScoredRow,
    VariantScore,
)
from agentrun.runtime.evaluation.statistics import label_scores
from agentrun.runtime.files.tables.cells import fold
from agentrun.schemas.values import Json, to_text

_MOST_LABELS: Final = 200
_MOST_RIGHT_ROWS: Final = 200


class FieldCounts:
    """One variant's counts for one field."""

    def __init__(self, field: Field) -> None:
        self.field, self._right, self._rows = field, 0, 0
        self._are_listed = bool(field.cell_type.choices) or field.types <= {"boolean", "null"}
        """Whether the schema says that its values are labels."""
        comparison = field.comparison
        self._may_be_labels = isinstance(comparison, Equality) and not comparison.has_tolerance
        self._folds = isinstance(comparison, Equality) and comparison.ignores_case
        self._confusion = Counter[tuple[str, str | None]]()
        self._right_labels = Counter[str]()

    def add(self, example: Example, answer: Answer) -> None:
        name = self.field.name
        self._rows += 1
        self._right += name not in answer.wrong
        if not self._may_be_labels or name not in example.expected:
            return
        right = self._label(example.expected[name])
        given = self._label(answer.output[name]) if name in answer.output else None
        self._confusion[right, given if name in answer.wrong else right] += 1
        self._right_labels[right] += 1
        if not self._are_listed:
            is_word = isinstance(example.expected[name], str | bool | None)
            self._may_be_labels = is_word and len(self._right_labels) <= _MOST_LABELS

    def score(self) -> FieldScore:
        score = Score.counts(self._right, self._rows)
        score.update(by_model=isinstance(self.field.comparison, Rubric), compared=self.field.compared)
        # Other text counts as labels if the right answers repeat, which names and sentences seldom do.
        repeats = self._right_labels.total() >= 2 * len(self._right_labels)
        if not (self._may_be_labels and self._confusion and (self._are_listed or repeats)):
            return FieldScore(**score)
        labels = label_scores(self._confusion)
        confusion: dict[str, dict[str, int]] = {label: {} for label in labels if labels[label].rows}
        for (right, given), count in self._confusion.most_common():
            confusion[right][NO_ANSWER if given is None else given] = count
        macro_f1 = fmean(label.f1 for label in labels.values())
        return FieldScore(**score, labels=labels, macro_f1=macro_f1, confusion=confusion)

    def _label(self, value: Json) -> str:
        return fold(to_text(value)) if self._folds else to_text(value)


class Counts:
    """The counts of all variants."""

    def __init__(self, fields: Sequence[Field], variants: int) -> None:
        self._fields = [[FieldCounts(field) for field in fields] for _ in range(variants)]
        self._patterns = Counter[tuple[bool, ...]]()
        """How many rows there are with each pattern of right and wrong variants."""
        self._failed = Counter[int]()
        self.unscored = 0
        self.wrong_rows: list[ScoredRow] = []
        self.right_rows: list[ScoredRow] = []

    def add(self, example: Example, row: ScoredRow) -> None:
        if not any(example.is_scored_on(counts.field) for counts in self._fields[0]):
            self.unscored += 1
            return
        for variant, answer in enumerate(row.answers):
            self._failed[variant] += answer.error is not None
            for counts in self._fields[variant]:
                if example.is_scored_on(counts.field):
                    counts.add(example, answer)
        self._patterns[pattern := tuple(not answer.wrong for answer in row.answers)] += 1
        if not all(pattern):
            self.wrong_rows.append(row)
        elif len(self.right_rows) < _MOST_RIGHT_ROWS:
            self.right_rows.append(row)

    def score(self, variant: int, identity: Identity, costs: Costs) -> VariantScore:
        fields = {counts.field.name: counts.score() for counts in self._fields[variant]}
        right = sum(count for pattern, count in self._patterns.items() if pattern[variant])
        return VariantScore(
            **vars(identity) | Score.counts(right, self._patterns.total()) | vars(costs),
            by_model=any(field.by_model for field in fields.values()),
            failed=self._failed[variant],
            fields=fields,
        )

    def pairs(self, names: Sequence[str]) -> list[Pair]:
        pairs = []
        for first, second in combinations(range(len(names)), 2):
            only = self._only(first, second), self._only(second, first)
            pairs.append(Pair.tested(names[first], names[second], *only))
        return pairs

    def _only(self, right: int, wrong: int) -> int:
        return sum(
            count for pattern, count in self._patterns.items() if pattern[right] and not pattern[wrong]
        )
