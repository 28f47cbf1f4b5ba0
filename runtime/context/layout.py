"""Laying out one turn: the loader decides, and what earlier turns have sent stays where it was."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, takewhile
from typing import Any

from agentrun.acts.digest import READ
from agentrun.acts.isolation import copy_of
from agentrun.acts.loader import LoadConditions, on_demand
from agentrun.acts.loop import EARLIER_RUN, LOAD
from agentrun.acts.short_calls import next_step
from agentrun.acts.tool import switched_off
from agentrun.runtime.builtin.meaning.act import embedder_in
from agentrun.runtime.builtin.meaning.queries import queries_in
from agentrun.runtime.builtin.meaning.suggesting import best_matches
from agentrun.runtime.context.catalogue import listing
from agentrun.runtime.context.compose import has_custom_handlers
from agentrun.runtime.context.folding import SQUEEZES
from agentrun.runtime.context.items import message_item, tool_items
from agentrun.runtime.context.messages import for_small_model, opening_of, parsed, views_of
from agentrun.runtime.context.run_scope import HandlerFailed, call_users
from agentrun.runtime.context.settled import ONLY_SHOWN, Settled
from agentrun.runtime.context.values import Value, shown, values_in
from agentrun.runtime.core.effects import TakeTurn
from agentrun.runtime.core.program import Program
from agentrun.schemas.act import Act
from agentrun.schemas.loader import LEVELS, ON_DEMAND, POLICY, Decision, Item, Level
from agentrun.schemas.messages import Data, Message, OutputRequest, PlanMessage, Text, Tools
from agentrun.schemas.model import Model
from agentrun.schemas.registry import is_built_in
from agentrun.schemas.session import SAID
from agentrun.schemas.settings import Window
from agentrun.schemas.values import DataPath, JsonObject

NEXT_STEP_NAME = "next step"
_IN_PLACE = 0
_LISTED = ("reference", "summary", "digest")


@dataclass(frozen=True)
class TurnLayout:
    context: list[Message]
    data: JsonObject
    decisions: tuple[Decision, ...]
    unseen: list[DataPath]
    """The paths whose values the model hasn't been shown in full."""
    memo: JsonObject
    """What the next turn needs to know of this one."""


async def lay_out(
    effect: TakeTurn, programs: Sequence[Program], window: Window, model: Model, loaded: Collection[str] = ()
) -> TurnLayout:
    """`loaded` has the ids of the Calls whose results may take half of the window."""
    planner = _Planner(effect, programs, window, loaded, is_short=model.short_form)
    await planner.decide()
    context = [OutputRequest(**effect.request), *planner.messages()]
    context += for_small_model(context, effect.data) if model.small else ()
    decisions = tuple(
        decision for decision in planner.decisions.values() if decision.reason or decision.level != "full"
    )
    memo = effect.memo | {"sent": planner.sent} if window.cache else effect.memo
    layout = TurnLayout(context, planner.views[0], decisions, planner.unseen(), memo)
    planner.settle()
    return layout


