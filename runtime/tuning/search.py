"""Racing candidates against the best plan so far, by successive halving."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Final

from agentrun.runtime.evaluation.report.wording import counted, dollars
from agentrun.runtime.tuning.aim import Aim
from agentrun.runtime.tuning.allowance import Allowance, Spending
from agentrun.runtime.tuning.bench import Bench, Measured
from agentrun.runtime.tuning.candidates import Candidate
from agentrun.runtime.tuning.split import Labelled, Split
from agentrun.schemas.errors import Fatal

_FIRST_ROWS: Final = 10


@dataclass
class Entrant:
    """A candidate, with its results on the first rows for the search."""

    candidate: Candidate
    steps: dict[int, Measured] = field(default_factory=lambda: {0: Measured()})
    """Its totals after each step, by the number of rows."""

    @property
    def rows(self) -> int:
        return max(self.steps)


class Search:
    """The best plan so far. Each round of a race doubles the rows, and drops the worse half of the candidates."""

    def __init__(
        self, bench: Bench, split: Split, aim: Aim, tell: Callable[[str], None], *, is_closed: bool
    ) -> None:
        """If it `is_closed`, it takes no new step."""
        self._bench, self._split, self._aim, self._tell = bench, split, aim, tell
        self._is_closed = is_closed
        self.best = Entrant(Candidate())
        self.entrants = [self.best]
        self.is_cut_short = False
        """Whether the budget has kept any step from being taken."""

    async def race(self, candidates: Iterable[Candidate]) -> None:
        racers = [Entrant(each) for each in candidates if each.key != self.best.candidate.key]
        self.entrants += racers
        holder = self.best
        for rows in self._rounds([holder, *racers]):
            if (
                not racers
                or self._is_beyond_beating(holder)
                or not await self._can_compare(holder, racers, rows)
            ):
                break
            await self._advance(holder, rows, holder)
            racers = [
                racer for racer in racers if rows in holder.steps and await self._advance(racer, rows, holder)
            ]
            if racers:
                standing, results = holder.steps[rows], [racer.steps[rows] for racer in racers]
                leader = self._aim.winner(standing, results)
                self.best = holder if leader is None else racers[leader]
                racers = [racers[index] for index in self._aim.survivors(standing, results)]

    async def step(
        self, candidate: Candidate, rows: Sequence[Labelled], holder: Candidate, *, with_calls: bool = False
    ) -> Measured | None:
        """Measure, unless the budget couldn't then pay for the last measurement."""
        bench, allowance = self._bench, self._bench.allowance
        allowance.kept_back = await self.reserve(candidate, holder, self.best.candidate)
        if await self._may_take(candidate, rows, allowance.kept_back):
            try:
                return await bench.measure(candidate, rows, with_calls=with_calls)
            except Fatal:
                if allowance.refusal is None:
                    raise
        self.is_cut_short = True
        return None

    async def reserve(self, *winners: Candidate) -> Spending:
        """What it takes to measure the plan, and whichever of these wins, on the unseen rows."""
        bench, unseen, most = self._bench, self._split.unseen, Spending()
        for winner in (winner for winner in winners if winner.changes):
            most = most.or_more(await bench.forecast(winner, unseen))
        largest = bench.allowance.largest  # The last request needs room for the most that it might take.
        return await bench.forecast(Candidate(), unseen) + most + Spending(0, largest.tokens, largest.cost)

    def _is_beyond_beating(self, holder: Entrant) -> bool:
        return self._aim.floor is None and holder.steps[holder.rows].right == len(self._split.for_search)

    async def _may_take(self, candidate: Candidate, rows: Sequence[Labelled], kept_back: Spending) -> bool:
        bench = self._bench
        if bench.has_finished(candidate, rows) or self._is_closed:
            return bench.has_finished(candidate, rows)
        return bench.has_begun(candidate, rows) or not bench.allowance.lacks(
            await bench.forecast(candidate, rows) + kept_back
        )

    async def _can_compare(self, holder: Entrant, racers: Sequence[Entrant], rows: int) -> bool:
        """More rows for the holder are wasted unless a racer can follow it."""
        bench, pool = self._bench, self._split.for_search
        if holder.rows >= rows or bench.has_begun(holder.candidate, self._next_rows(holder)):
            return True
        own = await bench.forecast(holder.candidate, pool[holder.rows : rows])
        for racer in racers:
            kept_back = own + await self.reserve(racer.candidate, holder.candidate, self.best.candidate)
            if await self._may_take(racer.candidate, pool[racer.rows : rows], kept_back):
                return True
        self.is_cut_short = True
        return False

    async def _advance(self, entrant: Entrant, rows: int, holder: Entrant) -> bool:
        while entrant.rows < rows:
            more = self._next_rows(entrant)
            if (measured := await self.step(entrant.candidate, more, holder.candidate)) is None:
                return False
            entrant.steps[entrant.rows + len(more)] = total = entrant.steps[entrant.rows] + measured
            self._tell(f"{entrant.candidate.name}: {_standing(total, self._bench.allowance)}")
        return True

    def _next_rows(self, entrant: Entrant) -> Sequence[Labelled]:
        """Every step ends where a round may, so that a winner can be compared in any round of a later race."""
        ends = self._rounds([entrant])
        return self._split.for_search[entrant.rows : next(end for end in ends if end > entrant.rows)]

    def _rounds(self, racers: Sequence[Entrant]) -> list[int]:
        """How many rows each round ends at. The first fills the largest pack."""
        total = len(self._split.for_search)
        fewest = max([_FIRST_ROWS, *(racer.candidate.largest_pack for racer in racers)])
        sizes = (_FIRST_ROWS * 2**power for power in range(total.bit_length()))
        return [*(size for size in sizes if fewest <= size <= total - _FIRST_ROWS / 2), total]


def _standing(total: Measured, allowance: Allowance) -> str:
    words = [f"{total.right:,} of {len(total.rights):,} right", counted(total.tokens, "token")]
    words += [dollars(total.cost)] if total.cost else []
    words += [f"{allowance.share_spent:.0%} of the budget spent"] if allowance.limits else []
    words += [f"{len(total.errors):,} failed, the first with: {total.errors[0]}"] if total.errors else []
    return " · ".join(words)
