"""Fingerprints of what shapes a run's results but isn't in their keys: instructions, models and code.

A resume keeps recorded results when these change, since they were paid for. It says so, by comparing these.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, Final

from agentrun.runtime.builtin.skills import Skill
from agentrun.runtime.loading.bundle import PlanBundle
from agentrun.runtime.models.choice import Models
from agentrun.runtime.support.code import code_of
from agentrun.schemas.act import HOOKS, Act
from agentrun.schemas.messages import Advisor, Text
from agentrun.schemas.settings import ModelSettings
from agentrun.schemas.values import Json, to_compact_json

INSTRUCTIONS: Final = "instructions"
MODEL: Final = "model"
_SHAPES_ANSWERS: Final = {"name", "temperature", "max_tokens", "thinking", "base_url"}
_SHAPES_ANSWERS_IF_SET: Final = ("top_p", "seed", "extra_body")
"""Stored runs were fingerprinted without these, so they count only where a plan gives them."""


def fingerprints(bundle: PlanBundle, models: Models, named: Sequence[ModelSettings | None]) -> dict[str, str]:
    """Besides the two named above, there is one for each file of code, text or Tools that it uses, by its name."""
    messages = [message for program in bundle.programs.values() for message in program.context]
    texts = [m.model_dump(exclude={"path"}) for m in messages if isinstance(m, Text | Skill | Advisor)]
    settings = [models.settings_for(planned) for planned in named]
    found = {INSTRUCTIONS: _digest(texts), MODEL: _digest(list(map(_shaping, settings)))}
    for file in [
        *_files_of_code(bundle),
        *(file for each in bundle.programs.values() for file in each.included),
    ]:
        with suppress(OSError):
            found[file.name] = _digest([found.get(file.name), _of_file(file, file.stat().st_mtime_ns)])
    return found


def latent_digests(bundle: PlanBundle) -> dict[str, list[str]]:
    """Two plans may each have a Tool of one name."""
    found: defaultdict[str, set[str]] = defaultdict(set)
    for tool in (
        tool for program in bundle.programs.values() for tool in program.tools.values() if tool.is_latent
    ):
        found[tool.name].add(tool.digest)
    return {name: sorted(digests) for name, digests in found.items()}


def changes(before: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [name for name in now if name in before and before[name] != now[name]]


def _shaping(settings: ModelSettings) -> Json:
    given = {name for name in _SHAPES_ANSWERS_IF_SET if getattr(settings, name) is not None}
    return settings.model_dump(include=_SHAPES_ANSWERS | given) | {"name": _portable(settings.name)}


def _portable(name: str) -> str:
    """A model in a file is the same one after its folder has moved."""
    provider, _, model = name.partition(":")
    return f"{provider}:{Path(model).name}" if Path(model).is_absolute() else name


def _files_of_code(bundle: PlanBundle) -> Iterator[Path]:
    files: dict[str, None] = {}
    for program in bundle.programs.values():
        functions: list[Any] = [
            program.registry.activities.get(tool.activity) for tool in program.tools.values()
        ]
        functions += [getattr(act, hook) for act in program.context if isinstance(act, Act) for hook in HOOKS]
        files |= {code.co_filename: None for code in map(code_of, functions) if code}
    return map(Path, files)


@lru_cache(maxsize=256)
def _of_file(file: Path, modified: int) -> str:
    return blake2b(file.read_bytes(), digest_size=8).hexdigest()


def _digest(value: Json) -> str:
    return blake2b(to_compact_json(value).encode(errors="replace"), digest_size=8).hexdigest()
