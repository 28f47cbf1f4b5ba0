"""The description of a run: its input, and every choice that was made outside its plan."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, SkipValidation

from agentrun.runtime.core.program import Program
from agentrun.schemas.base import Frozen
from agentrun.schemas.messages import Meta
from agentrun.schemas.session import Conversation
from agentrun.schemas.settings import Limits, ModelSettings
from agentrun.schemas.values import DataPath, JsonObject


class RunSpec(Frozen):
    """What was asked for. The journal keeps it, so that a resume needs nothing else.

    The core, both drivers and every way in share this one description.
    """

    id: str
    time: float
    folder: str
    """The working directory."""
    store: str | None = None
    """Where its store was. If that is elsewhere now, its project may have moved too."""
    path: str | None = None
    written: Any = None
    """A plan that has no file, if it is plain JSON."""
    latent: tuple[str, ...] = ()
    data: JsonObject = {}
    """By kind: the input, and the state if it goes on from another run."""
    origin: str | None = None
    meta: Meta | None = None
    history: list[JsonObject] = []
    partition: dict[str, str] = {}
    """The values in its input that say whose run it is. A batch has none, since each row has its own."""
    session: str | None = None
    session_of: str | None = None
    """The name that its plan had then, under which the session is kept."""
    session_mark: int | None = None
    """How far its session's log had got when this run's turn came."""
    message_field: str | None = None
    """The field of the input that holds the user's words, if the caller has chosen one."""
    earlier: SkipValidation[Conversation | None] = Field(default=None, exclude=True, repr=False)
    """Its session as it was then. It isn't stored here, but read from that log."""
    model: ModelSettings | None = None
    """It overrides the plan's."""
    plan_model: ModelSettings | None = None
    """It takes the place of the plan's own `model`, and leaves those of Tools and delegates alone."""
    default_model: ModelSettings | None = None
    """It is for what names no model."""
    limits: JsonObject = {}
    """Those that override the plan's."""
    trace: str | None = None
    out: str | None = None
    """The file that the command writes the result to."""
    cache: bool | None = None
    """It overrides the plan's."""
    caches_by_pack_size: bool = False
    """Whether results from packs of different sizes are kept apart, as a comparison of those sizes needs."""
    confirming: bool = False
    digests_items: bool = False
    """How its effects' keys are made, which must stay as it was when the run began."""
    engine: Literal["local", "temporal"] = "local"
    batch: JsonObject | None = None
    """Where the rows come from."""
    case: str | None = None
    """The test case that it is a run of."""
    caller: str | None = None
    """Who asked a server for it."""
    ticket: str | None = None
    """What a repeat of that request is known by."""
    acts: tuple[str, ...] = ()
    activities: tuple[str, ...] = ()
    """With `acts`, the names of those that the host program gave to `load`."""
    guards: tuple[str, ...] = ()
    """The types of all its Acts that can stop or change a reply or a Call."""
    has_deps: bool = False
    fingerprints: dict[str, str] = {}
    """Of its instructions, its models and its code."""
    latent_tools: dict[str, list[str]] | None = None
    """Their digests by name, which tell whether its answers still speak for a Tool. Older runs lack them."""

    def changed(self, **fields: Any) -> "RunSpec":
        return self.model_copy(update=fields)

    @property
    def working_folder(self) -> Path:
        """Its own, unless that is gone."""
        return Path(self.folder) if Path(self.folder).is_dir() else Path.cwd()

    def model_for(self, plan: Program) -> ModelSettings | None:
        return self.plan_model.in_place_of(plan.model) if self.plan_model else plan.model

    def limits_for(self, plan: Program) -> Limits:
        return plan.file.limits.model_copy(update=self.limits) if self.limits else plan.file.limits


def paths_left(data: JsonObject) -> list[DataPath]:
    """What an earlier run has left for references to read."""
    return [("state", key) for key in data.get("state", ())]
