"""`local:` embeddings: a sentence-transformers model in ONNX form, run on the CPU."""

import json
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Final

import numpy as np

from agentrun.runtime.models.adapter import first_line
from agentrun.runtime.models.embeddings.embedder import Role, Vectors
from agentrun.runtime.models.weights import locate_onnx
from agentrun.schemas.model import ModelError
from agentrun.schemas.values import JsonObject

# Its published builds report to Microsoft unless this is set before they load.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime
from tokenizers import Tokenizer, Truncation

_MOST_TOKENS: Final = 512
_AT_ONCE: Final = 16
_loading = threading.Lock()


class OnnxModel:
    """A tokenizer and a network, with the pooling and the prompts that the model's own files ask for."""

    def __init__(self, folder: Path, network: Path) -> None:
        tokenizer = Tokenizer.from_file(folder / "tokenizer.json")
        longest = _settings_in(folder / "sentence_bert_config.json").get("max_seq_length") or _MOST_TOKENS
        tokenizer.truncation, tokenizer.padding = Truncation(min(longest, _MOST_TOKENS)), None
        self._tokenizer = tokenizer.compile()
        self._padding = _settings_in(folder / "config.json").get("pad_token_id") or 0
        self._pooling = _settings_in(folder / "1_Pooling/config.json")
        prompts = _settings_in(folder / "config_sentence_transformers.json").get("prompts") or {}
        self._prompts = {
            "query": prompts.get("query"),
            "passage": prompts.get("document", prompts.get("passage")),
        }
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])

    def embed(self, texts: Sequence[str], role: Role) -> Vectors:
        rows = [self._tokenizer.encode((self._prompts[role] or "") + text).ids for text in texts]
        return np.concatenate([self._run(rows[at : at + _AT_ONCE]) for at in range(0, len(rows), _AT_ONCE)])

    def _run(self, rows: Sequence[Sequence[int]]) -> Any:
        lengths = np.array([len(row) for row in rows])
        ids = np.array([[*row, *[self._padding] * (lengths.max() - len(row))] for row in rows], np.int64)
        places = np.arange(ids.shape[1])
        mask = (places < lengths[:, None]).astype(np.int64)
        known = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": 0 * ids,
            "position_ids": mask * places,
        }
        names = [output.name for output in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in names else names[0]
        feed = {each.name: known[each.name] for each in self._session.get_inputs() if each.name in known}
        (found,) = self._session.run([wanted], feed)
        if found.ndim == 2:
            return found
        if self._pooling.get("pooling_mode_cls_token"):
            return found[:, 0]
        if self._pooling.get("pooling_mode_lasttoken"):
            return found[np.arange(len(rows)), lengths - 1]
        return (found * mask[..., None]).sum(axis=1)


def model_named(source: str) -> OnnxModel:
    """A process loads each model once."""
    with _loading:
        return _loaded(source)


@cache
def _loaded(source: str) -> OnnxModel:
    folder, network = locate_onnx(source)
    try:
        return OnnxModel(folder, network)
    except Exception as error:  # Neither library has a class for its errors.
        raise ModelError(
            f"local:{source} can't be loaded; download it again ({first_line(error)})", "fatal"
        ) from None


def _settings_in(file: Path) -> JsonObject:
    with suppress(FileNotFoundError):
        return dict(json.loads(file.read_bytes()))
    return {}
