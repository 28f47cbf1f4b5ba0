"""Finding a local model's files, and downloading them the first time."""

import json
import re
from pathlib import Path
from typing import Any

from agentrun.runtime.models.adapter import first_line, log
from agentrun.schemas.model import ModelError

_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.safetensors"],
    "ignore_patterns": ["*/*"],
}


def locate(source: str, *, progress: bool) -> Path:
    """The folder of a model, given its path or its repository on the Hugging Face Hub."""
    folder = Path(source).expanduser()
    if not source or not folder.is_dir():
        if not _REPOSITORY.fullmatch(source):
            remedy = "name a model's folder, or its repository as OWNER/NAME"
            raise ModelError(f"local:{source}: there is no such folder; {remedy}", "fatal")
        folder = _cached(source) or _download(source, progress)
    if missing := _missing(folder):
        raise ModelError(
            f"local:{source} has no {missing}; choose a chat model in safetensors format", "fatal"
        )
    return folder.resolve()


def _missing(folder: Path) -> str | None:
    index = folder / "model.safetensors.index.json"
    shards = json.loads(index.read_bytes()).get("weight_map", {}).values() if index.is_file() else ()
    needed = ["config.json", "tokenizer.json", *sorted(set(shards)), "*.safetensors"]
    return next((name for name in needed if not any(folder.glob(name))), None)


def _cached(repository: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(repository, "config.json")
    return Path(config).parent if isinstance(config, str) and not _missing(Path(config).parent) else None


def _download(repository: str, progress: bool) -> Path:
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        files = snapshot_download(repository, dry_run=True, tqdm_class=Silent, **_FILES)
        if not any(file.filename.endswith(".safetensors") for file in files):
            raise FileNotFoundError("it has no safetensors weights")
        size = sum(file.file_size or 0 for file in files if file.will_download)
        log.warning(f"downloading {repository} ({_spell_size(size)}); later runs use the cached copy")
        # The weights come last, so that a folder which has them is complete.
        for file in sorted(files, key=lambda file: file.filename.endswith(".safetensors")):
            shown = progress and file.filename.endswith(".safetensors")
            path = hf_hub_download(repository, file.filename, tqdm_class=None if shown else Silent)
    except (OSError, HTTPError, ValueError, RuntimeError) as error:
        cause = first_line(error)
        remedy = "check its name and the network, or set HF_TOKEN if it is gated"
        raise ModelError(f"local:{repository} can't be downloaded; {remedy} ({cause})", "fatal") from None
    return Path(path).parent


def _spell_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
