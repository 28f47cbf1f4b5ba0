"""A plan's version, the task queues that follow from it, and the plans that this process serves."""

import importlib.metadata
import os
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from agentrun.runtime.loading.library import Library, load_library
from agentrun.runtime.temporal.limits import check_plan
from agentrun.runtime.temporal.wire import Terms, encoded
from agentrun.schemas.errors import Fatal


def load_for_any_run(path: Path, latent: Collection[str] = ()) -> Library:
    """A run may bring state from another, so a worker can't know what will be missing."""
    return load_library(path, latent=latent, supplied=[("state",)])


def version_of(library: Library) -> str:
    """It covers all that a workflow's steps depend on. An activity's body isn't that, so it can be mended."""
    if library.latent and library.path:
        library = load_for_any_run(library.path)
    definitions = [
        [
            [program.schemas, program.output, program.named_schemas, list(program.advisors)],
            [
                [tool.name, tool.description, tool.parameters, tool.output, tool.activity, tool.fixed]
                for tool in program.tools.values()
            ],
        ]
        for program in library.programs.values()
    ]
    runtime = importlib.metadata.version("agentrun-acts")
    return sha256(encoded([runtime, library.root.name, library.digest, definitions])).hexdigest()[:12]


def queue_for(name: str, version: str | None = None) -> str:
    """Runs go to their own version's queue. The one with no version only tells which are served."""
    base = f"{os.environ.get('TEMPORAL_TASK_QUEUE') or 'agentrun'}/{name[:100]}"
    return f"{base}/{version}" if version else base


class Served:
    def __init__(self, path: Path) -> None:
        self.path = path.resolve()
        self.library = load_for_any_run(path)
        check_plan(self.library)
        self.name, self.version = self.library.root.name, version_of(self.library)
        self._by_latent: dict[tuple[str, ...], Library] = {(): self.library}

    def library_for(self, terms: Terms) -> Library:
        """`--latent` changes a plan as it loads."""
        if terms.latent not in self._by_latent:
            if version_of(library := load_for_any_run(self.path, terms.latent)) != self.version:
                raise Fatal(f"{self.path} has changed since its worker started. Start the worker again")
            self._by_latent[terms.latent] = library
        return self._by_latent[terms.latent]


by_version: dict[str, Served] = {}
"""Temporal makes each workflow from its input alone, so this is how one finds its plan."""
