"""The Act that lets a Tool's classifier answer, and looks for drift."""

import logging
import math
from collections.abc import Mapping
from typing import Final
from zlib import crc32

import anyio
from pydantic import InstanceOf, PrivateAttr

from agentrun.runtime.builtin.classifier.loading import Loaded
from agentrun.runtime.builtin.classifier.task import text_of
from agentrun.runtime.models.embeddings import Embedder, Vectors
from agentrun.schemas.act import Act
from agentrun.schemas.call import Call
from agentrun.schemas.errors import Fatal
from agentrun.schemas.outcome import Outcome
from agentrun.schemas.run_context import RunContext
from agentrun.schemas.values import clone, equal
from agentrun.schemas.work import Work

log = logging.getLogger("agentrun")

_CHECKS_KEPT: Final = 200
_UNLIKELY: Final = 0.001
"""It is asked after every check, so a laxer level would raise false alarms."""


class Classifiers(Act):
    """Each run has one of its own. It stands outside the cache, which so holds only a model's answers."""

    loaded: Mapping[tuple[str, str], InstanceOf[Loaded]]
    """By the address of a Tool's plan, and its name."""

    _waiting: dict[Embedder, list[str]] = PrivateAttr(default_factory=dict)
    _embedding: anyio.Lock = PrivateAttr(default_factory=anyio.Lock)
    _warned: set[str] = PrivateAttr(default_factory=set)

    async def around_call(self, call: Call, work: Work, run: RunContext) -> Outcome:
        tool = work.tool
        loaded = self.loaded.get((tool.home, tool.name))
        if not (loaded and tool.classifier and work.is_plain) or (text := text_of(tool, call.params)) is None:
            return await work()
        classifier, vector = loaded.classifier, await self._vector(loaded.embedder, text)
        if vector.shape[1] != len(classifier.centres[0]):
            raise Fatal(
                f"{classifier.embeddings} is no longer the model that {tool.classifier.file} was made with"
            )
        (guess,) = classifier.predict(vector)
        if not classifier.is_sure(text, guess) or tool.result_validator.complaint(guess.result, "it"):
            return await work()
        if crc32(call.key.encode()) >= tool.classifier.check * 2**32:
            return Outcome(clone(guess.result), via="classifier")
        if (outcome := await work()).error is None and outcome.saved is None:
            self._note_check(
                loaded, call, outcome.form == "plain" and equal(outcome.value, guess.result), run
            )
        return outcome

    async def _vector(self, embedder: Embedder, text: str) -> Vectors:
        """The texts that come meanwhile are embedded together, and the Embedder then has each at hand."""
        self._waiting.setdefault(embedder, []).append(text)
        async with self._embedding:
            if text in self._waiting.get(embedder, ()):
                await embedder.embed(self._waiting.pop(embedder))
        return await embedder.embed([text])

    def _note_check(self, loaded: Loaded, call: Call, agreed: bool, run: RunContext) -> None:
        """The latest checks are kept in the store, so that runs of one Call each add up too."""
        checks = run.store[loaded.digest] = (run.store.get(loaded.digest, "") + "01"[agreed])[-_CHECKS_KEPT:]
        right, count, promised = checks.count("1"), len(checks), loaded.classifier.agreement
        said = f"the classifier of `{call.tool}` agreed with the model in {right} of its last {count} spot checks"
        chance = sum(
            math.comb(count, k) * promised**k * (1 - promised) ** (count - k) for k in range(right + 1)
        )
        if chance >= _UNLIKELY or loaded.digest in self._warned:
            log.info("%s", said)
        else:
            self._warned.add(loaded.digest)
            log.warning(
                "%s, too few for %.0f%%: the texts or the model have drifted, so distill it again",
                said,
                100 * promised,
            )
