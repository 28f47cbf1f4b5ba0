"""Finding a stored run's files again, after its project has been moved or copied with its store."""

from dataclasses import dataclass
from pathlib import Path

from agentrun.runtime.files.globs import is_pattern
from agentrun.runtime.journal.runs import has_run
from agentrun.runtime.journal.store import DEFAULT_PATH
from agentrun.runtime.launch.order import Order
from agentrun.runtime.loading.source import MODELS_IN_FILES
from agentrun.schemas.settings import ModelSettings


@dataclass(frozen=True, slots=True)
class Move:
    """What was under one folder is now under another."""

    old: Path
    new: Path

    @classmethod
    def of(cls, order: Order, store: Path) -> "Move | None":
        """None if the run's files are where they were, even if its store has gone elsewhere."""
        folder = Path(order.folder)
        candidates = [cls._like_store(order, store)]
        if not folder.exists():  # With a store outside the project, being in its new folder is the only clue.
            candidates.append(cls(folder, Path.cwd()))
        return next((move for move in candidates if move and move._has_taken(order)), None)

    @classmethod
    def _like_store(cls, order: Order, store: Path) -> "Move | None":
        old, new = Path(order.store or Path(order.folder, DEFAULT_PATH)), store.resolve()
        if old.resolve() == new or old.name != new.name:
            return None
        if not order.store and Path(order.folder).exists() and not has_run(old, order.id):
            return None  # Format 1 doesn't say where a run's store was, and it wasn't in the usual place.
        while old.name == new.name and old.name:
            old, new = old.parent, new.parent
        return cls(old, new)

    def _has_taken(self, order: Order) -> bool:
        """Whether the working directory has come along with any plan in it, or else the plan by itself."""
        folder, plan = Path(order.folder), Path(order.path or order.folder)
        if not folder.is_relative_to(self.old):
            return plan.is_relative_to(self.old) and self._moved(plan).exists()
        needed = [folder, plan] if plan.is_relative_to(folder) else [folder]
        return all(self._moved(path).exists() for path in needed)

    def _moved(self, path: Path) -> Path:
        return self.new / path.relative_to(self.old) if path.is_relative_to(self.old) else path

    def read(self, path: str) -> str:
        """A file that the run reads. One that was left behind is still read there."""
        moved = self._moved(Path(path))
        return str(moved) if moved.exists() else path

    def model_name(self, name: str) -> str:
        provider, _, model = name.partition(":")
        return f"{provider}:{self.read(model)}" if provider in MODELS_IN_FILES else name

    def applied_to(self, order: Order) -> Order:
        def written(path: str | None) -> str | None:
            if path is None:
                return None
            moved = self._moved(Path(path))
            return str(moved) if Path(path).is_relative_to(order.folder) or moved.parent.is_dir() else path

        source = order.batch and order.batch.get("source")
        return order.changed(
            folder=self.read(order.folder),
            path=order.path and self.read(order.path),
            out=written(order.out),
            trace=written(order.trace),
            model=self._model(order.model),
            default_model=self._model(order.default_model),
            batch=order.batch | {"source": self._source(source)} if order.batch and source else order.batch,
        )

    def _source(self, source: str) -> str:
        """It may be a pattern, which is no file."""
        is_moved_pattern = Path(source).is_relative_to(self.old) and is_pattern(source)
        return str(self._moved(Path(source))) if is_moved_pattern else self.read(source)

    def _model(self, settings: ModelSettings | None) -> ModelSettings | None:
        if settings is None:
            return None
        fallback = self._model(ModelSettings.of(settings.fallback)) if settings.fallback else None
        return settings.model_copy(update={"name": self.model_name(settings.name), "fallback": fallback})


def where_it_is_now(order: Order, store: Path) -> Order:
    move = Move.of(order, store)
    return (move.applied_to(order) if move else order).changed(store=str(store.resolve()))
