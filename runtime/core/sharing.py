"""The parameters that the items of an `_each` have in common, so that a large one is worked on only once."""

from typing import Final

from agentrun.runtime.core.keys import digest_of
from agentrun.schemas.definitions import PLAIN_OBJECT_KEYWORDS
from agentrun.schemas.tool import Tool
from agentrun.schemas.values import CONTAINERS, Json, JsonObject

_LONG_TEXT: Final = 1000


def _may_be_large(value: Json) -> bool:
    return isinstance(value, CONTAINERS) or (isinstance(value, str) and len(value) > _LONG_TEXT)


class SharedParameters:
    """It knows a value by its identity, and so lasts for one round of one Call, in which none changes."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._digests: dict[int, tuple[Json, str]] = {}
        self._first: tuple[JsonObject, JsonObject] | None = None
        """The first parameters that were valid, as given and with their defaults."""

    def checked(self, params: JsonObject) -> JsonObject | None:
        """The parameters with their defaults, if what they don't share with the first item's is valid."""
        if self._first is None or not self._tool.parameters.keys() <= PLAIN_OBJECT_KEYWORDS:
            return None
        given, filled = self._first
        known = {key: filled[key] for key, v in params.items() if _may_be_large(v) and given.get(key) is v}
        if not known:
            return None
        rest = self._tool.with_defaults(params | dict.fromkeys(known))
        return (
            None if self._tool.parameter_validator.mistakes(rest, [(key,) for key in known]) else rest | known
        )

    def note_valid(self, given: JsonObject, filled: JsonObject) -> None:
        self._first = self._first or (given, filled)

    def digested(self, values: JsonObject) -> JsonObject:
        """The same, with a digest in the place of each value that may be large."""
        return {
            key: {"#": self._digest(value)} if _may_be_large(value) else value
            for key, value in values.items()
        }

    def _digest(self, value: Json) -> str:
        if id(value) not in self._digests:
            self._digests[id(value)] = value, digest_of(value)  # Holding it keeps its id from being reused.
        return self._digests[id(value)][1]
