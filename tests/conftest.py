import os

import pytest

from agentrun.schemas.registry import by_host
from tests.bench import Bench
from tests.command import ROOT, Shell
from tests.embedding import minilm  # noqa: F401

PROVIDERS = ("OPENAI_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_")
CLOUDS = ("AWS_", "CLOUD_ML_", "CLOUDSDK_")
NO_METADATA = {"AWS_EC2_METADATA_DISABLED": "true", "NO_GCE_CHECK": "true"}
"""Without these, a search for credentials asks the cloud's metadata address."""

os.environ.update(NO_METADATA)  # google-auth reads its variable as it is imported.


@pytest.fixture(autouse=True)
def isolated(monkeypatch):
    """No test reads the developer's settings, downloads the default model, or leaves a registration behind."""
    for name in [
        name
        for name in os.environ
        if name.startswith(("AGENTRUN_", "OTEL_", "TEMPORAL_", *PROVIDERS, *CLOUDS))
    ]:
        if name not in NO_METADATA:
            monkeypatch.delenv(name)
    monkeypatch.setenv("AGENTRUN_MODEL", f"script:{ROOT / 'tests/no_replies.yaml'}")
    before = dict(by_host)
    yield
    by_host.clear()
    by_host.update(before)


@pytest.fixture
def shell(tmp_path, monkeypatch):
    """An empty working directory, and the command in it."""
    monkeypatch.chdir(tmp_path)
    return Shell(tmp_path)


@pytest.fixture
def bench(shell):
    return Bench(shell)


@pytest.fixture
def anyio_backend():
    return "asyncio"
