"""Where a chat's messages go in a plan's input, and reading them from a pipe."""

import codecs
import sys
from collections.abc import Iterator, Sequence
from typing import Final

from agentrun.acts.session import message_field
from agentrun.runtime.cli.inputs import GivenInput, is_attachment
from agentrun.runtime.core.program import Program
from agentrun.runtime.core.starting_data import starting_data
from agentrun.runtime.files.text import decode, refuse_binary, spell_size
from agentrun.schemas.errors import PlanError, Problem, some_of
from agentrun.schemas.shapes import keys_of, schema_at, types_of
from agentrun.schemas.values import MAX_VALUE_BYTES, JsonObject

_WIDE_MARKS: Final = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class ChatInput:
    """The input of each run of a chat: the fields that `-i` gave, and one more for the message."""

    def __init__(self, plan: Program, pairs: Sequence[str]) -> None:
        """Raises PlanError if no message could make a valid input."""
        schema = plan.schemas.get("input") or {}
        given = GivenInput(pairs, None, schema)
        self._others = given.value
        known = {*given.value, *plan.own_data[None].get("input", ())}
        self.field = message_field(schema, besides=known)
        if self.field in given.value:
            cause = f"each message of the chat goes to `{self.field}`"
            raise PlanError(Problem(cause, "leave it out, and type it or pipe it in", f"-i {self.field}"))
        is_unclear = self.field not in keys_of(schema) and len(set(schema.get("required", ())) - known) > 1
        if is_unclear or not _takes_text(plan, schema, self.field):
            raise PlanError(_no_place(schema, given.value))
        # Whether the message itself will do is known only once it is typed.
        mistakes = starting_data(plan, {"input": self.with_message("Hello")})[1]
        if others := [mistake for mistake in mistakes if tuple(mistake.at[:1]) != (self.field,)]:
            raise PlanError(*map(given.locate, others))

    def with_message(self, text: str) -> JsonObject:
        return self._others | {self.field: text}


def _takes_text(plan: Program, schema: JsonObject, field: str) -> bool:
    if field in (keys := keys_of(schema)):
        own = schema_at(schema, (field,))
        return isinstance(own, dict) and "string" in types_of(own) and not is_attachment(own)
    # An agent is shown a field that its input doesn't list, but a workflow would never read it.
    is_open = schema.get("additionalProperties") is not False
    return not keys or (is_open and plan.has_loop)


def _no_place(schema: JsonObject, given: JsonObject) -> Problem:
    left = [f"`{name}`" for name in schema.get("required", ()) if name not in given]
    hint = "add `message: string` to its `input`"
    if len(left) > 1:
        hint = f"give all but one text of {some_of(left)} with -i, or {hint}"
    return Problem("a chat needs the plan's input to have one required text field, or a text `message`", hint)


def piped_messages() -> Iterator[str]:
    """Each line of standard input that isn't blank, as soon as it arrives."""
    while data := sys.stdin.buffer.readline(MAX_VALUE_BYTES + 1):
        if data.startswith(_WIDE_MARKS):  # In UTF-16, a line doesn't end at that byte.
            data += sys.stdin.buffer.read(MAX_VALUE_BYTES)
        if len(data) > MAX_VALUE_BYTES:
            raise PlanError(f"a message is larger than the limit of {spell_size(MAX_VALUE_BYTES)}")
        refuse_binary(text := decode(data), "<stdin>")
        yield from filter(str.strip, text.split("\n"))
