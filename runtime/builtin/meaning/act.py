"""The Act behind a plan's `embeddings` key. It shows a model nothing: other Acts ask it for its Embedder."""

from collections.abc import Iterable
from pathlib import Path

from pydantic import PrivateAttr

from agentrun.runtime.builtin.trust import refuse_if_fetched
from agentrun.runtime.models.embeddings import PROVIDERS, Embedder
from agentrun.runtime.models.headers import check_headers
from agentrun.runtime.support.extras import require_extra
from agentrun.schemas.act import Act
from agentrun.schemas.errors import Mistake, PlanError, suggest
from agentrun.schemas.load_context import LoadContext
from agentrun.schemas.messages import Message
from agentrun.schemas.settings import ModelSettings

_TAKEN = {"name", "base_url", "api_key_env", "headers", "extra_body", "timeout"}
_EXAMPLE = "for example `local:Xenova/all-MiniLM-L6-v2` or `openai:text-embedding-3-small`"


class Embeddings(Act):
    """The model by which documents, Tools, skills and memories are found by meaning as well as by words."""

    type: str = "embeddings"
    model: str | ModelSettings
    turns_only = True

    _embedder: Embedder | None = PrivateAttr(None)
    """Made as the plan loads, so that all of its runs share it."""

    def prepare(self, plan: LoadContext) -> Message:
        refuse_if_fetched(plan, "choose a model")
        settings = ModelSettings.of(self.model)
        if not settings.model:
            raise Mistake(f"the model `{settings.name}` must be written `provider:name`", _EXAMPLE)
        if settings.provider not in PROVIDERS:
            hint = suggest(settings.provider, PROVIDERS, "choose from")
            raise Mistake(f"there are no `{settings.provider}:` embedding models", hint)
        for key in settings.model_dump(exclude_none=True, exclude=_TAKEN):
            plan.error(f"an embedding model has no setting `{key}`", "model", key, hint="remove it")
        check_headers(settings.headers or {})
        prepared = self.model_copy()
        prepared._embedder = embedder_for(settings, plan.folder)
        return prepared


def embedder_for(settings: ModelSettings, folder: Path) -> Embedder:
    """Raises a Mistake if an extra is missing. A local model's path starts from `folder`."""
    is_local = settings.provider == "local"
    try:
        modules = ["numpy", *(["onnxruntime", "tokenizers", "huggingface_hub"] if is_local else [])]
        require_extra("embeddings", "`embeddings`", *modules)
    except PlanError as error:
        raise Mistake(error.problems[0].message) from None
    if is_local and (own := folder / Path(settings.model).expanduser()).is_dir():
        settings = settings.model_copy(update={"name": f"local:{own.resolve()}"})
    return Embedder(settings)


def embedder_in(messages: Iterable[Message]) -> Embedder | None:
    found = (message for message in messages if isinstance(message, Embeddings) and message.enabled)
    return next((message._embedder for message in found), None)
