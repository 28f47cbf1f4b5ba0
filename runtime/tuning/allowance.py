"""The budget of a whole tuning. Unlike a run's, it refuses the request that might pass it."""

from collections.abc import AsyncIterator, Callable, Mapping, MutableMapping
from contextlib import asynccontextmanager
from dataclasses import asdict, dataclass
from typing import Final

import anyio

from agentrun.runtime.engine.local import LocalEngine
from agentrun.runtime.engine.packer import Packer
from agentrun.runtime.engine.turns import TurnTaker
from agentrun.runtime.models.budget import Budget, LimitReached
from agentrun.runtime.models.choice import Models
from agentrun.runtime.models.gateway import Asking, Gateway
from agentrun.runtime.models.remote import Remote
from agentrun.runtime.models.reply import Reply
from agentrun.runtime.support.tokens import count_request
from agentrun.schemas.events import Event, RequestEnded
from agentrun.schemas.model import Model
from agentrun.schemas.request import Request
from agentrun.schemas.settings import ModelSettings, Usage
from agentrun.schemas.values import Json

FLAGS: Final = {"requests": "--max-requests N", "tokens": "--limit tokens=N", "cost": "--limit cost=N"}

_SHORTEST_BOUND: Final = 1000
"""With no `max_tokens`, a reply is taken to have at least this many."""


@dataclass(frozen=True)
class Spending:
    """An amount in each unit that a budget can have. A price that is unknown counts as 0."""

    requests: float = 0
    tokens: float = 0
    cost: float = 0

    def __add__(self, other: "Spending") -> "Spending":
        return Spending(self.requests + other.requests, self.tokens + other.tokens, self.cost + other.cost)

    def __mul__(self, factor: float) -> "Spending":
        return Spending(self.requests * factor, self.tokens * factor, self.cost * factor)

    def or_more(self, other: "Spending") -> "Spending":
        return Spending(
            max(self.requests, other.requests), max(self.tokens, other.tokens), max(self.cost, other.cost)
        )


class Allowance:
    """What has been spent over all of a tuning's starts, against what may be."""

    def __init__(self, limits: Mapping[str, float], ledger: MutableMapping[str, Json]) -> None:
        self.limits, self._ledger = limits, ledger
        self.spent = Spending(**ledger.get("spent", {}))
        self.kept_back = Spending()
        """What the work under way must leave."""
        self.refusal: str | None = None
        """The unit in which a request didn't fit."""
        self.largest = Spending()
        """The most that one request has been taken to need."""
        self.cost_per_token, self._longest_reply = 0.0, 0
        self._held: list[Spending] = []
        self._has_freed = anyio.Event()

    @property
    def share_spent(self) -> float:
        """Of whichever budget is nearest its end."""
        spent = asdict(self.spent)
        return max((spent[unit] / limit for unit, limit in self.limits.items() if limit), default=0.0)

    def lacks(self, amount: Spending) -> str | None:
        """A unit in which that much isn't left, if there is one."""
        total = asdict(self.spent + amount)
        return next((unit for unit, limit in self.limits.items() if total[unit] > limit), None)

    def meter(self, engine: LocalEngine) -> None:
        """Make all of an engine's requests pass through this."""
        gateway, linger = (
            self.gateway(engine.gateway.models, engine.budget, engine.emit),
            engine.packer.linger,
        )
        gateway.used_turns, engine.gateway = engine.gateway.used_turns, gateway
        engine.packer, engine.turns = (
            Packer(engine.programs, gateway, engine.tasks),
            TurnTaker(engine.programs, gateway),
        )
        engine.packer.linger = linger

    def gateway(self, models: Models, budget: Budget, emit: Callable[[Event], object]) -> Gateway:
        def count(event: Event) -> None:
            if isinstance(event, RequestEnded):
                self._count(event.usage)
            emit(event)

        return _MeteredGateway(self, models, budget, count)

    @asynccontextmanager
    async def holding(self, request: Request, model: Model, settings: ModelSettings) -> AsyncIterator[None]:
        """Set aside the most that a request may take. If that doesn't fit, wait to see what the others come to."""
        most = self._most_for(request, model, settings)
        self.largest = self.largest.or_more(most)
        while unit := self.lacks(sum(self._held, most + self.kept_back)):
            if not self._held:
                self.refusal = unit
                raise LimitReached(f"the budget of {unit} has no room for another request")
            await self._has_freed.wait()
        self._held.append(most)
        try:
            self._save()
            yield
        finally:
            self._held.remove(most)
            self._has_freed.set()
            self._has_freed = anyio.Event()
            self._save()

    def _most_for(self, request: Request, model: Model, settings: ModelSettings) -> Spending:
        reply = settings.max_tokens or max(2 * self._longest_reply, _SHORTEST_BOUND)
        usage = Usage(input_tokens=2 * count_request(request), output_tokens=reply)
        listed = model.cost(usage) if isinstance(model, Remote) and "cost" in self.limits else None
        cost = settings.price.of(usage) if settings.price else listed
        return Spending(1, usage.tokens, usage.tokens * self.cost_per_token if cost is None else cost)

    def _count(self, usage: Usage) -> None:
        self.spent += Spending(1, usage.tokens, usage.cost or 0)
        self.cost_per_token = max(self.cost_per_token, (usage.cost or 0) / max(usage.tokens, 1))
        self._longest_reply = max(self._longest_reply, usage.output_tokens)

    def _save(self) -> None:
        """Requests in flight are saved as spent, since a kill would leave no other record of them."""
        self._ledger["spent"] = asdict(sum(self._held, self.spent))


class _MeteredGateway(Gateway):
    def __init__(
        self, allowance: Allowance, models: Models, budget: Budget, emit: Callable[[Event], object]
    ) -> None:
        super().__init__(models, budget, emit)
        self._allowance = allowance

    async def attempt(self, model: Model, asking: Asking) -> Reply:
        async with self._allowance.holding(asking.request, model, asking.settings):
            return await super().attempt(model, asking)
