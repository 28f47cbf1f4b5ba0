"""The Memory Act: which records may be loaded, which of those are worth it, and how they are shown."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Final

from agentrun.acts.knapsack import best_set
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
class Candidate:
    record: Record
    tokens: int
    net: Fraction

    @property
    def worth(self) -> Fraction:
        """Its value before its tokens are paid for."""
        return _net_value(self.record.p, self.record.value, 0, 0)


def offer(record: Record, settings: MemorySettings, count_tokens: Callable[[str], int]) -> Candidate:
    """Numbers count as the decimals that were written, so that 0.1 + 0.2 doesn't beat 0.3."""
    tokens = count_tokens(_line(record)) if record.tokens is None else record.tokens
    price = settings.token_price if record.subject is None else 0  # A revocation is never too dear to show.
    return Candidate(record, tokens, _net_value(record.p, record.value, price, tokens))


@lru_cache(maxsize=4096)
def _net_value(p: float, value: float, price: float, tokens: int) -> Fraction:
    return Fraction(str(p)) * Fraction(str(value)) - Fraction(str(price)) * tokens


def choose(offers: Sequence[Candidate], budget: int, nearness: Mapping[str, float]) -> list[Candidate]:
    """Authority goes first, then people's other records. A model values its own notes, so those come last."""
    chosen: list[Candidate] = []
    for rank in sorted({_rank(each.record) for each in offers}):
        rivals = _distinct([each for each in offers if _rank(each.record) == rank], chosen)
        room = budget - sum(each.tokens for each in chosen)
        best = [rivals[index] for index in best_set([(each.tokens, each.net) for each in rivals], room)]
        is_authority = not rank[0]
        chosen += _nearest_instead(best, rivals, room, nearness) if nearness and not is_authority else best
    return chosen


def _nearest_instead(
    best: Sequence[Candidate], rivals: Sequence[Candidate], room: int, nearness: Mapping[str, float]
) -> list[Candidate]:
    """The records of each value keep the room that the best set gives them, but the nearest of them fill it.

    Otherwise two short records that are beside the point would always beat the long one that answers.
    """
    rivals = sorted((each for each in rivals if each.net > 0), key=lambda each: -nearness[each.record.id])
    chosen, room = [], room - sum(each.tokens for each in best)
    for worth in sorted({each.worth for each in best}, reverse=True):
        room += sum(each.tokens for each in best if each.worth == worth)
        for each in rivals:
            if each.worth == worth and each.tokens <= room:
                chosen.append(each)
                room -= each.tokens
    return chosen


def _rank(record: Record) -> tuple[bool, bool]:
    return record.subject is None, is_models(record)


def authority_left_out(offers: Sequence[Candidate], chosen: Sequence[Candidate]) -> list[Record]:
    """The current authority that is worth loading, but for which the budget had no room."""
    said = {(each.record.text, each.record.subject) for each in chosen}
    wanted = (each.record for each in offers if each.record.subject is not None and each.net > 0)
    return [record for record in wanted if (record.text, record.subject) not in said]


def _distinct(offers: Sequence[Candidate], chosen: Sequence[Candidate]) -> list[Candidate]:
    """Saying a thing twice adds nothing."""
    said = {each.record.text for each in chosen}
    best: dict[tuple[str, str | None], Candidate] = {}
    for each in offers:
        key = each.record.text, each.record.subject
        if each.record.text not in said and (key not in best or each.net > best[key].net):
            best[key] = each
    return list(best.values())


def render(records: Iterable[Record], unknown_subjects: Sequence[str], left_out: Sequence[Record]) -> str:
    sections: dict[str, list[str]] = defaultdict(list)
    for record in sorted(records, key=_rank):
        sections[_heading(record)].append(_line(record))
    lines = [line for heading, lines in sections.items() for line in (heading, *lines)]
    if subjects := list(dict.fromkeys(f"{record.subject} {record.version}" for record in left_out)):
        lines.append(
            f"For {some_of(subjects)}, some current authority didn't fit here. It may overrule what is shown."
        )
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
