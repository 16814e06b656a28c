"""A pretrained sentence encoder, which turns a text into a vector of its meaning."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from ._storable import require, storable
from ._typing import Floats
from .errors import InputError

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
MOST_TOKENS = 256
_MOST_CHARACTERS = 16 * MOST_TOKENS  # the rest of a text is not worth cutting into tokens
# The 8-bit weights come first: they are a quarter of the size, faster, and about as accurate.
_GRAPHS = ("model_quantized.onnx", "model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_TEXTS_REMEMBERED = 1024  # reasons ask for the same reference texts with every row


@storable("sentence_encoder")
@dataclass(frozen=True, eq=False, repr=False)
class SentenceEncoder:
    """The bytes of an ONNX graph and of its `tokenizer.json`, so that a model needs no download."""

    name: str
    graph: np.ndarray
    tokenizer: np.ndarray
    pools_first_token: bool  # or else a text's vector is the mean of its tokens' vectors
    width: int

    def __post_init__(self) -> None:
        require(self.graph.dtype == self.tokenizer.dtype == np.uint8, "an encoder is not bytes")

    @classmethod
    def load(cls, source: bool | str | os.PathLike[str]) -> "SentenceEncoder":
        """From a folder, or from the hub by "owner/name" or "owner/name@revision".

        True means the default encoder.
        """
        _library("onnxruntime"), _library("tokenizers")  # before anything is downloaded
        source = DEFAULT_ENCODER if source is True else source
        if not isinstance(source, str | os.PathLike):
            raise InputError(f"embed must be True, an encoder's name or a folder, not {source!r}.")
        folder = Path(source).expanduser()
        name = folder.resolve().name if folder.is_dir() else str(source).partition("@")[0]
        folder = folder if folder.is_dir() else _downloaded(str(source))
        if (graph := _graph_in(folder)) is None or not (folder / _TOKENIZER).is_file():
            raise InputError(
                f"The encoder {name!r} needs the files {_TOKENIZER} and onnx/model.onnx. Choose "
                "one with ONNX weights, such as Xenova/all-MiniLM-L6-v2."
            )
        pooling = (folder / _POOLING).read_bytes() if (folder / _POOLING).is_file() else "{}"
        is_first = bool(json.loads(pooling).get("pooling_mode_cls_token"))
        parts = np.fromfile(graph, np.uint8), np.fromfile(folder / _TOKENIZER, np.uint8)
        return cls(name, *parts, is_first, len(cls(name, *parts, is_first, 0).vector("a text")))

    def vector(self, text: str) -> Floats:
        """The text's vector, of length 1. An empty text has zeros."""
        if not text:
            return np.zeros(self.width, np.float32)
        try:
            return self._encode(text[:_MOST_CHARACTERS].encode(errors="replace").decode())
        except InputError:
            raise
        except Exception as error:  # the two libraries share no class of errors
            raise InputError(
                f"The encoder {self.name!r} does not run: {error} Check that its files are whole, "
                "and that it is a sentence encoder."
            ) from error

    @cached_property
    def _encode(self) -> Callable[[str], Floats]:
        runtime, tokenizers = _library("onnxruntime"), _library("tokenizers")
        options = runtime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = runtime.InferenceSession(self.graph.tobytes(), options, ["CPUExecutionProvider"])
        inputs = [one.name for one in session.get_inputs()]
        editable = tokenizers.Tokenizer.from_str(self.tokenizer.tobytes().decode())
        editable.padding, editable.truncation = None, tokenizers.Truncation(MOST_TOKENS)
        tokenizer, n_pooled = editable.compile(), 1 if self.pools_first_token else None

        # One text a call: 8-bit graphs scale over the whole batch, so neighbours would matter.
        @lru_cache(_TEXTS_REMEMBERED)
        def encode(text: str) -> Floats:
            ids = np.array([tokenizer.encode(text).ids], np.int64)
            feed = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
            tokens = session.run(None, {name: feed[name] for name in inputs})[0][0]
            vector = np.atleast_2d(tokens)[:n_pooled].mean(axis=0, dtype=np.float32)
            return vector / (np.linalg.norm(vector) or 1)

        return encode

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out the running session, and with it the texts that it remembers."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"A sentence encoder needs {name}. Install it with: pip install 'impanel[text]'"
        ) from None


def _graph_in(folder: Path) -> Path | None:
    paths = (place / file for file in _GRAPHS for place in (folder / "onnx", folder))
    return next(filter(Path.is_file, paths), None)


def _downloaded(source: str) -> Path:
    """The encoder's folder in the hub's cache. Of its graphs, only the preferred one is fetched."""
    hub, (name, _, revision) = _library("huggingface_hub"), source.partition("@")
    for graph in _GRAPHS:
        files = [_TOKENIZER, _POOLING, graph, f"onnx/{graph}"]
        try:
            folder = hub.snapshot_download(name, revision=revision or None, allow_patterns=files)
        except Exception as error:  # of the hub, of its HTTP library or of the disk
            raise InputError(
                f"The encoder {name!r} is no folder, and could not be downloaded from the Hugging "
                f"Face hub ({type(error).__name__}). Check the name and the network, or copy the "
                "encoder's files to a folder and pass --encoder FOLDER (in Python, embed=)."
            ) from error
        if _graph_in(Path(folder)):
            break
    return Path(folder)
