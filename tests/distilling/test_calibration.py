"""The stated confidence holds, in simulations where the true agreement is known."""

import numpy as np
import pytest

from agentrun.runtime.distilling.calibration import Guess, fewest_covered, threshold_for


@pytest.mark.parametrize(
    ("chance_of_error", "least_found"),
    [(lambda doubt: 0.25 * doubt**2, 0.8), (lambda doubt: 0.051 + 0 * doubt, 0)],
    ids=["errors grow with doubt", "it is never quite good enough"],
)
def test_a_threshold_misses_the_agreement_in_at_most_one_draw_of_twenty(chance_of_error, least_found):
    chance, draws, found, missed = np.random.default_rng(0), 200, 0, 0
    for _ in range(draws):
        doubts = chance.random(400)
        guesses = list(map(Guess, 1 - doubts, chance.random(400) > chance_of_error(doubts)))
        if (threshold := threshold_for(guesses, 0.95, 0.4)) is not None:
            found += 1
            missed += chance_of_error(np.linspace(0, 1 - threshold, 200)).mean() > 0.05
    assert missed <= 0.05 * draws and found >= least_found * draws / 2


def test_it_takes_59_right_answers_and_no_wrong_one():
    assert fewest_covered(0.95) == 59
    right = [Guess(n / 100, True) for n in range(59)]
    assert [
        threshold_for(guesses, 0.95, 0.1) for guesses in (right, right[1:], [*right, Guess(1, False)])
    ] == [0, None, None]
