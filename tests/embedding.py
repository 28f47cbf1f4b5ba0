"""The real embedding model that tests use."""

from importlib.util import find_spec

import pytest

from agentrun.runtime.models.weights import locate_onnx
from agentrun.schemas.model import ModelError
from tests.llama_server import absent

MINILM = "local:Xenova/all-MiniLM-L6-v2"


@pytest.fixture(scope="session")
def minilm():
    if not find_spec("onnxruntime"):
        absent("the `embeddings` extra isn't installed")
    try:
        locate_onnx(MINILM.removeprefix("local:"))
    except ModelError as error:
        absent(str(error))
    return MINILM
