"""What `agentrun tune` prints."""

from collections.abc import Iterator
from typing import Final

from agentrun.runtime.cli import streams
from agentrun.runtime.cli.flags import Driving
from agentrun.runtime.cli.formatting import aligned, one_line
from agentrun.runtime.cli.logs import log_line
from agentrun.runtime.evaluation.report.wording import counted, dollars, percent, score_cells, verdict_on
from agentrun.runtime.tuning.results import Tuning
from agentrun.runtime.tuning.split import Split

_COLOURS: Final = {"+": "green", "-": "red", "@": "dim"}


def split_words(split: Split) -> str:
    parts = f"{len(split.for_examples):,} for examples, {len(split.for_search):,} for the search"
    left_out = {"duplicate": split.duplicates, "unscorable row": split.unusable, "spare row": split.spare}
    others = ", ".join(counted(number, noun) for noun, number in left_out.items() if number)
    return f"Rows: {parts}, and {len(split.unseen):,} that it never sees" + (
        others and f". Left out: {others}"
    )


def report(tuning: Tuning, floor: float | None, driving: Driving) -> int:
    """Print the diff and the figures, and give the exit status."""
    if driving.as_json:
        streams.print_result(tuning.as_json())
    else:
        sentences = (one_line(sentence, 1000) for sentence in _sentences(tuning, floor, driving))
        streams.print_lines([*_diff(tuning), *_table(tuning), "", *sentences])
    after = tuning.after
    if after.accuracy >= (floor or 0):
        return 0
    score = f"{after.right:,} of {after.rows:,} unseen rows right ({percent(after.accuracy)})"
    log_line(driving, "error", f"{after.name} got {score}, which is below --min-accuracy {floor:g}")
    return 1


def _diff(tuning: Tuning) -> Iterator[str]:
    for line in tuning.diff.split("\n") if tuning.diff else ():
        yield streams.paint(line, _COLOURS[line[0]]) if line[0] in _COLOURS else line
    yield from [""] if tuning.diff else ()


def _table(tuning: Tuning) -> list[str]:
    header = ["On unseen rows", "Accuracy", "95% interval", "Right", "Failed", "Tokens", "Cost"]
    rows = [
        [
            one_line(each.name, 100),
            *score_cells(each),
            f"{each.failed:,}",
            f"{each.tokens:,}",
            dollars(each.cost),
        ]
        for each in (tuning.before, tuning.after)[: 1 + tuning.is_changed]
    ]
    return aligned([[streams.paint(title, "dim") for title in header], *rows])


def _sentences(tuning: Tuning, floor: float | None, driving: Driving) -> Iterator[str]:
    before, after, tried = tuning.before, tuning.after, max(len(tuning.candidates) - 1, 0)
    if not tuning.is_changed:
        verdict = (
            f"Nothing beat the plan, of {counted(tried, 'candidate')}" if tried else "No candidate was tried"
        )
        yield f"{verdict}, so {after.name} has the same Tools."
    else:
        yield verdict_on(tuning.pair)
        if floor is None and after.right <= before.right:
            yield f"The search's gain didn't hold on the unseen rows, so there is no reason to prefer {after.name}."
        yield _cost_words(tuning)
    if floor is not None and tuning.spent["cost"] is None:
        yield "A price is unknown, so tokens stood for cost."
    if floor and after.interval[0] < floor <= after.accuracy:
        yield f"The unseen rows reach --min-accuracy {floor:g}, but are too few to be sure of it."
    if tuning.is_cut_short:
        yield "The budget cut the search short. With a larger one, the cache has the answers so far."
    if driving.plan_model:
        yield f"These figures are with `--plan-model {driving.plan_model}`, which isn't written to {after.name}."
    if after.by_model:
        yield "* A model's score."
    requests, tokens, cost = (tuning.spent[unit] for unit in ("requests", "tokens", "cost"))
    price = "cost unknown" if cost is None else dollars(cost)
    yield f"Tuning took {counted(int(requests or 0), 'request')}, {counted(int(tokens or 0), 'token')}, {price}."


def _cost_words(tuning: Tuning) -> str:
    before, after = tuning.before, tuning.after
    if before.cost and after.cost is not None:
        return f"{after.name} costs {after.cost / before.cost:.2f} times as much."
    return f"{after.name} takes {after.tokens / max(before.tokens, 1):.2f} times the tokens."
