"""Embeddings from a provider's server, through the same connection, key and errors as its chat models."""

from collections.abc import Callable, Sequence
from contextlib import aclosing
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final

import anyio

from agentrun.schemas.model import ModelError
from agentrun.schemas.outcome import back_off
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json

if TYPE_CHECKING:
    from agentrun.runtime.models.remote import Remote

_ATTEMPTS: Final = 6
_LONGEST_WAIT: Final = 60


def _adapter(provider: str, name: str) -> Callable[[ModelSettings], "Remote[Any]"]:
    return lambda settings: getattr(import_module(f"agentrun.runtime.models.{provider}"), name)(settings)


HOSTED: Final = {
    name.lower(): _adapter(name.lower(), name) for name in ("OpenAI", "Azure", "Gemini", "Ollama")
}


async def hosted_vectors(settings: ModelSettings, texts: Sequence[str], *, is_query: bool) -> Json:
    async with aclosing(HOSTED[settings.provider](settings)) as model:
        for attempt in range(_ATTEMPTS - 1):
            try:
                return await model.embed(texts, is_query=is_query)
            except ModelError as error:
                if error.kind != "passing":
                    raise
                await anyio.sleep(min(error.retry_after or back_off(attempt), _LONGEST_WAIT))
        return await model.embed(texts, is_query=is_query)
