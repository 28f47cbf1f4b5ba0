"""Checking a reply's properties against its Request as they stream in, and calling the callbacks."""

from collections import Counter
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Final

from pydantic_core import from_json, to_json

from agentrun.runtime.context.run_scope import HandlerFailed, call_users
from agentrun.runtime.core.program import Program
from agentrun.runtime.loading.messages import read_appended
from agentrun.runtime.models.reply import Listener
from agentrun.schemas.definitions import definitions_of, standalone
from agentrun.schemas.errors import Mistake, Retry, SetAside
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.validation import Validator
from agentrun.schemas.values import MISSING, Json, JsonObject, Position, clone, equal, spell, value_at

MAY_BE_LEFT_OUT: Final = frozenset({"advisors", "meta", "calls"})


@lru_cache(maxsize=256)
def _compiled(schema: bytes, definitions: bytes) -> Validator:
    """Each turn has a schema of its own, which is nearly always equal to the last one."""
    return Validator(standalone(from_json(schema), from_json(definitions)))


class ReplyValidator(Listener):
    """Checks a reply's properties as they arrive, and calls the callbacks. Turns and packs each extend it."""

    def __init__(self, request: Request, program: Program) -> None:
        self.request, self.program = request, program
        self.asked: JsonObject = request.schema.get("properties", {})
        self._validators: dict[int, Validator] = {}
        self.restart()

    def restart(self) -> None:
        self.properties: JsonObject = {}
        self.problem: str | None = None
        self.set_aside: str | None = None
        self.messages: list[JsonObject] = []
        self.rewritten: JsonObject | None = None
        """The reply, if an Act has changed it."""
        self._items_heard: set[str] = set()
        self._held: list[tuple[Position, Json]] = []
        if self.on_draft:
            self.on_draft({})

    def validator(self, schema: Json) -> Validator:
        """For a part of the Request's schema."""
        if id(schema) not in self._validators:
            try:
                self._validators[id(schema)] = _compiled(
                    to_json(schema), to_json(definitions_of(self.request.schema))
                )
            except (Mistake, ValueError) as mistake:
                raise HandlerFailed(f"a handler made a schema that can't be used: {mistake}") from None
        return self._validators[id(schema)]

    async def hear(self, position: Position, value: Json) -> None:
        if self.request.reviews:  # Nothing may act on a reply until the Acts have seen all of it.
            self._held.append((position, value))
        else:
            await self._hear(position, value)

    async def hear_end(self) -> None:
        if not self.request.reviews:
            return
        reply = given = {str(position[0]): value for position, value in self._held if len(position) == 1}
        try:
            for position, count in Counter(position for position, _ in self._held).items():
                if count > 1:
                    raise Retry(f"the reply has `{spell(position)}` twice")
            for review in self.request.reviews:
                try:
                    reply = await review(reply, self.request)
                except SetAside as reason:
                    self._set_aside(str(reason))
        except Retry as reason:
            self.problem = str(reason) or "the reply was refused"
            return
        self.rewritten = None if equal(reply, given) else reply
        for name, value in reply.items():
            members = (
                value.items()
                if isinstance(value, dict)
                else enumerate(value)
                if isinstance(value, list)
                else ()
            )
            for key, member in members:
                await self._hear((name, key), member)
            await self._hear((name,), value)

    def _set_aside(self, reason: str) -> None:
        """Outside a turn the output is all that a reply is for."""
        if self.request.purpose != "turn":
            raise Retry(reason)
        self.set_aside = reason or "an Act refused it"

    async def _hear(self, position: Position, value: Json) -> None:
        name = str(position[0])
        if name not in self.asked:
            return
        if len(position) == 1:
            if name in self.properties:
                self.problem = self.problem or f"the reply has `{name}` twice"
                return
            self.properties[name] = value
        if self.problem is None:
            await self.take(name, position[1:], value)

    async def take(self, name: str, inside: Position, value: Json) -> None:
        schema = self.asked[name]
        if not inside:
            self.problem = self.validator(schema).complaint(value, name)
            await self.announce(name, value)
        elif isinstance(inside[0], int) and (items := value_at(schema, ("items",))) is not MISSING:
            self._items_heard.add(name)
            self.problem = self.validator(items).complaint(value, f"{name}[{inside[0]}]")
            await self.notify(name, value)

    async def announce(self, name: str, value: Json) -> None:
        """Call the callbacks on a whole property, and on the paths inside it."""
        for path in dict.fromkeys(path for path, _ in self.request.callbacks):
            first, *rest = path.split(".")
            is_due = first == name and (rest or name not in self._items_heard)
            if is_due and (found := value_at(value, rest)) is not MISSING:
                for item in found if isinstance(found, list) else [found]:
                    await self.notify(path, item)

    async def notify(self, path: str, value: Json) -> None:
        for watched, callback in self.request.callbacks:
            if watched != path or self.problem:
                continue
            self.has_acted = True
            try:
                returned = await call_users(
                    f"the callback on `{path}`", callback, clone(value), may_retry=True
                )
            except SetAside as reason:
                self.set_aside = str(reason)
            except Retry as reason:
                self.problem = str(reason) or "the reply was refused"
            else:
                self._append(path, [returned] if isinstance(returned, Message | Mapping) else returned)

    def _append(self, path: str, returned: object) -> None:
        for written in returned if isinstance(returned, list | tuple) else ():
            try:
                self.messages += read_appended(written, self.program)
            except Mistake as mistake:
                raise HandlerFailed(f"the callback on `{path}` returned a bad message: {mistake}") from None

    def require(self, optional: Collection[str]) -> None:
        for name in self.request.schema.get("required", ()):
            if name not in self.properties and name not in optional:
                self.problem = self.problem or f"the reply has no `{name}`"
