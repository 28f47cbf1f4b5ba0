"""`std.chunk`, which cuts long text into pieces that fit a model's window."""

from typing import Annotated

from pydantic import Field

from agentrun.runtime.support.tokens import BYTES_PER_TOKEN
from agentrun.schemas.outcome import Failure


def chunk(
    text: str, tokens: Annotated[int, Field(ge=1)], overlap: Annotated[int, Field(ge=0)] = 0
) -> list[str]:
    """Cut `text` into chunks of at most `tokens` each. Each may repeat up to `overlap` tokens of the last."""
    from agentrun.runtime.builtin.std.splitter import Splitter

    if overlap > tokens // 2:
        raise Failure(
            "BadParameters", f"`overlap` is {overlap}, but may be at most half of `tokens`: {tokens // 2}"
        )
    return list(Splitter(text).split(tokens * BYTES_PER_TOKEN, overlap * BYTES_PER_TOKEN))
