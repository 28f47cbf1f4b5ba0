"""Choosing the most valuable set of items that fits a budget: the 0/1 knapsack problem."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from fractions import Fraction
from heapq import nlargest
from itertools import accumulate
from math import lcm
from operator import itemgetter
from typing import Final

_MOST_STATES: Final = 2001
"""There is at most one partial set for each total size, so up to a budget of 2,000 none is ever dropped."""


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
    best, states = 0, {0: 0}  # For each total size, the greatest total value.
    for done, (size, value) in enumerate(items[:-1], 1):
        for used, total in list(states.items()):
            if used + size <= budget and total + value > states.get(used + size, -1):
                states[used + size] = total + value
        hopeful, lighter = [], -1
        for used, total in sorted(states.items()):
            if total <= lighter:
                continue
            lighter, reach = total, sizes[done] + budget - used
            stop = bisect_right(sizes, reach) - 1
            greedy = total + values[stop] - values[done]
            best = max(best, greedy)
            # No set can do better than to fill the last gap with a slice of the next item.
            if (bound := greedy + (reach - sizes[stop]) * items[stop][1] // items[stop][0]) > best:
                hopeful.append((bound, used, total))
        if len(hopeful) > _MOST_STATES:  # The problem is NP-hard, and a turn can't wait for long.
            hopeful = nlargest(_MOST_STATES, hopeful, key=itemgetter(0))
        states = {used: total for _, used, total in hopeful}
    return best
