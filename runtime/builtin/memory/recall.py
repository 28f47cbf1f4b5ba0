"""Recalling for one turn: nominate records, screen them, and show the best set."""

import time
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import islice
from typing import Final

from agentrun.acts import memory as rules
from agentrun.runtime.builtin.meaning.act import embedder_in
from agentrun.runtime.builtin.meaning.queries import queries_of
from agentrun.runtime.builtin.meaning.ranking import interleaved
from agentrun.runtime.builtin.memory.nearness import MOST_COMPARED, Nearness
from agentrun.runtime.builtin.memory.space import Space, space_of
from agentrun.runtime.builtin.memory.versions import current_versions
from agentrun.runtime.support.tokens import count_tokens
from agentrun.schemas.loader import Level
from agentrun.schemas.memory import MemorySettings, Record
from agentrun.schemas.request import Request
from agentrun.schemas.run_context import RunContext

_MOST_NOMINEES: Final = 200
"""Of people's records, and as many again of models'. Where there are more, wording narrows them."""
_MOST_PAGES: Final = 4
_MOST_DECISIONS: Final = 40
_MOST_SUBJECTS: Final = 12


class Candidates:
    """Records by id, in the order that settles a tie, and the ancestors that it takes to screen them."""

    def __init__(self, space: Space | None, own: Sequence[Record], versions: Mapping[str, str]) -> None:
        self.space, self.versions, self.now = space, versions, time.time()
        self.known = {record.id: record for record in own}
        self.ids: dict[str, None] = {}
        self.out: dict[str, str] = {}
        self.is_narrowed = False
        self.add(own)

    def add(self, records: Sequence[Record]) -> int:
        """How many of them pass the screen. The plan's own record hides a stored one with its id."""
        self.ids |= dict.fromkeys(record.id for record in records)
        found = records
        while found:
            self.known |= {record.id: record for record in found if record.id not in self.known}
            missing = {
                parent for record in found for parent in record.derived_from if parent not in self.known
            }
            found = self.space.named(missing) if self.space and missing else ()
        self.out = rules.screen(self.known, self.versions, self.now)
        return sum(record.id not in self.out for record in records)

    async def add_stored(self, space: Space, query: str, run: str, nearness: Nearness | None) -> None:
        """Notes that this run wrote would spoil the cache, so they wait for the next. Authority never waits."""
        self.add([record for current in self.versions.items() for record in space.authority(*current)])
        for by_model in (False, True):
            numbers = space.newest(by_model, run, _MOST_NOMINEES + 1)
            if len(numbers) > _MOST_NOMINEES:
                self.is_narrowed = True
                numbers = await _narrowed(space, query, by_model, run, nearness) or numbers
            passed = 0
            for start in range(0, min(len(numbers), _MOST_PAGES * _MOST_NOMINEES), _MOST_NOMINEES):
                if passed < _MOST_NOMINEES // 2:  # Stale records mustn't use up the places.
                    passed += self.add(space.numbered(page := numbers[start : start + _MOST_NOMINEES]))
                    if nearness:
                        await nearness.note(space, page)

    def passed(self) -> list[Record]:
        return [self.known[id] for id in self.ids if id not in self.out]

    def unknown_subjects(self) -> list[str]:
        own = sorted({record.subject for record in self.known.values() if record.subject})
        stored = self.space.subjects() if self.space else ()
        unknown = (subject for each in (own, stored) for subject in each if subject not in self.versions)
        return sorted(set(islice(unknown, 2 * _MOST_SUBJECTS)))[:_MOST_SUBJECTS]

    def authority_behind(self, records: Iterable[Record]) -> list[Record]:
        ids = rules.lineage((record.id for record in records), lambda id: self.known[id].derived_from)
        return [self.known[id] for id in ids if self.known[id].subject]


async def _narrowed(
    space: Space, query: str, by_model: bool, run: str, nearness: Nearness | None
) -> list[int]:
    """The best by words and the nearest in meaning take turns."""
    by_words = space.matching(query, by_model, run)
    if nearness is None:
        return by_words
    newest = space.newest(by_model, run, MOST_COMPARED)
    return interleaved([await nearness.nearest(space, newest, _MOST_PAGES * _MOST_NOMINEES), by_words])


async def recall(message: MemorySettings, request: Request, run: RunContext) -> Request:
    space = space_of(run, message.space)
    candidates = Candidates(space, message.records, current_versions(message, request))
    queries, embedder = queries_of(request), embedder_in(run.messages)
    nearness = Nearness(embedder, queries) if embedder and any(map(str.strip, queries)) else None
    if space:
        await candidates.add_stored(space, "\n".join(queries), run.run_id, nearness)
    offers = [rules.offer(record, message, count_tokens) for record in candidates.passed()]
    chosen = rules.choose(
        offers, message.budget, await nearness.scores(candidates.passed()) if nearness else {}
    )
    records = [offer.record for offer in chosen]
    if space and (authority := candidates.authority_behind(records)):
        await space.store.until_free()
        space.note_shown(run.run_id, authority)
    if text := rules.render(records, candidates.unknown_subjects(), rules.authority_left_out(offers, chosen)):
        request = request.with_text(text)
    return _explained(request, candidates, offers, chosen)


def _explained(
    request: Request,
    candidates: Candidates,
    offers: Sequence[rules.Candidate],
    chosen: Sequence[rules.Candidate],
) -> Request:
    loaded = {offer.record.id: _worth(offer) for offer in chosen}
    left_out = {id: candidates.out[id] for id in candidates.ids if id in candidates.out} | {
        offer.record.id: f"{_worth(offer)}, {'not in the best set' if offer.net > 0 else 'not positive'}"
        for offer in offers
        if offer.record.id not in loaded
    }
    groups: list[tuple[Level, dict[str, str]]] = [("full", loaded), ("none", left_out)]
    for level, reasons in groups:
        for id, reason in islice(reasons.items(), _MOST_DECISIONS):
            request = request.with_decision(f"memory {id}", level, reason)
        if (more := len(reasons) - _MOST_DECISIONS) > 0:
            request = request.with_decision(f"{more} more memory records", level, "too many to list")
    if candidates.is_narrowed:
        request = request.with_decision("the rest of memory", "none", "a search for the input passed it over")
    return request


def _worth(offer: rules.Candidate) -> str:
    return f"net value {Decimal(offer.net.numerator) / offer.net.denominator:.6g} for {offer.tokens} tokens"
