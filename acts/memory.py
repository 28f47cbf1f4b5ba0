"""The Memory Act: which records may be loaded, which of those are worth it, and how they are shown."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate
from math import lcm
from typing import Final

from agentrun.schemas.errors import some_of
from agentrun.schemas.memory import MemorySettings, Record, StoredRecord
from agentrun.schemas.values import to_json

_NOTES: Final = "Remembered:"
_MODELS_NOTES: Final = "Noted by a model in earlier runs, with no authority:"


def screen(records: Mapping[str, Record], versions: Mapping[str, str], now: float) -> dict[str, str]:
    """The ids of the records that are out, with the reasons. `versions` holds those that are known."""
    out: dict[str, str] = {}
    children: defaultdict[str, list[str]] = defaultdict(list)
    for id, record in records.items():
        if reason := _fault(record, versions, now) or _fault_in_parents(record, records):
            out[id] = reason
        for parent in record.derived_from:
            children[parent].append(id)
    pending = list(out)
    while pending:
        for child in children[parent := pending.pop()]:
            if child not in out:
                out[child] = f"it derives from `{parent}`, which is out"
                pending.append(child)
    return out


def _fault(record: Record, versions: Mapping[str, str], now: float) -> str | None:
    if record.ttl is not None and record.written_at and now - record.written_at.timestamp() > record.ttl:
        return "it has expired"
    if record.subject is None or versions.get(record.subject) == record.version:
        return None
    if record.subject not in versions:
        return f"the current version of `{record.subject}` is unknown"
    return f"it is authority for {record.subject} {record.version}, not for {versions[record.subject]}"


def _fault_in_parents(record: Record, records: Mapping[str, Record]) -> str | None:
    """An approval that was deleted or rewritten must take its copies with it."""
    basis = record.basis if isinstance(record, StoredRecord) else {}
    for parent in record.derived_from:
        if parent not in records:
            return f"it derives from `{parent}`, which isn't there"
        if parent in basis and basis[parent] != records[parent].fingerprint:
            return f"it derives from `{parent}`, which has changed since"
    return None


def lineage(ids: Iterable[str], relatives: Callable[[str], Iterable[str]]) -> list[str]:
    """These records, and all that can be reached from them."""
    seen = set(found := list(dict.fromkeys(ids)))
    for id in found:
        for relative in relatives(id):
            if relative not in seen:
                seen.add(relative)
                found.append(relative)
    return found


def is_models(record: Record) -> bool:
    return isinstance(record, StoredRecord) and record.by_model


@dataclass(frozen=True, slots=True)
class Offer:
    record: Record
    tokens: int
    net: Fraction


def offer(record: Record, settings: MemorySettings, count_tokens: Callable[[str], int]) -> Offer:
    """Numbers count as the decimals that were written, so that 0.1 + 0.2 doesn't beat 0.3."""
    tokens = count_tokens(_line(record)) if record.tokens is None else record.tokens
    return Offer(record, tokens, _net_value(record.p, record.value, settings.token_price, tokens))


@lru_cache(maxsize=4096)
def _net_value(p: float, value: float, price: float, tokens: int) -> Fraction:
    return Fraction(str(p)) * Fraction(str(value)) - Fraction(str(price)) * tokens


def choose(offers: Sequence[Offer], budget: int) -> list[Offer]:
    """A model sets the value of its own notes, so they compete only for the room that people's records leave."""
    chosen: list[Offer] = []
    for by_model in (False, True):
        rivals = _distinct([each for each in offers if is_models(each.record) == by_model], chosen)
        room = budget - sum(each.tokens for each in chosen)
        chosen += [rivals[index] for index in best_set([(each.tokens, each.net) for each in rivals], room)]
    return chosen


def _distinct(offers: Sequence[Offer], chosen: Sequence[Offer]) -> list[Offer]:
    """Saying a thing twice adds nothing."""
    said = {each.record.text for each in chosen}
    best: dict[tuple[str, str | None], Offer] = {}
    for each in offers:
        key = each.record.text, each.record.subject
        if each.record.text not in said and (key not in best or each.net > best[key].net):
            best[key] = each
    return list(best.values())


def best_set(items: Sequence[tuple[int, Fraction]], budget: int) -> list[int]:
    """The indexes of the (size, value) items with the greatest total value that fit. Earlier ones win a tie."""
    useful = [index for index, (size, value) in enumerate(items) if value > 0 and size <= budget]
    if sum(items[index][0] for index in useful) <= budget:
        return useful
    free, rivals = [index for index in useful if not items[index][0]], _contenders(items, useful, budget)
    # Each item gets one bit below its value. That settles ties, and the best total then spells out its own set.
    scale = lcm(*(items[index][1].denominator for index in rivals)) << len(rivals)
    bits = {index: 1 << place for place, index in enumerate(reversed(rivals))}
    total = _best_total([(items[i][0], int(items[i][1] * scale) + bits[i]) for i in rivals], budget)
    return sorted([*free, *(index for index in rivals if total & bits[index])])


def _contenders(items: Sequence[tuple[int, Fraction]], indexes: Sequence[int], budget: int) -> list[int]:
    """Of the items of one size, only as many as fit can be chosen, and those are the most valuable."""
    by_size: defaultdict[int, list[int]] = defaultdict(list)
    for index in sorted(indexes, key=lambda index: (float(items[index][1]), items[index][1]), reverse=True):
        by_size[items[index][0]].append(index)
    return sorted(index for size, alike in by_size.items() if size for index in alike[: budget // size])


def _best_total(items: list[tuple[int, int]], budget: int) -> int:
    """Takes the items in order of density, and keeps only the partial sets that might still be the best."""
    items.sort(key=lambda item: Fraction(item[1], item[0]), reverse=True)
    sizes, values = ([0, *accumulate(column)] for column in zip(*items, strict=True))
    items.append((1, 0))
    best, states = 0, [(0, 0)]
    for done, (size, value) in enumerate(items[:-1], 1):
        grown = [(used + size, total + value) for used, total in states if used + size <= budget]
        rivals, states, lighter = sorted(states + grown), [], -1
        for used, total in rivals:
            if total <= lighter:
                continue
            lighter, reach = total, sizes[done] + budget - used
            stop = bisect_right(sizes, reach) - 1
            greedy = total + values[stop] - values[done]
            best = max(best, greedy)
            # No set can do better than to fill the last gap with a slice of the next item.
            if (reach - sizes[stop]) * items[stop][1] > (best - greedy) * items[stop][0]:
                states.append((used, total))
    return best


def render(records: Iterable[Record], unknown_subjects: Sequence[str]) -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    for record in sorted(records, key=lambda record: (record.subject is None, is_models(record))):
        sections[_heading(record)].append(_line(record))
    lines = [line for heading, lines in sections.items() for line in (heading, *lines)]
    if unknown_subjects:
        lines.append(
            f"For {some_of(unknown_subjects)}, no current authority was found: the current version is unknown."
        )
    return "\n".join(lines)


def _heading(record: Record) -> str:
    if record.subject is not None:
        return f"Current authority for {record.subject} {record.version}:"
    return _MODELS_NOTES if is_models(record) else _NOTES


def label(id: str) -> str:
    return f"- [{id}] "


def _line(record: Record) -> str:
    """Text of several lines is quoted, so that it can't pass for a heading or another record."""
    text = record.text.strip()
    return label(record.id) + (text if len(text.splitlines()) < 2 else to_json(text))
