"""What is to be evaluated."""

from agentrun.runtime.batch.spec import BatchSpec
from agentrun.runtime.core.spec import RunSpec
from agentrun.schemas.base import Frozen
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json, JsonObject


class Definition(Frozen):
    """What an evaluation was asked for. Each variant's run stores it, so that a resume of any finishes them all."""

    plans: list[str]
    """Their paths as they were given, or else their names."""
    inputs: list[JsonObject]
    """For each plan, the input that all rows share."""
    rows: str
    head: int | None = None
    models: list[str | ModelSettings] = []
    default_model: str | None = None
    """AGENTRUN_MODEL, as it was at the start."""
    pack_sizes: list[Json] = []
    limits: JsonObject = {}
    """All but `batch`."""
    cache: bool | None = True
    expect: dict[str, str] = {}
    """Columns, by field."""
    compare: dict[str, str] = {}
    """How fields are compared, as `--compare` writes it."""
    judge: str | ModelSettings | None = None
    min_accuracy: float | None = None
    is_complete: bool = True
    """False if it leaves out something that can't be stored, such as a function, or rows from a pipe."""


class Membership(Frozen):
    """What `BatchSpec.evaluation` holds: the evaluation that a batch is a variant of."""

    definition: Definition
    key: str
    """A digest of all that shapes the variants' results."""
    runs: list[str]
    """The id of each variant's run. Those after the one under way aren't in the store yet."""
    is_tuning: bool = False
    """Whether the batch is one step of `agentrun tune`, which alone knows its rows and its plan."""

    @classmethod
    def of(cls, spec: RunSpec) -> "Membership":
        return cls.model_validate(BatchSpec.of(spec).evaluation)
