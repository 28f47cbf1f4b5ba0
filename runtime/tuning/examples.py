"""Making a Tool's examples from rows, and choosing sets of them to try."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

from agentrun.runtime.evaluation.fields import Field
from agentrun.runtime.evaluation.report.wording import counted
from agentrun.runtime.files.tables.cells import CellType
from agentrun.runtime.tuning.bench import Measured
from agentrun.runtime.tuning.provenance import fields_from
from agentrun.runtime.tuning.recorder import SeenCall
from agentrun.runtime.tuning.split import Split
from agentrun.runtime.tuning.tools import Tunable
from agentrun.schemas.shapes import keys_of, schema_at
from agentrun.schemas.values import MISSING, DataPath, Json, JsonObject, to_compact_json, value_at

_FEWEST: Final = 4
_MOST: Final = 20
_LONGEST: Final = 2000
"""In characters. Every request pays for every example, and a person has to read them."""


@dataclass(frozen=True)
class _Found:
    example: JsonObject
    was_wrong: bool


def example_sets(
    tunable: Tunable, fields: Sequence[Field], split: Split, measured: Measured
) -> dict[str, list[JsonObject]]:
    """The sets to try, by name. `measured` is the plan on the rows for examples."""
    found = list({_params(each.example): each for each in _found(tunable, fields, split, measured)}.values())
    if not found:
        return {}
    labels = _labels([each.example["_output"] for each in found], tunable.tool.result_schema)
    kinds = Counter(path for path, _ in frozenset().union(*labels))
    size = min(max([_FEWEST, *kinds.values()]), _MOST)
    shuffled = list(range(len(found)))
    wrong_first = sorted(shuffled, key=lambda index: not found[index].was_wrong)
    sets: dict[str, list[JsonObject]] = {}
    for order, count in [(wrong_first, size), (shuffled, size), (wrong_first, 2 * size)]:
        chosen = _covering(order, labels, count)
        wrong = sum(found[index].was_wrong for index in chosen)
        name = counted(len(chosen), "example") + (f" ({wrong} from wrong rows)" if wrong else "")
        sets.setdefault(name, [found[index].example for index in chosen])
    return sets


def _found(tunable: Tunable, fields: Sequence[Field], split: Split, measured: Measured) -> Iterator[_Found]:
    tool, places = tunable.tool, fields_from(tunable, fields)
    own = set(map(_params, tool.examples))
    for row, is_right, seen in zip(split.for_examples, measured.rights, measured.calls, strict=True):
        calls = [call for call in seen if (call["tool"], call["home"]) == (tool.name, tool.home)]
        expected = row.answers.expected if len(calls) == 1 else {}
        known = {path: expected[name] for name, path in places.items() if name in expected}
        for call in calls:
            output = _right_result(call, known, tool.result_schema, is_right=is_right)
            if output is MISSING or not call["params"] or tool.result_validator.mistakes(output):
                continue
            example = call["params"] | {"_output": output}
            is_new = _params(example) not in own and not split.gives_away(example)
            if is_new and len(to_compact_json(example)) <= _LONGEST:
                yield _Found(example, was_wrong=not is_right and output != call.get("result", MISSING))


def _right_result(call: SeenCall, known: Mapping[DataPath, Json], schema: Json, *, is_right: bool) -> Json:
    """The right answers, and the Call's own result for the rest if its row came out right. Otherwise MISSING."""
    own = call.get("result", MISSING) if is_right else MISSING

    def at(path: DataPath) -> Json:
        if path in known:
            return known[path]
        given = value_at(own, path)
        if not (inner := [each[len(path)] for each in known if each[: len(path)] == path]):
            return given
        keys = dict.fromkeys(
            [*keys_of(schema_at(schema, path)), *inner, *(given if isinstance(given, dict) else ())]
        )
        parts = {key: part for key in keys if (part := at((*path, key))) is not MISSING}
        return parts if is_right or len(parts) == len(keys) else MISSING

    return at(())


def _labels(outputs: Sequence[Json], schema: Json) -> list[frozenset[tuple[DataPath, str]]]:
    """The labels of each output. Of free text and numbers, all that counts is that they are there."""
    leaves = [dict(_leaves(output, ())) for output in outputs]
    values: defaultdict[DataPath, list[str]] = defaultdict(list)
    for each in leaves:
        for path, value in each.items():
            values[path] += [] if value in ("null", "[]") else [value]

    def holds_labels(path: DataPath) -> bool:
        part = schema_at(schema, path)
        is_listed = CellType(part, part if isinstance(part, dict) else {}).choices
        return bool(is_listed) or 2 * len(set(values[path])) <= len(values[path])

    labelled = set(filter(holds_labels, values))
    return [
        frozenset(
            (path, value if path in labelled or value not in values[path] else "")
            for path, value in each.items()
        )
        for each in leaves
    ]


def _leaves(value: Json, path: DataPath) -> Iterator[tuple[DataPath, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, to_compact_json(value)


def _covering(
    order: Sequence[int], labels: Sequence[frozenset[tuple[DataPath, str]]], count: int
) -> list[int]:
    """Each choice is the first in `order` of those whose labels have been shown least."""
    left, chosen, shown = list(order), list[int](), Counter[tuple[DataPath, str]]()
    while left and len(chosen) < count:
        best = max(left, key=lambda index: sum(0.25 ** shown[label] for label in sorted(labels[index])))
        left.remove(best)
        chosen.append(best)
        shown.update(labels[best])
    return chosen


def _params(example: JsonObject) -> str:
    return to_compact_json({name: value for name, value in sorted(example.items()) if name != "_output"})
