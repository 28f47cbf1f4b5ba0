"""An evaluation's figures as words and tables of text, for both the terminal and the page."""

from collections.abc import Iterator
from typing import TypeAlias

from agentrun.runtime.evaluation.results import (
    NO_ANSWER,
    Evaluation,
    FieldScore,
    Pair,
    Score,
    VariantScore,
)
from agentrun.schemas.settings import Usage

Table: TypeAlias = list[list[str]]
"""Its first row is the header."""


def percent(share: float) -> str:
    """It is 100% only if nothing is wrong, and 0% only if nothing is right."""
    return f"{share:.0%}" if share in (0, 1) else f"{min(max(share, 0.001), 0.999):.1%}"


def dollars(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return "$0" if cost == 0 else f"${cost:,.{2 if cost >= 1 else 4 if cost >= 0.001 else 6}f}"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def variants_table(evaluation: Evaluation) -> Table:
    table = [["Variant", "Accuracy", "95% interval", "Right", "Failed", "Requests", "Tokens", "Cost", "Time"]]
    for variant in evaluation.variants:
        requests = f"{variant.requests:,}" + (
            f" + {variant.cache_hits:,} cached" if variant.cache_hits else ""
        )
        costs = [requests, f"{variant.tokens:,}", dollars(variant.cost), f"{variant.seconds:,.1f} s"]
        table.append([variant.name, *score_cells(variant), f"{variant.failed:,}", *costs])
    return table


def fields_table(evaluation: Evaluation) -> Table:
    table = [["Field", "Variant", "Accuracy", "95% interval", "Right", "Macro F1", "Compared"]]
    for name in evaluation.variants[0].fields:
        for variant in evaluation.variants:
            field = variant.fields[name]
            f1 = "" if field.macro_f1 is None else f"{field.macro_f1:.2f}"
            table.append([name, variant.name, *score_cells(field), f1, field.compared])
    return table


def labels_table(field: FieldScore) -> Table:
    return [["Label", "Precision", "Recall", "F1", "Rows"]] + [
        [label, f"{score.precision:.2f}", f"{score.recall:.2f}", f"{score.f1:.2f}", f"{score.rows:,}"]
        for label, score in (field.labels or {}).items()
    ]


def labels_given(field: FieldScore) -> list[str]:
    """The columns of a confusion table."""
    has_gaps = any(NO_ANSWER in given for given in (field.confusion or {}).values())
    return [*(field.labels or ()), *([NO_ANSWER] if has_gaps else [])]


def confusions_of(field: FieldScore, label: str) -> str:
    """What the rows of one label got in its place, for a table that has too many labels for a column each."""
    given = (field.confusion or {}).get(label, {})
    return ", ".join(f"{other} ({count:,})" for other, count in given.items() if other != label)


def verdict_on(pair: Pair) -> str:
    if not pair.only_first and not pair.only_second:
        return f"{pair.first} and {pair.second} got the same rows right."
    (more, ahead), (fewer, behind) = sorted(
        [(pair.only_first, pair.first), (pair.only_second, pair.second)], key=lambda side: -side[0]
    )
    p_value = "p < 0.001" if pair.p_value < 0.001 else f"p = {pair.p_value:.3f}"
    chance = "could be chance" if pair.could_be_chance else "is unlikely to be chance"
    only = f"{ahead} beat {behind} on {counted(more, 'row')}, and lost on {fewer:,}"
    return f"{only}. The difference {chance} ({p_value})."


def remarks(evaluation: Evaluation) -> Iterator[str]:
    """What a reader must know to read the figures rightly."""
    if evaluation.unscored:
        yield f"Not scored, for lack of a right answer: {counted(evaluation.unscored, 'row')}."
    if any(variant.cache_hits for variant in evaluation.variants):
        spent = sum((variant.spent for variant in evaluation.variants), Usage())
        yield f"Tokens and cost include what the cache saved, and time doesn't. Spent now: {_spending(spent)}."
    if judge := evaluation.judge:
        yield f"* A model's score. The judge, {judge.model}, also used {_spending(judge.spent)}."


def labelled(evaluation: Evaluation) -> Iterator[tuple[str, VariantScore, FieldScore]]:
    """Each variant's score on each field that holds labels."""
    for name in evaluation.variants[0].fields:
        yield from (
            (name, each, each.fields[name]) for each in evaluation.variants if each.fields[name].labels
        )


def score_cells(score: Score) -> list[str]:
    accuracy = percent(score.accuracy) + "*" * score.by_model
    return [accuracy, " to ".join(map(percent, score.interval)), f"{score.right:,} of {score.rows:,}"]


def _spending(usage: Usage) -> str:
    if not usage.requests:
        return "nothing"
    cost = "cost unknown" if usage.cost is None else dollars(usage.cost)
    return f"{counted(usage.requests, 'request')}, {counted(usage.tokens, 'token')}, {cost}"
