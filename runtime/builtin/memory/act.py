"""The Memory Act: a plan's own records, and the space that holds its stored ones."""

import re
from collections.abc import Iterable
from typing import Final

from pydantic import ConfigDict

from agentrun.acts.expressions import references_in
from agentrun.acts.tool import rewrite_calls
from agentrun.runtime.builtin.memory.naming import is_users_space, reads_input
from agentrun.runtime.builtin.memory.recall import recall
from agentrun.runtime.builtin.memory.versions import expression_of
from agentrun.runtime.builtin.trust import refuse_if_fetched
from agentrun.schemas.act import Act
from agentrun.schemas.errors import Mistake
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.memory import MemorySettings
from agentrun.schemas.messages import Message
from agentrun.schemas.request import Request
from agentrun.schemas.run_context import RunContext
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import JsonObject

REMEMBER: Final = "std.remember"
_AUTHORS_ONLY: Final = ("subject", "version", "source")


class Memory(Act, MemorySettings):
    """Records that last between runs. Each turn is shown the best set of them that fits a budget."""

    model_config = ConfigDict(extra="allow")

    type: str = "memory"
    turns_only = True
    follows_input = True
    needs_store = True

    def prepare(self, plan: LoadContext) -> Message:
        refuse_if_fetched(plan, "read files or memory")
        ids: set[str] = set()
        for number, record in enumerate(self.records):
            if record.id in ids:
                hint = "give each an id of its own"
                plan.error(f"two records have the id `{record.id}`", "records", number, "id", hint=hint)
            ids.add(record.id)
        for subject in self.versions:
            self._check_version(subject, plan)
        self._check_space(plan)
        return self

    def _check_space(self, plan: LoadContext) -> None:
        if self.space and reads_input(self.space):
            plan.partition_by(self.space, "space")
        elif is_users_space(name := self.space or plan.name):
            plan.error(f"`{name}` is the name of one user's space", "space", hint="leave out the `†`")
        elif self.space and (found := re.search(r"[†$](input|state|env|secret)\b\S*", self.space)):
            cause = f"a reference in `memory.space` is plain text: {found[0]} isn't replaced by its value"
            hint = "every run shares this one space; to keep users apart, write only a reference such as `†input.user`"
            plan.warn(cause, "space", hint=hint)

    def _check_version(self, subject: str, plan: LoadContext) -> None:
        try:
            kinds = {
                reference.path[0] for reference, _ in references_in(expression_of(self.versions[subject]))
            }
            if "secret" in kinds:
                raise Mistake("a model sees the current version, so it can't be a secret", "use `†env`")
        except Mistake as mistake:
            plan.error(mistake.message, "versions", subject, hint=mistake.hint)
            return
        if kinds:
            plan.reference(self.versions[subject], "versions", subject)

    async def before_request(self, request: Request, run: RunContext) -> Request:
        return rewrite_calls(await recall(self, request, run), _without_authority)


def memory_in(messages: Iterable[Message]) -> Memory | None:
    return next((message for message in messages if isinstance(message, Memory)), None)


def _without_authority(tool: Tool, call: JsonObject) -> JsonObject:
    """`std.remember` would refuse these from a model, so none is tempted with them."""
    if tool.activity != REMEMBER:
        return call
    return call | {
        "properties": {key: part for key, part in call["properties"].items() if key not in _AUTHORS_ONLY}
    }
