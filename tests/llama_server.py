"""A real llama-server on loopback, running the smallest model. Import the fixture where it is needed."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import httpx2
import pytest
from filelock import FileLock

from agentrun.runtime.models.local import STAND_IN
from agentrun.runtime.models.quantising import quantise
from agentrun.runtime.models.weights import locate
from agentrun.schemas.model import ModelError

CACHE = Path(__file__).parent.parent / ".cache"
INSTALL = "micromamba create -y -p .cache/conda -c conda-forge 'llama.cpp=*=cpu*'"


def absent(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def small_model():
    """The folder of the 135M model."""
    if not find_spec("mistralrs"):
        absent("the `local` extra isn't installed")
    try:
        return locate(STAND_IN, progress=False)
    except ModelError as error:
        absent(str(error))


@pytest.fixture(scope="session")
def llama_server(tmp_path_factory):
    """The base URL, for `openai:` with any model name."""
    program = shutil.which("llama-server") or shutil.which("llama-server", path=CACHE / "conda" / "bin")
    if not program:
        absent(f"llama-server isn't installed: {INSTALL}")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        program,
        "--model",
        small_gguf(),
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--ctx-size",
        "4096",
    ]
    # One thread, because several spin against each other on a busy machine.
    command += ["--parallel", "1", "--threads", "1", "--temp", "0", "--n-predict", "512"]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("w") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            _wait_for(f"http://127.0.0.1:{port}/health", process, log)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def _wait_for(url, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx2.TransportError):
            if httpx2.get(url, trust_env=False).is_success:
                return
        time.sleep(0.1)
    pytest.fail(f"llama-server didn't start:\n{log.read_text()[-2000:]}")


def small_gguf():
    path = CACHE / "SmolLM2-135M-Instruct.gguf"
    CACHE.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            quantise(small_model(), path, coarse=False)
    return path