class _Planner:
    def __init__(
        self,
        effect: TakeTurn,
        programs: Sequence[Program],
        window: Window,
        loaded: Collection[str],
        *,
        is_short: bool,
    ) -> None:
        self.effect, self.program, self.window, self.is_short = effect, programs[-1], window, is_short
        self.loaded = loaded
        self.views = views_of(effect.data)
        self.opening = opening_of(effect, self.program)
        self.late = [m for m in self.opening if effect.said_at and isinstance(m, Act) and m.follows_input]
        """What changes with each message of a session comes just before that, so that all else stays cached."""
        self.late_at = _turn_of_message(effect) if self.late else None
        self.sent: dict[str, list[Any]] = dict(effect.memo.get("sent", {})) if window.cache else {}
        """For each item, the `[turn, level]` at which it was sent, each time that it gained detail."""
        off = switched_off(self.program.context)
        self.can_load = not effect.is_alone and not off & {"tool", "activity"}
        self.can_read = self.can_load and "variables" not in off
        found = Settled.of(effect, window, is_short) if self._may_settle(programs, off) else None
        self.settled = found or Settled(len(effect.history), len(effect.history), ())
        self.before = parsed(effect.history[: self.settled.start], self.program)
        self.after = parsed(effect.history[self.settled.end :], self.program)
        """With `before`, the history on either side of what is settled."""
        self.decisions: dict[str, Decision] = {}
        self._names: set[str] = set()
        self._take_stock()

    def _may_settle(self, programs: Sequence[Program], off: set[str]) -> bool:
        """Whether how an earlier turn is shown depends on nothing that comes after it, and nobody looks at it."""
        is_ours = is_built_in(self.program.registry.loaders[POLICY])
        loads_later = any(
            m.load is not None and (isinstance(m, Data) or m.type not in ONLY_SHOWN) for m in self.opening
        )
        is_plain = not (loads_later or off & ONLY_SHOWN or has_custom_handlers(self.opening, programs))
        return self.window.cache and is_ours and is_plain and not self.program.custom_handlers & ONLY_SHOWN

    def _take_stock(self) -> None:
        effect, program = self.effect, self.program
        asked = {name for turn, name in effect.asked if turn >= effect.memo.get("asked_since", 0)}
        conditions = LoadConditions(self.views, asked)
        self.tools = [self._named(item, self.can_load) for item in tool_items(program, conditions)]
        self.notes = {
            id(message): self._named(item, self.can_load)
            for place, message in enumerate(self.opening, 1)
            if (item := message_item(message, place, conditions))
        }
        in_order = [m for m in (*self.opening, *self.before, *self.after) if isinstance(m, Data)]
        self.values = {id(message): self._values_of(message) for message in in_order}

    def _values_in(self, messages: Iterable[Message]) -> list[Value]:
        return [value for message in messages for value in self.values.get(id(message), ())]

    def _values_of(self, message: Data) -> list[Value]:
        squeeze, folded = SQUEEZES[self.effect.memo.get("squeeze", 0)], self.effect.memo.get("folded", 0)
        limit, as_one = squeeze.limit_for(message, folded)
        is_cut = squeeze.cuts_files and (message.turn or 0) < folded
        values = list(values_in(message, as_one=as_one))
        for value in values:
            is_file = value.call in self.loaded and not is_cut
            usual = (self.window.tokens or 0) // 2 if is_file else self.window.value_tokens
            self._named(value.item, self.can_read).limit = usual if limit is None else min(limit, usual)
            if message.load in ("full", "digest"):
                value.item.limit = None if message.load == "full" else min(usual, value.item.tokens - 1)
        return values

    def _named(self, item: Item, is_reachable: bool) -> Item:
        name, number = item.name, 1
        while item.name in self._names or item.name in self.settled.names:
            number += 1
            item.name = f"{name} ({number})"
        self._names.add(item.name)
        item.is_reachable = is_reachable
        return item

    async def decide(self) -> None:
        listed = [*self.tools, *self.notes.values()]
        await self._mark_nearest(listed)
        # A value in a message that may be left out can't be the one copy that is shown.
        shown = (message for message in (*self.opening, *self.before) if id(message) not in self.notes)
        latest = [value.item for value in self._values_in(self.after)]
        twins = dict.fromkeys(filter(None, (self.settled.first_with.get(item.content) for item in latest)))
        values = [*(value.item for value in self._values_in(shown)), *twins, *latest]
        values += [v.item for key, own in self.values.items() if key in self.notes for v in own]
        policy, data = self.program.registry.loaders[POLICY], self.views[0]
        items = [*listed, *values]
        if not is_built_in(policy):
            items, data = [replace(item, content=copy_of(item.content)) for item in items], copy_of(data)
        decided = await call_users("the loader", policy, items, data, self.window)
        for decision in await call_users("the loader", list, decided):
            if not isinstance(decision, Decision) or decision.level not in LEVELS:
                raise HandlerFailed(
                    f"the loader must give decisions, as `item.at('full')` does, not {decision!r}"
                )
            self.decisions[decision.name] = decision
        self.decisions |= self.settled.decisions
        for item in listed:
            self._send(item)

    async def _mark_nearest(self, listed: Sequence[Item]) -> None:
        if embedder := embedder_in(self.program.context):
            waiting = on_demand(listed, self.window)
            for item in await best_matches(embedder, queries_in(self.opening, self.views[0]), waiting):
                item.is_near = True

    def _send(self, item: Item) -> None:
        level = self.decisions[item.name].level if item.name in self.decisions else "full"
        if not (earlier := self.sent.get(item.name)):
            self.sent[item.name] = [[_IN_PLACE, level]]
        elif LEVELS.index(level) > LEVELS.index(earlier[-1][1]):
            self.sent[item.name] = [*earlier, [self.effect.turn, level]]
        elif level != earlier[-1][1]:
            self.decisions[item.name] = item.at(
                earlier[-1][1], "it has been sent, so it stays until compaction"
            )

    def _level(self, item: Item) -> Level:
        level: Level = self.sent[item.name][-1][1]
        return level

    def messages(self) -> Iterator[Message]:
        earlier = [message for message in self.before if message.turn == EARLIER_RUN]
        for message in self.opening:
            if message.type == "input":  # The conversation so far comes before what is asked now.
                yield from earlier
                earlier = []
            if not any(message is late for late in self.late):
                yield from self._in_place(message)
        yield from self._listing(_IN_PLACE)
        yield from earlier
        own, tried = [message for message in self.before if message.turn != EARLIER_RUN], set[str]()
        yield from self._turns(own, _IN_PLACE, tried)
        yield from [self.settled.composed] if self.settled.last else ()
        done = max([self.settled.turn, *(message.turn or 0 for message in own)])
        yield from self._turns(self.after, done, tried | self.settled.tried)
        for turn in self._loading_turns(max([done, *(message.turn or 0 for message in self.after)])):
            yield from self._loaded_for(turn)
        if helpers := self._helpers():
            yield Tools(
                tool={name: self.program.helpers[name] for name in helpers if name in self.program.helpers}
            )

    def _loading_turns(self, after: int) -> list[int]:
        return sorted({turn for sent in self.sent.values() for turn, _ in sent[1:] if turn > after})

    def _turns(self, history: Sequence[Message], done: int, tried: set[str]) -> Iterator[Message]:
        """Each turn after `done`: what was loaded for it, its messages, and a word on what to do next."""
        loading = self._loading_turns(done)
        for turn, group in groupby(history, lambda message: message.turn or 0):
            while loading and turn >= loading[0]:
                yield from self._loaded_for(loading.pop(0))
            for act in self.late if turn == self.late_at else ():
                yield from self._in_place(act)
            for message in (messages := list(group)):
                yield from self._in_full(message)
            called = {entry["tool"] for m in messages if isinstance(m, PlanMessage) for entry in m.progress}
            untried = self.program.offered.keys() - tried
            tried |= called
            if self.is_short and called and turn > 0 and _ends_with_models_calls(messages):
                text = next_step(has_more_to_try=bool(untried & called and untried - called))
                yield Text(text=text, name=NEXT_STEP_NAME, turn=turn)

    def settle(self) -> None:
        """Keep what was decided of the turns before the latest, which handlers such as Advisor's still look at."""
        settled = self.settled
        limit = min(self.effect.turn - 1, self.late_at or self.effect.turn)
        old = list(takewhile(lambda message: (message.turn or 0) < limit, self.after))
        if not old or any(message.type not in ONLY_SHOWN for message in old):
            return
        before = [message for message in self.before if message.turn != EARLIER_RUN]
        if settled.last is None:
            list(self._turns(before, self.effect.turn, settled.tried))
            settled.unseen = self._follow(self._values_in((*self.opening, *self.before)), settled.seen, [])
        done = max([settled.turn, *(message.turn or 0 for message in before)])
        settled.add(self._turns(old, done, settled.tried), self.program, is_short=self.is_short)
        settled.unseen = self._follow(values := self._values_in(old), settled.seen, settled.unseen)
        for item in (value.item for value in values):
            settled.names.add(item.name)
            settled.first_with.setdefault(item.content, item)
            settled.decisions |= {item.name: self.decisions[item.name]} if item.name in self.decisions else {}
        settled.end += len(old)
        settled.last = self.effect.history[settled.end - 1]

    def _in_place(self, message: Message) -> list[Message]:
        if isinstance(message, Tools):
            left_out = {item.name for item in self.tools if self._level(item) != "full"}
            kept = {name: tool for name, tool in message.tool.items() if name not in left_out}
            return [message.model_copy(update={"tool": kept}) if left_out else message]
        if (item := self.notes.get(id(message))) is None or self.sent[item.name][0][1] == "full":
            return self._in_full(message)
        is_instance = isinstance(message, Data) and message.instance is not None
        return [Data(instance=message.instance)] if is_instance else []

    def _in_full(self, message: Message) -> list[Message]:
        if not isinstance(message, Data):
            return [message]
        return shown(message, self.values[id(message)], self.decisions, self.window.value_tokens)

    def _sent_in(self, turn: int) -> Iterator[tuple[Item, Level]]:
        for item in (*self.tools, *self.notes.values()):
            yield from ((item, level) for when, level in self.sent[item.name] if when == turn)

    def _listing(self, turn: int) -> list[Message]:
        entries = [(item, level) for item, level in self._sent_in(turn) if level in _LISTED]
        return [listing(entries, (self.window.tokens or 0) // 4)] if entries else []

    def _loaded_for(self, turn: int) -> Iterator[Message]:
        for item, level in self._sent_in(turn):
            if level == "full" and item.type != "tool":
                yield from self._in_full(item.content)
        yield from self._listing(turn)

    def _helpers(self) -> list[str]:
        """They are offered from the first turn on, so that the schema stays the same."""
        listed = (*self.tools, *self.notes.values())
        loads = self.can_load and any(
            item.load in (ON_DEMAND, *_LISTED)
            or item.type == "skill"
            or self.sent[item.name][0][1] in _LISTED
            for item in listed
        )
        has_tools = loads or any(isinstance(message, Tools) and message.tool for message in self.opening)
        reads = self.can_read and (has_tools or bool(self.unseen()))
        return [READ] * reads + [LOAD] * loads

    def unseen(self) -> list[DataPath]:
        earlier = () if self.settled.last else (*self.opening, *self.before)
        unseen = self._follow(self._values_in((*earlier, *self.after)), set(), self.settled.unseen)
        return list(dict.fromkeys(value.path for value in unseen))

    def _follow(self, values: Iterable[Value], seen: set[str], unseen: Sequence[Value]) -> list[Value]:
        """The values that haven't been shown in full, once these have come. `seen` gains the others' texts."""
        hidden = {key for key, item in self.notes.items() if self._level(item) != "full"}
        left = list(unseen)
        for value in values:
            decision = self.decisions.get(value.item.name)
            if id(value.message) not in hidden and (decision is None or decision.level == "full"):
                seen.add(value.item.content)
            if left and value.message.method == "set":
                left = [old for old in left if not _replaces(value, old)]
            if value.item.content not in seen and value.item.content not in self.settled.seen:
                left.append(value)
        return left


def _ends_with_models_calls(turn: Sequence[Message]) -> bool:
    """In a session, a turn may instead hold written Calls, Calls that wait, or a late outcome with its answer."""
    for message in reversed(turn):
        if isinstance(message, PlanMessage) or (isinstance(message, Text) and message.role == "assistant"):
            return isinstance(message, PlanMessage) and message.is_brief
    return False


def _turn_of_message(effect: TakeTurn) -> int:
    """A fold may have moved it."""
    return int(next((told for told in reversed(effect.history) if SAID in told), effect.history[-1])["_turn"])


def _replaces(new: Value, old: Value) -> bool:
    return old.path[: len(new.path)] == new.path and new.message.instance in (None, old.message.instance)


def window_for(programs: Sequence[Program], model_window: int) -> Window:
    """A delegate has its caller's `tokens` unless it gives its own. No one value may take half of them."""
    tokens = next(filter(None, (program.file.window.tokens for program in reversed(programs))), model_window)
    own = programs[-1].file.window
    return own.model_copy(
        update={"tokens": tokens, "value_tokens": min(own.value_tokens, max(tokens // 2, 1))}
    )
