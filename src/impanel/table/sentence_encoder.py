"""A pretrained sentence encoder, which turns a text into a vector of its meaning."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .._runtime.onnx_runtime import onnx_runtime
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats
from ..errors import InputError

# A folder, "owner/name" or "owner/name@revision" on the hub, or True for the default encoder.
Source = bool | str | os.PathLike[str]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
MOST_TOKENS = 256
_MOST_CHARACTERS = 16 * MOST_TOKENS  # the rest of a text is not worth cutting into tokens
# The 8-bit weights come first: they are a quarter of the size, faster, and about as accurate.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
_TEXTS_REMEMBERED = 1024  # reasons ask for the same reference texts with every row


@storable_dataclass("sentence_encoder")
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
    def load(cls, source: Source) -> "SentenceEncoder":
        name, folder = find_encoder(source)
        pooling = (folder / _POOLING).read_bytes() if (folder / _POOLING).is_file() else "{}"
        is_first = bool(json.loads(pooling).get("pooling_mode_cls_token"))
        graph = np.fromfile(_graphs_in(folder)[0], np.uint8)
        tokenizer = np.fromfile(folder / _TOKENIZER, np.uint8)
        encoder = cls(name, graph, tokenizer, is_first, width=0)
        return replace(encoder, width=len(encoder.vector("a text")))

    def vector(self, text: str) -> Floats:
        """The text's vector, of length 1. An empty text has zeros."""
        if not text.strip():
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


def _library(name: str) -> Any:
    try:
        return onnx_runtime() if name == "onnxruntime" else import_module(name)
    except ModuleNotFoundError:
        raise InputError(
            f"A sentence encoder needs {name}. Install it with: pip install 'impanel[text]'"
        ) from None


def find_encoder(source: Source) -> tuple[str, Path]:
    """Return the encoder's name and its folder. One from the hub is downloaded the first time."""
    source = DEFAULT_ENCODER if source is True else source
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"embed must be True, an encoder's name or a folder, not {source!r}.")
    for library in ("onnxruntime", "tokenizers"):  # before anything is downloaded
        _library(library)
    if (folder := Path(source).expanduser()).is_dir():
        name = folder.resolve().name
    else:
        name, _, revision = str(source).partition("@")
        folder = _downloaded(name, revision or None)
    if not _is_whole(folder):
        raise InputError(
            f"The encoder {name!r} needs the files {_TOKENIZER} and onnx/model.onnx. Choose one "
            "with ONNX weights, such as Xenova/all-MiniLM-L6-v2."
        )
    return name, folder


def _graphs_in(folder: Path) -> list[Path]:
    return [folder / graph for graph in _GRAPHS if (folder / graph).is_file()]


def _is_whole(folder: Path) -> bool:
    return bool(_graphs_in(folder)) and (folder / _TOKENIZER).is_file()


def _downloaded(name: str, revision: str | None) -> Path:
    """The encoder's folder in the hub's cache. Of its graphs, only the preferred one is fetched."""
    hub = _library("huggingface_hub")
    snapshot = partial(hub.snapshot_download, name, revision=revision)
    with suppress(OSError, ValueError):  # an encoder that is here already needs no network
        if _is_whole(folder := Path(snapshot(allow_patterns=_TOKENIZER, local_files_only=True))):
            return folder
    try:
        # With no network this fails at once, where a download would try again and again.
        files = {one.rfilename for one in hub.model_info(name, revision=revision).siblings}
        graphs = [graph for graph in _GRAPHS if graph in files]
        return Path(snapshot(allow_patterns=[_TOKENIZER, _POOLING, *graphs[:1]]))
    except Exception as error:  # of the hub, of its HTTP library or of the disk
        raise InputError(
            f"The encoder {name!r} is no folder, and could not be downloaded from the Hugging "
            f"Face hub ({type(error).__name__}). Check the name and the network, or copy the "
            "encoder's files to a folder and pass --encoder FOLDER (in Python, embed=)."
        ) from error
