"""Training a classifier on most of a Tool's answers, and setting its threshold on the rest."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Final

import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from agentrun.runtime.builtin.classifier.classifier import KIND, Classifier, Head
from agentrun.runtime.builtin.classifier.task import WHOLE, labels_by_field
from agentrun.runtime.distilling.calibration import (
    Guess,
    Outlook,
    fewest_covered,
    held_out_needed,
    outlook,
    threshold_for,
)
from agentrun.runtime.models.embeddings import Vectors
from agentrun.schemas.errors import PlanError, Problem
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import Json, equal, to_compact_json

HELD_OUT: Final = 0.3
_FOLDS: Final = 3
_WEAKNESS_OF_PENALTY: Final = 30
_MOST_CENTRES: Final = 100
_TEXTS_PER_CENTRE: Final = 10
_STRANGEST: Final = 0.01
"""This share of its own kind of text counts as unlike what it learnt from."""
_DECIMALS: Final = 4


@dataclass(frozen=True)
class Examples:
    texts: Sequence[str]
    vectors: Vectors
    results: Sequence[Json]

    def at(self, rows: Any) -> "Examples":
        return Examples(
            [self.texts[row] for row in rows], self.vectors[rows], [self.results[row] for row in rows]
        )


@dataclass(frozen=True)
class Trained:
    classifier: Classifier
    learnt_from: int
    held_out: int
    covered: int
    agreed: int
    """With `covered`, of those that were held out."""


def check_enough(count: int, agreement: float) -> None:
    if (needed := math.ceil(fewest_covered(agreement) / (HELD_OUT * (1 - _STRANGEST)))) > count:
        cause = f"there are {count:,} different answers, and it needs at least {needed - count:,} more"
        raise PlanError(Problem(cause, "run the plan on more rows, give --rows, or lower --agreement"))


def train(tool: Tool, examples: Examples, embeddings: str, agreement: float, seed: int = 0) -> Trained:
    """Raises PlanError if no threshold can keep to `agreement`."""
    order = np.random.default_rng(seed).permutation(len(examples.texts))
    cut = math.ceil(HELD_OUT * len(order))
    held, known = examples.at(order[:cut]), examples.at(order[cut:])
    draft = Classifier(
        kind=KIND,
        tool=tool.name,
        tool_digest=tool.digest,
        embeddings=embeddings,
        agreement=agreement,
        threshold=0,
        least_familiarity=-1,
        longest_text=2 * max(map(len, examples.texts)),
        centres=_centres(known.vectors, seed),
        heads=_heads(tool, known),
    )
    familiarities = [each.familiarity for each in draft.predict(held.vectors)]
    draft = draft.model_copy(
        update={"least_familiarity": float(np.quantile(familiarities, _STRANGEST, method="lower"))}
    )
    guesses = _guesses(draft, held)
    # The held-out answers must have no say in where the search starts.
    start = outlook(_cross_validated(tool, draft, known), agreement)
    if (threshold := threshold_for(guesses, agreement, start.share)) is None:
        raise _refusal(guesses, agreement, start.share, len(order))
    covered = [guess.agrees for guess in guesses if guess.confidence >= threshold]
    return Trained(
        draft.model_copy(update={"threshold": threshold}), len(order) - cut, cut, len(covered), sum(covered)
    )


def _guesses(classifier: Classifier, examples: Examples) -> list[Guess]:
    """For the texts that it would take up."""
    found = zip(examples.texts, classifier.predict(examples.vectors), examples.results, strict=True)
    return [
        Guess(p.confidence, equal(p.result, result)) for text, p, result in found if classifier.knows(text, p)
    ]


def _cross_validated(tool: Tool, draft: Classifier, known: Examples) -> list[Guess]:
    rows, guesses = np.arange(len(known.texts)), list[Guess]()
    for fold in range(_FOLDS):
        heads = _heads(tool, known.at(rows[rows % _FOLDS != fold]))
        guesses += _guesses(
            draft.model_copy(update={"heads": heads, "least_familiarity": -1}), known.at(rows[fold::_FOLDS])
        )
    return guesses


def _heads(tool: Tool, examples: Examples) -> dict[str, Head]:
    def answer(result: Json, name: str) -> list[Json]:
        return [result] if name == WHOLE else [result[name]] if name in result else []

    return {
        name: _head(examples.vectors, [answer(each, name) for each in examples.results])
        for name in labels_by_field(tool)
    }


def _head(vectors: Vectors, answers: Sequence[list[Json]]) -> Head:
    keys = list(map(to_compact_json, answers))
    by_key = dict(sorted(zip(keys, answers, strict=True), key=lambda pair: pair[0]))
    weights, biases = np.zeros((len(by_key), vectors.shape[1])), np.zeros(len(by_key))
    if len(by_key) > 1:
        with warnings.catch_warnings(action="ignore"):  # It warns of many labels, and of slow convergence.
            fitted = LogisticRegression(C=_WEAKNESS_OF_PENALTY, max_iter=300).fit(vectors, keys)
        weights[-len(fitted.coef_) :], biases[-len(fitted.coef_) :] = (
            fitted.coef_,
            fitted.intercept_,
        )  # Two labels get one row.
    return Head(answers=list(by_key.values()), weights=_rounded(weights), biases=_rounded(biases))


def _centres(vectors: Vectors, seed: int) -> Any:
    count = max(min(len(vectors) // _TEXTS_PER_CENTRE, _MOST_CENTRES), 1)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        centres = KMeans(count, random_state=seed).fit(vectors).cluster_centers_
    return _rounded(centres / np.maximum(np.linalg.norm(centres, axis=1, keepdims=True), 1e-12))


def _rounded(numbers: Any) -> Any:
    """As the file will have them, so that what is calibrated is what runs."""
    return np.asarray(numbers, np.float64).round(_DECIMALS).tolist()


def _refusal(guesses: Sequence[Guess], agreement: float, share: float, total: int) -> PlanError:
    surest = sorted(guesses, key=lambda guess: -guess.confidence)[: max(round(share * len(guesses)), 1)]
    seen = Outlook(share, sum(guess.agrees for guess in surest) / len(surest))
    found = f"a classifier agrees on {seen.agreement:.1%} of its {len(surest):,} surest held-out answers"
    if (needed := held_out_needed(seen, agreement)) is None:
        hint = "more answers may help, as may another `embeddings` model or a lower --agreement"
        return PlanError(Problem(f"{found}, which is below {agreement:.1%}", hint))
    more = max(math.ceil(needed / HELD_OUT) - total, total // 10)
    cause = f"{found}. To be confident of {agreement:.1%}, it needs about {more:,} more answers"
    return PlanError(Problem(cause, "run the plan on more rows, or lower --agreement"))
