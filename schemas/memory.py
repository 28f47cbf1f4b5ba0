"""Memory: its records, and how a plan sets it up."""

from datetime import UTC, datetime
from hashlib import blake2b
from typing import Annotated, Any, Final, Self

from pydantic import ConfigDict, Field, NonNegativeInt, field_validator, model_validator

from agentrun.schemas.base import Frozen
from agentrun.schemas.values import to_compact_json

FORGOTTEN: Final = "[forgotten]"
"""What stands in a stored run where a record's text was."""

Name = Annotated[str, Field(min_length=1)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Chance = Annotated[float, Field(ge=0, le=1)]


class Record(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)

    id: Name
    text: Name
    value: float = 1
    """What it is worth to have it in the context."""
    tokens: NonNegativeInt | None = None
    """Its size. Counted unless given."""
    p: Chance = 1
    """The chance that it still holds."""
    written_at: datetime | None = None
    """In UTC, unless it names a zone."""
    ttl: Amount | None = None
    """It expires this many seconds after `written_at`."""
    source: str | None = None
    derived_from: list[Name] = []
    """The ids of the records that it rests on. It is out when any of them is."""
    subject: Name | None = None
    """With `version`, what it carries authority for."""
    version: Name | None = None

    @field_validator("written_at")
    @classmethod
    def _with_zone(cls, time: datetime | None) -> datetime | None:
        return time and time.replace(tzinfo=time.tzinfo or UTC)

    @model_validator(mode="after")
    def _check_authority(self) -> Self:
        if (self.subject is None) != (self.version is None):
            raise ValueError("must have both `subject` and `version` to carry authority, or neither")
        return self

    @property
    def fingerprint(self) -> str:
        """Changes when what the record says does."""
        said = to_compact_json([self.text, self.subject, self.version])
        return blake2b(said.encode(), digest_size=8).hexdigest()


class StoredRecord(Record):
    by_model: bool = False
    basis: dict[str, str] = {}
    """The fingerprints that its parents had when it was written, since a plan's records can be edited."""


class MemorySettings(Frozen):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    space: Name | None = None
    """Where its stored records are. By default, the plan's name. `†input.user` gives each user their own."""
    budget: NonNegativeInt = 1000
    """The most tokens of records in a request."""
    token_price: Amount = 0
    """Value units for one token."""
    versions: dict[str, Any] = {}
    """The current version of each subject: a reference, or the version itself."""
    records: list[Record] = []
    """The plan's own, beside the stored ones."""
