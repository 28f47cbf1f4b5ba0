"""The configuration that every pydantic model here shares."""

from pydantic import BaseModel, ConfigDict


class Frozen(BaseModel):
    # Building validators on first use keeps the command's start-up short.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)
