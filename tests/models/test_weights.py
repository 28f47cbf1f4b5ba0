"""Downloading a local model, with the hub's two calls replaced."""

from types import SimpleNamespace

import pytest

from agentrun.runtime.models.weights import locate
from agentrun.schemas.model import ModelError

hub = pytest.importorskip("huggingface_hub")

SIZES = {"model.safetensors": 3_400_000_000, "config.json": 900, "tokenizer.json": 2_000_000}


@pytest.fixture
def downloads(monkeypatch, tmp_path, caplog):
    """Each file that was fetched, with what had been logged by then."""
    fetched = []

    def download(repository, name, **_):
        fetched.append((name, caplog.text))
        (tmp_path / name).write_text("{}")
        return str(tmp_path / name)

    listing = [
        SimpleNamespace(filename=name, file_size=size, will_download=True) for name, size in SIZES.items()
    ]
    monkeypatch.setattr(hub, "snapshot_download", lambda *_, **__: listing)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda _, name: str(tmp_path / name))
    return fetched


def test_the_size_is_stated_first_and_a_second_run_fetches_nothing(downloads, tmp_path):
    assert locate("made/up", progress=False) == locate("made/up", progress=False) == tmp_path
    assert [name for name, _ in downloads] == ["config.json", "tokenizer.json", "model.safetensors"]
    assert "made/up (3.4 GB)" in downloads[0][1]


def test_an_interrupted_download_goes_on(downloads, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    locate("made/up", progress=False)
    assert (tmp_path / "model.safetensors").exists()


def test_a_failed_download_is_one_line(downloads, monkeypatch):
    def fail(*_, **__):
        raise OSError("No space left on device\nMore advice.")

    monkeypatch.setattr(hub, "hf_hub_download", fail)
    with pytest.raises(ModelError, match=r"can't be downloaded.*\(No space left on device\)$"):
        locate("made/up", progress=False)


def test_only_the_named_gguf_file_of_a_repository_is_fetched(monkeypatch, tmp_path):
    def listing(repository, allow_patterns, **_):
        assert repository == "made/up"
        return [SimpleNamespace(filename=name, file_size=9, will_download=True) for name in allow_patterns]

    def download(repository, name, **_):
        (tmp_path / name).write_bytes(b"GGUF")
        return str(tmp_path / name)

    monkeypatch.setattr(hub, "snapshot_download", listing)
    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "try_to_load_from_cache", lambda *_: None)
    assert locate("made/up/q4.gguf", progress=False) == tmp_path / "q4.gguf"
