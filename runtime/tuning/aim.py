"""What makes one candidate better than another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final

from agentrun.runtime.tuning.bench import Measured

_LEAST_SAVING: Final = 0.05
"""A smaller share is within what one plan's cost varies by."""


@dataclass(frozen=True)
class Aim:
    """The most accurate, or with a `floor` of accuracy, the cheapest that reaches it.

    Its methods compare racers with the holder, which is the best plan before their race, on the same rows.
    """

    floor: float | None

    def winner(self, holder: Measured, racers: Sequence[Measured]) -> int | None:
        """None for the holder. A racer must be better, and not just as good, to be worth a change to the plan."""
        needed, (own, *prices) = self._needed(holder), _prices([holder, *racers])
        ranks = [_rank(racer.right, price, needed) for racer, price in zip(racers, prices, strict=True)]
        to_beat = _rank(holder.right, own * (1 - _LEAST_SAVING) if holder.right >= needed else 0, needed)
        return ranks.index(min(ranks)) if min(ranks) < to_beat else None

    def survivors(self, holder: Measured, racers: Sequence[Measured]) -> list[int]:
        """The better half, less those that have fallen well behind. The winner so far is first."""
        needed, (own, *prices) = self._needed(holder, doubt=1), _prices([holder, *racers])
        ranks = [_rank(racer.right, price, needed) for racer, price in zip(racers, prices, strict=True)]
        half = sorted(range(len(racers)), key=ranks.__getitem__)[: math.ceil(len(racers) / 2)]
        # All the cheap ones may yet miss the floor.
        most_accurate = min(range(len(racers)), key=lambda index: (-racers[index].right, prices[index]))

        def has_a_chance(index: int) -> bool:
            if holder.right >= self._needed(holder, doubt=-1):
                return racers[index].right >= needed and prices[index] < own
            return racers[index].right >= needed or not _is_well_behind(racers[index], holder)

        kept = [self.winner(holder, racers), *filter(has_a_chance, [*half, most_accurate])]
        return [index for index in dict.fromkeys(kept) if index is not None]

    def _needed(self, result: Measured, doubt: float = 0) -> float:
        """How many of its rows must be right for cost to count, less `doubt` standard errors."""
        if (floor := self.floor) is None:
            return math.inf
        rows = len(result.rights)
        return round(floor * rows - doubt * math.sqrt(rows * floor * (1 - floor)), 6)


def _is_well_behind(racer: Measured, holder: Measured) -> bool:
    """By more than one standard error of the difference."""
    differing = sum(ours != theirs for ours, theirs in zip(racer.rights, holder.rights, strict=True))
    return holder.right - racer.right > math.sqrt(differing)


def _prices(results: Sequence[Measured]) -> list[float]:
    """In dollars, or in tokens if a price is unknown or all are free."""
    costs = [each.cost for each in results]
    is_priced = None not in costs and any(costs)
    return [(each.cost or 0) if is_priced else each.tokens for each in results]


def _rank(right: int, price: float, needed: float) -> tuple[float, ...]:
    """The lowest is best: the cheapest of those that have enough rows right, and then the most accurate."""
    return (0, price, -right) if right >= needed else (1, -right, price)
