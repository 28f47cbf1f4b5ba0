"""Choosing the confidence above which a classifier answers, with a guarantee on how often it then agrees.

Thresholds are tried from strict to lax, each by an exact binomial test, and the search stops at the first that
fails. Since the order is fixed beforehand, the chance of accepting a bad one is that of a single test
(Angelopoulos and others, "Learn then Test", 2021).
"""

import math
from collections.abc import Sequence
from typing import Final, NamedTuple

from scipy.stats import binom

RISK: Final = 0.05
_STEPS: Final = 100


class Guess(NamedTuple):
    """How a classifier did on an answer that it wasn't trained on."""

    confidence: float
    agrees: bool


def fewest_covered(agreement: float) -> int:
    """How many held-out answers it takes to pass the test, if it gets all of them right."""
    return math.ceil(math.log(RISK) / math.log(agreement))


def threshold_for(held_out: Sequence[Guess], agreement: float, first_share: float) -> float | None:
    """The laxest that passes, or None. It first tries the one that covers `first_share` of the answers."""
    ranked, passed = sorted(guess.confidence for guess in held_out)[::-1], None
    start = max(round(first_share * len(ranked)), fewest_covered(agreement))
    counts = (
        [*range(start, len(ranked), max(len(ranked) // _STEPS, 1)), len(ranked)]
        if start <= len(ranked)
        else []
    )
    for threshold in (ranked[count - 1] for count in counts):
        covered = [guess.agrees for guess in held_out if guess.confidence >= threshold]
        if binom.sf(sum(covered) - 1, len(covered), agreement) > RISK:
            break
        passed = threshold
    return passed


class Outlook(NamedTuple):
    share: float
    """That of the most confident answers on which the test is likeliest to pass."""
    agreement: float
    """What those have."""


def outlook(guesses: Sequence[Guess], agreement: float) -> Outlook:
    """Where to start. Too few answers can't pass the test, and too many bring in the doubtful ones."""
    ranked = [guess.agrees for guess in sorted(guesses, key=lambda guess: -guess.confidence)]
    counts = sorted({math.ceil(len(ranked) * tenths / 10) for tenths in range(1, 11)})
    best = max(counts, key=lambda count: (sum(ranked[:count]) - agreement * count) / math.sqrt(count))
    return Outlook(best / len(ranked), sum(ranked[:best]) / best)


def held_out_needed(seen: Outlook, agreement: float) -> int | None:
    """About how many it would take to pass, at the agreement seen so far. None if no number would."""
    if seen.agreement <= agreement:
        return None
    count = fewest_covered(agreement)
    while binom.sf(math.floor(seen.agreement * count) - 1, count, agreement) > RISK:
        count = math.ceil(count * 1.05)
    return math.ceil(count / seen.share)
