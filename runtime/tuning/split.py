"""Splitting the rows into those that give examples, those for the search, and those that it never sees."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Final

from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.core.keys import stable_text
from agentrun.runtime.core.program import Program
from agentrun.runtime.evaluation.answers import Example
from agentrun.runtime.evaluation.experiment import Experiment
from agentrun.runtime.files.tables.row import Row
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.values import Json, JsonObject, to_text

_FEWEST_ROWS: Final = 30
_MOST_FOR_EXAMPLES: Final = 100
_MOST_FOR_SEARCH: Final = 320
_MOST_UNSEEN: Final = 1000


@dataclass(frozen=True)
class Labelled:
    """One row, as the plan gets it and as it is scored."""

    row: Row
    answers: Example
    key: bytes
    """A hash of what the plan reads of it. Duplicates share it, and it is the rows' shuffled order."""

    @cached_property
    def values(self) -> frozenset[str]:
        return frozenset(_leaves(self.row.input))


@dataclass(frozen=True)
class Split:
    """The three parts, each in shuffled order, and how many rows are in none."""

    for_examples: list[Labelled]
    for_search: list[Labelled]
    unseen: list[Labelled]
    duplicates: int
    unusable: int
    """Those that can't be read, or have no right answer."""
    spare: int

    def gives_away(self, example: JsonObject) -> bool:
        """Whether an example shows a row that is scored."""
        scored = [*self.for_search, *self.unseen]
        marks = _marks_of(example, [*self.for_examples, *scored])
        return any(marks <= row.values for row in scored)


def split_rows(experiment: Experiment, examples: Iterable[JsonObject]) -> Split:
    """Raises PlanError if there are too few. A row that is one of the plan's own `examples` is never scored."""
    usable, total = list(_usable(experiment)), BatchSpec.of(experiment.variants[0].spec).total or 0
    # Copies of a row aren't independent, so each would make a chance gain look surer.
    distinct = {row.key: row for row in reversed(usable)}
    shown = [marks for example in examples if (marks := _marks_of(example, usable))]
    rows = [row for row in distinct.values() if not any(marks <= row.values for marks in shown)]
    if len(rows) < _FEWEST_ROWS:
        cause = f"tuning needs {_FEWEST_ROWS} different rows with right answers, and there are {len(rows)}"
        cause += " besides the plan's own examples" if len(rows) < len(distinct) else ""
        hint = (
            f"add {_FEWEST_ROWS - len(rows)} or more. It takes a few hundred to show a gain of a few points"
        )
        raise PlanError(Problem(cause, hint, experiment.definition.rows))
    # They are dealt out in the order of their answers, so that each part has its share of each label.
    rows.sort(key=lambda row: (stable_text(row.answers.expected), row.key))
    parts = (
        _shuffled(rows[0::5])[:_MOST_FOR_EXAMPLES],
        _shuffled(rows[1::5] + rows[3::5])[:_MOST_FOR_SEARCH],
        _shuffled(rows[2::5] + rows[4::5])[:_MOST_UNSEEN],
    )
    spare = len(distinct) - sum(map(len, parts))
    return Split(*parts, duplicates=len(usable) - len(distinct), unusable=total - len(usable), spare=spare)


def _usable(experiment: Experiment) -> Iterator[Labelled]:
    variant = experiment.variants[0]
    read = _inputs_read(variant.bundle.root)
    for answers, row in zip(experiment.answers, variant.rows_without(experiment.withheld), strict=False):
        if not (row.error or answers.is_broken) and any(map(answers.is_scored_on, experiment.fields)):
            text = stable_text(
                [[name, *_leaves(row.input[name])] for name in sorted(read or row.input) if name in row.input]
            )
            yield Labelled(row, answers, blake2b(text.encode(errors="replace"), digest_size=16).digest())


def _inputs_read(program: Program) -> set[str]:
    """The inputs that a plan's Calls read, which an id seldom is. It is empty if they may read all."""
    paths = [reference.path for call in program.calls for _, reference, _ in call.references()]
    paths += [scope for call in program.calls for scope in call.scopes]
    if program.has_loop or program.instructions or ("input",) in paths:
        return set()
    return {path[1] for path in paths if path[0] == "input"}


def _shuffled(rows: Sequence[Labelled]) -> list[Labelled]:
    return sorted(rows, key=lambda row: row.key[::-1])


def _marks_of(example: JsonObject, rows: Sequence[Labelled]) -> frozenset[str]:
    """What a row must hold to be the one that an example shows.

    That is the example's longest text, since its other parameters may be the plan's constants. A text that
    several rows share, such as a policy, tells no row apart, so then the next longest counts too.
    """
    values = list(_leaves({name: value for name, value in example.items() if name != "_output"}))
    texts = [value for value in values if any(map(str.isalpha, value))]
    marks: set[str] = set()
    for text in sorted(texts, key=len, reverse=True):
        marks.add(text)
        if len({row.key for row in rows if marks <= row.values}) < 2:
            return frozenset(marks)
    return frozenset(marks or values)


def _leaves(value: Json) -> Iterator[str]:
    """Each plain value inside, without its case and spacing."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _leaves(item)
    else:
        yield " ".join(unicodedata.normalize("NFKC", to_text(value)).casefold().split())
