"""A trained classifier, as its file holds it: a logistic regression for each field, and when to trust them."""

from functools import cached_property
from typing import Annotated, Any, Final, Literal, NamedTuple, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from agentrun.runtime.builtin.classifier.task import WHOLE
from agentrun.runtime.models.embeddings import Vectors
from agentrun.schemas.base import Frozen
from agentrun.schemas.values import Json

KIND: Final = "agentrun classifier 1"


class Head(Frozen):
    """One field's regression, with a row of weights for each answer that it has seen."""

    model_config = ConfigDict(allow_inf_nan=False)

    answers: Annotated[list[Annotated[list[Any], Field(max_length=1)]], Field(min_length=1)]
    """Each is a label in brackets. Empty ones stand for leaving the field out."""
    weights: list[list[float]]
    biases: list[float]

    @cached_property
    def _matrix(self) -> Vectors:
        return np.array(self.weights, np.float32).T

    def predict(self, vectors: Vectors) -> tuple[Any, Any]:
        """For each text, the index of the likeliest answer, and its lead in probability over the next."""
        scores = vectors @ self._matrix + np.array(self.biases)
        chances = np.exp(scores - scores.max(axis=1, keepdims=True))
        ranked = np.sort(np.pad(chances / chances.sum(axis=1, keepdims=True), ((0, 0), (1, 0))))
        return scores.argmax(axis=1), ranked[:, -1] - ranked[:, -2]


class Prediction(NamedTuple):
    result: Json
    confidence: float
    """That of its least sure field."""
    familiarity: float
    """The text's cosine with the nearest centre."""


class Classifier(Frozen):
    model_config = ConfigDict(allow_inf_nan=False)

    kind: Literal["agentrun classifier 1"]
    tool: str
    tool_digest: str
    embeddings: str
    agreement: float
    """The least share of its answers that should be the model's."""
    threshold: float
    least_familiarity: float
    longest_text: int
    centres: Annotated[list[list[float]], Field(min_length=1)]
    """Those of the clusters of texts that it learnt from."""
    heads: Annotated[dict[str, Head], Field(min_length=1)]

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        heads = self.heads.values()
        widths = {len(row) for row in (*self.centres, *(row for head in heads for row in head.weights))}
        if len(widths) > 1 or any(not len(h.answers) == len(h.weights) == len(h.biases) for h in heads):
            raise ValueError("its lists don't match in length")
        return self

    @cached_property
    def _centres(self) -> Vectors:
        return np.array(self.centres, np.float32).T

    def predict(self, vectors: Vectors) -> list[Prediction]:
        by_field = {name: head.predict(vectors) for name, head in self.heads.items()}
        confidences = np.min([leads for _, leads in by_field.values()], axis=0)
        familiarities = (vectors @ self._centres).max(axis=1)
        predictions = []
        for row in range(len(vectors)):
            chosen = ((name, self.heads[name].answers[best[row]]) for name, (best, _) in by_field.items())
            result = {name: answer[0] for name, answer in chosen if answer}
            predictions.append(
                Prediction(result.get(WHOLE, result), float(confidences[row]), float(familiarities[row]))
            )
        return predictions

    def knows(self, text: str, prediction: Prediction) -> bool:
        """Whether a text is like those that it learnt from."""
        return (
            bool(text.strip())
            and len(text) <= self.longest_text
            and prediction.familiarity >= self.least_familiarity
        )

    def is_sure(self, text: str, prediction: Prediction) -> bool:
        return prediction.confidence >= self.threshold and self.knows(text, prediction)
