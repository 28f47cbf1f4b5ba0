"""Comparing the variants' results with the right answers."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, Final

import anyio

from agentrun.runtime.cases.judge import PASSING_SCORE, Judgement
from agentrun.runtime.evaluation.answers import Example
from agentrun.runtime.evaluation.comparisons import Equality, Function, Rubric
from agentrun.runtime.evaluation.fields import Field
from agentrun.runtime.evaluation.judging import Judge
from agentrun.runtime.evaluation.results import Answer, ScoredRow
from agentrun.runtime.files.tables.cells import read_cell
from agentrun.runtime.journal.entries import RowOutcome
from agentrun.schemas.errors import Fatal, Mistake
from agentrun.schemas.values import MISSING, Json, clip, clone, to_text, type_of, value_at

_LONGEST_INPUT: Final = 1000
_ROWS_AT_ONCE: Final = 256


class Scorer:
    """Decides, for one row at a time, which fields each variant got wrong."""

    def __init__(self, fields: Sequence[Field], plans: Sequence[int], judge: Judge | None) -> None:
        """`plans` has the place of each variant's plan."""
        self._fields, self._plans, self._judge = fields, plans, judge

    async def score_all(self, rows: Iterator[tuple[Any, ...]]) -> AsyncIterator[tuple[Example, ScoredRow]]:
        """Each of `rows` is an Example, and then each variant's outcome. The judge is closed at the end."""
        try:
            while chunk := list(islice(rows, _ROWS_AT_ONCE)):
                scoring = (self._score(example, outcomes) for example, *outcomes in chunk)
                # One row's fault cancels no other, since their verdicts are being paid for.
                scored = await asyncio.gather(*scoring, return_exceptions=True)
                for (example, *_), row in zip(chunk, scored, strict=True):
                    if isinstance(row, BaseException):
                        raise row
                    yield example, row
        finally:
            if self._judge:
                with anyio.CancelScope(shield=True):
                    await self._judge.aclose()

    async def _score(self, example: Example, outcomes: Sequence[RowOutcome]) -> ScoredRow:
        # Variants that give the same answer share a verdict, so a judge's whims can't set them apart.
        verdicts: dict[tuple[str, str], Judgement] = {}
        answers = [
            await self._answer(example, outcome, plan, verdicts)
            for outcome, plan in zip(outcomes, self._plans, strict=True)
        ]
        shown = {column: _shortened(cell) for column, cell in example.record.items()}
        return ScoredRow(example.number, shown, example.expected, answers)

    async def _answer(
        self, example: Example, outcome: RowOutcome, plan: int, verdicts: dict[tuple[str, str], Judgement]
    ) -> Answer:
        fields = [field for field in self._fields if example.is_scored_on(field)]
        if example.is_broken or "error" in outcome:
            error = outcome["error"]["message"] if "error" in outcome else "the row can't be read"
            return Answer({}, [field.name for field in fields], error)
        answer = Answer({}, [])
        for field in fields:
            found = value_at(outcome["output"], field.paths[plan])
            expected = example.expected.get(field.name, MISSING)
            if found is MISSING:
                is_right = expected is None
            elif isinstance(field.comparison, Rubric):
                assert self._judge
                if (key := (field.name, repr(found))) not in verdicts:
                    verdicts[key] = await self._judge.score(
                        example.number, field.comparison.text, example.record, found, expected
                    )
                answer.judgements[field.name] = {"score": verdicts[key].score, "reason": verdicts[key].reason}
                is_right = verdicts[key].score >= PASSING_SCORE
            else:
                is_right = await _matches(field, found, expected, example.number)
            if found is not MISSING:
                answer.output[field.name] = found
            if not is_right:
                answer.wrong.append(field.name)
        return answer


async def _matches(field: Field, found: Json, expected: Json, row: int) -> bool:
    if field.schema is True and isinstance(expected, str) and type_of(found) not in ("string", "null"):
        with suppress(Mistake):  # No schema says what the cell holds, so it is read as what the plan gave.
            expected = read_cell(expected, {"type": type_of(found).replace("integer", "number")})
    if isinstance(field.comparison, Equality):
        return field.comparison.holds(found, expected)
    assert isinstance(field.comparison, Function)
    try:
        return await field.comparison.holds(clone(found), clone(expected))
    except Mistake as mistake:
        cause = f"on row {row}, the function that compares `{field.name}` {mistake}"
        raise Fatal(cause) from mistake.__cause__


def _shortened(cell: Json) -> Json:
    return clip(text, _LONGEST_INPUT) if len(text := to_text(cell)) > _LONGEST_INPUT else cell
