"""A real llama-server on loopback, running the smallest model. Import the fixture where it is needed."""

import json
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
    command = [program, "--model", _gguf(), "--host", "127.0.0.1", "--port", str(port), "--ctx-size", "4096"]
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


def _gguf():
    path = CACHE / "SmolLM2-135M-Instruct.gguf"
    CACHE.mkdir(exist_ok=True)
    with FileLock(path.with_suffix(".lock")):
        if not path.exists():
            _convert(small_model(), path.with_suffix(".partial"))
            path.with_suffix(".partial").replace(path)
    return path


def _convert(folder, path):
    import gguf

    config = json.loads((folder / "config.json").read_bytes())
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    vocabulary, special = (
        tokenizer["model"]["vocab"],
        {token["content"] for token in tokenizer["added_tokens"]},
    )
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if token in special else "NORMAL"] for token in tokens])
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in _tensors(folder / "model.safetensors"):
        if count := heads.get(name.split(".")[-2]):  # llama.cpp pairs rotary dimensions differently.
            tensor = tensor.reshape(count, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if tensor.ndim == 2 else "F32"]
        writer.add_tensor(
            names.get_name(name, try_suffixes=[".weight"]), gguf.quantize(tensor, kind), raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def _tensors(path):
    """A safetensors file of bfloat16, which is the upper half of a float32."""
    import numpy

    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    for name, entry in json.loads(data[8:start]).items():
        if name != "__metadata__":
            begin, end = entry["data_offsets"]
            halves = numpy.frombuffer(data[start + begin : start + end], numpy.uint16)
            yield name, (halves.astype(numpy.uint32) << 16).view(numpy.float32).reshape(entry["shape"])
