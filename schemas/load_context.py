"""What an Act may know and do while its plan loads."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from agentrun.schemas.messages import Message
from agentrun.schemas.settings import Window
from agentrun.schemas.values import JsonObject


class LoadContext(ABC):
    """The plan that is being loaded, as one message's `prepare` sees it.

    Wherever a method takes `at`, that is the keys and indexes that lead to a value inside the message. They
    give a problem its line and column.
    """

    name: str
    folder: Path
    messages: Sequence[Message]
    """All of its messages as they were written, this one among them."""
    tools: Collection[str]
    """The names of the Tools that it lists or calls."""
    has_loop: bool
    """Whether a model may take turns in it."""
    window: Window
    is_fetched: bool
    """Whether it came from a URL, and so must not reach this machine's files."""
    is_replaced: bool
    """Whether a registered handler has taken the place of this Act's `before_request`."""

    @abstractmethod
    def error(self, message: str, *at: str | int, hint: str = "") -> None:
        """Report a mistake. The plan won't run, but loading goes on, to find any others."""

    @abstractmethod
    def warn(self, message: str, *at: str | int, hint: str = "") -> None:
        """Report something that is probably a mistake."""

    @abstractmethod
    def schema(self, written: object, *at: str | int) -> JsonObject:
        """A schema in any of the plan's forms, as self-contained JSON Schema. A bad one is reported."""

    @abstractmethod
    def reference(self, written: str, *at: str | int) -> None:
        """Say that the Act reads this `†` reference itself, and have it checked against the plan's data."""

    @abstractmethod
    def partition_by(self, written: str, *at: str | int) -> None:
        """Say that this reference to the run's input tells whose run it is, as `†input.user` does.

        A run or a row with no value for it is refused, and rows whose values differ never share a request.
        The value is `run.partition[written]`.
        """

    @abstractmethod
    def path(self, written: str, *at: str | int) -> Path:
        """A path from the plan's folder. `agentrun plan` rewrites it when it saves a plan elsewhere."""

    @abstractmethod
    def reads(self, files: Iterable[Path], what: str) -> None:
        """Name files that the Act needs, so that the command refuses to write its results over them."""

    @abstractmethod
    def add_tool(
        self, function: Callable[..., Any] | None = None, *, name: str | None = None, schema: object = None
    ) -> None:
        """Supply a Tool, which the plan's Calls may name and its model is offered.

        `schema` is what would stand under `tools`. With no function, the Tool is latent, or is run by the
        activity of that name.
        """

    @abstractmethod
    def add_call_key(self, name: str, schema: object, *, for_model: bool = True) -> None:
        """Let Calls and Tools have one more key, such as `_priority`. Its value is in a Call's `options`.

        A model must give it in each Call, unless the schema has a `default` or `for_model` is false.
        """
