"""One embedding model, wherever it runs. It needs NumPy, which is imported only when a text is embedded."""

from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal, TypeAlias

import anyio.to_thread

from agentrun.runtime.models.embeddings.hosted import HOSTED, hosted_vectors
from agentrun.schemas.errors import Fatal
from agentrun.schemas.model import ModelError
from agentrun.schemas.settings import ModelSettings

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

Vectors: TypeAlias = "NDArray[float32]"
"""One row of length 1 for each text, so the product of two rows is their cosine."""
Role: TypeAlias = Literal["query", "passage"]
"""Some models embed a question otherwise than the text that answers it."""

PROVIDERS: Final = ("local", *HOSTED)
_LONGEST: Final = 4000
"""In characters. More would pass some models' limit, and blur the meaning."""
_AT_ONCE: Final = 96
_REMEMBERED: Final = 2048


class Embedder:
    """It holds no connection, so a plan's runs can share it, on any thread or event loop."""

    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self._recent: OrderedDict[tuple[Role, str], Vectors] = OrderedDict()

    @cached_property
    def identity(self) -> str:
        """What stored vectors are filed under, since those of two models can't be compared."""
        settings = self.settings
        if settings.provider != "local":
            return f"{settings.name} {HOSTED[settings.provider](settings).revision} {settings.extra_body}"
        folder = Path(settings.model)
        stamps = (
            [file.stat().st_mtime_ns for file in folder.glob("**/*.onnx")] if folder.is_absolute() else []
        )
        return f"{settings.name} {max(stamps, default='')}"

    async def load(self) -> None:
        """Get a local model ready ahead of its first use, which is where any fault is reported."""
        if self.settings.provider == "local":
            with suppress(ModelError):
                await anyio.to_thread.run_sync(self._local_model)

    async def embed(self, texts: Sequence[str], role: Role = "passage") -> Vectors:
        """Raises Fatal if the model can't be used, since going on by words alone would change results in silence."""
        import numpy as np

        found = {text: known for text in texts if (known := self._recent.get((role, text))) is not None}
        new = sorted(set(texts) - found.keys(), key=lambda text: (len(text), text))  # Like lengths pad less.
        for start in range(0, len(new), _AT_ONCE):
            batch = new[start : start + _AT_ONCE]
            found |= zip(batch, await self._vectors(batch, role), strict=True)
        self._recent.update(((role, text), found[text]) for text in new[-_REMEMBERED:])
        while len(self._recent) > _REMEMBERED:
            self._recent.popitem(last=False)
        return np.stack([found[text] for text in texts]) if texts else np.zeros((0, 0), np.float32)

    async def _vectors(self, texts: Sequence[str], role: Role) -> Vectors:
        import numpy as np

        sendable = [text[:_LONGEST].encode(errors="replace").decode().strip() or "." for text in texts]
        try:
            if self.settings.provider == "local":
                rows = await anyio.to_thread.run_sync(self._local_vectors, sendable, role)
            else:
                rows = await hosted_vectors(self.settings, sendable, is_query=role == "query")
            vectors = np.asarray(rows, np.float32)
            if vectors.ndim != 2 or len(vectors) != len(texts) or not np.isfinite(vectors).all():
                raise ValueError
        except ModelError as error:
            raise Fatal(f"in `embeddings`, {error}") from None
        except (TypeError, ValueError):
            cause = f"{self.settings.name} didn't give one vector for each text"
            raise Fatal(f"in `embeddings`, {cause}; name a model that is made for embeddings") from None
        unit: Vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        return unit

    def _local_vectors(self, texts: Sequence[str], role: Role) -> Any:
        return self._local_model().embed(texts, role)

    def _local_model(self) -> Any:
        return import_module(f"{__package__}.onnx").model_named(self.settings.model)


def unpacked(stored: Sequence[bytes], size: int) -> Vectors:
    """Vectors that were stored as their bytes. `size` is that of one which the model has just given."""
    import numpy as np

    if any(len(each) != 4 * size for each in stored):
        cause = "the model now gives vectors of another size than those that are stored under its name"
        raise Fatal(f"in `embeddings`, {cause}; serve the new model under a name of its own")
    return np.frombuffer(b"".join(stored), np.float32).reshape(len(stored), size)
