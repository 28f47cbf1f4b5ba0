"""Finding a local model's files, and downloading them the first time."""

import json
import re
from pathlib import Path
from typing import Any

from agentrun.runtime.models.adapter import first_line, log
from agentrun.runtime.models.quantising import quantise
from agentrun.schemas.model import ModelError

_REPOSITORY = re.compile(r"\w[\w.-]*/[\w.-]+")
_FILE_IN_REPOSITORY = re.compile(rf"({_REPOSITORY.pattern})/(.+)")
_FILES: dict[str, Any] = {
    "allow_patterns": ["*.json", "*.jinja", "*.safetensors"],
    "ignore_patterns": ["*/*"],
}
_NETWORK = "onnx/model.onnx"
_ONNX_FILES: dict[str, Any] = {
    "allow_patterns": ["*config*.json", "tokenizer.json", _NETWORK, f"{_NETWORK}_data"]
}
_NO_ONNX = f"it lacks {_NETWORK} or tokenizer.json; choose an ONNX model, such as Xenova/all-MiniLM-L6-v2"


def locate(source: str, *, progress: bool) -> Path:
    """A model's folder or GGUF file, given its path or its place on the Hugging Face Hub."""
    if source.lower().endswith(".gguf") and not Path(source).expanduser().is_dir():
        return _gguf_file(source, progress)
    folder = Path(source).expanduser()
    if not source or not folder.is_dir():
        if not _REPOSITORY.fullmatch(source):
            remedy = "name a model's folder, a GGUF file, or a repository as OWNER/NAME"
            raise ModelError(f"local:{source}: there is no such folder; {remedy}", "fatal")
        other = f"it has no safetensors weights; for a GGUF file, write local:{source}/FILE.gguf"
        folder = _cached(source) or _download(source, progress, _FILES, ".safetensors", other).parent
    if missing := _missing(folder):
        raise ModelError(
            f"local:{source} has no {missing}; choose a chat model in safetensors format", "fatal"
        )
    return folder.resolve()


def locate_onnx(source: str) -> tuple[Path, Path]:
    """An embedding model's folder and its network, given its path or its place on the Hugging Face Hub."""
    folder = Path(source).expanduser()
    if not folder.is_dir():
        if not _REPOSITORY.fullmatch(source):
            remedy = "name a model's folder, or a repository as OWNER/NAME"
            raise ModelError(f"local:{source}: there is no such folder; {remedy}", "fatal")
        network = _cached_file(source, _NETWORK) or _download(source, False, _ONNX_FILES, _NETWORK, _NO_ONNX)
        folder = network.parent.parent
    networks = [file for file in (folder / _NETWORK, folder / "model.onnx") if file.is_file()]
    if not (networks and (folder / "tokenizer.json").is_file()):
        raise ModelError(f"local:{source} can't be used: {_NO_ONNX}", "fatal")
    return folder, networks[0]


def quantised(folder: Path) -> Path:
    """The GGUF file of a downloaded model, which is made the first time and kept in the Hub's cache."""
    from huggingface_hub import cached_assets_path

    path = cached_assets_path("agentrun", "quantised") / f"{folder.name}.gguf"  # It is named for its commit.
    if not path.exists():
        log.warning("quantising the model, which takes a minute or two; later runs use the cached copy")
        quantise(folder, path)
    return path


def _gguf_file(source: str, progress: bool) -> Path:
    if not (path := Path(source).expanduser()).is_file():
        if not (found := _FILE_IN_REPOSITORY.fullmatch(source)) or path.parent.is_dir():
            remedy = "give a GGUF file's path, or its place on the Hub as OWNER/NAME/FILE.gguf"
            raise ModelError(f"local:{source}: there is no such file; {remedy}", "fatal")
        repository, name = found.groups()
        path = _cached_file(repository, name) or _download(
            repository, progress, {"allow_patterns": [name]}, name, f"it has no {name}"
        )
    with path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise ModelError(f"local:{source} is no GGUF file; download it again", "fatal")
    return path.absolute()  # In the Hub's cache it is a link to a file with no suffix.


def _missing(folder: Path) -> str | None:
    index = folder / "model.safetensors.index.json"
    shards = json.loads(index.read_bytes()).get("weight_map", {}).values() if index.is_file() else ()
    needed = ["config.json", "tokenizer.json", *sorted(set(shards)), "*.safetensors"]
    return next((name for name in needed if not any(folder.glob(name))), None)


def _cached(repository: str) -> Path | None:
    config = _cached_file(repository, "config.json")
    return config.parent if config and not _missing(config.parent) else None


def _cached_file(repository: str, name: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    path = try_to_load_from_cache(repository, name)
    return Path(path) if isinstance(path, str) else None


def _download(repository: str, progress: bool, wanted: dict[str, Any], weights: str, if_none: str) -> Path:
    """Download the `wanted` files of a model, and give the path of the last whose name ends with `weights`."""
    from httpx2 import HTTPError
    from huggingface_hub import hf_hub_download, snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **options: Any) -> None:
            super().__init__(*args, **options | {"disable": True})  # type: ignore[no-untyped-call]

    try:
        files = snapshot_download(repository, dry_run=True, tqdm_class=Silent, **wanted)
        if not any(file.filename.endswith(weights) for file in files):
            raise ModelError(f"local:{repository} can't be used: {if_none}", "fatal")
        size = sum(file.file_size or 0 for file in files if file.will_download)
        log.warning(f"downloading {repository} ({_spell_size(size)}); later runs use the cached copy")
        # The weights come last, so that a folder which has them is complete.
        for file in sorted(files, key=lambda file: file.filename.endswith(weights)):
            shown = progress and file.filename.endswith(weights)
            path = hf_hub_download(repository, file.filename, tqdm_class=None if shown else Silent)
    except (OSError, HTTPError, ValueError, RuntimeError) as error:
        cause = first_line(error)
        remedy = "check its name and the network, or set HF_TOKEN if it is gated"
        raise ModelError(f"local:{repository} can't be downloaded; {remedy} ({cause})", "fatal") from None
    return Path(path)


def _spell_size(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
