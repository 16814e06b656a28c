"""A pretrained sentence encoder, which turns a text into a vector of its meaning."""

import json
import os
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import field, replace
from functools import cached_property, lru_cache, partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from .._runtime.onnx_runtime import onnx_runtime
from .._runtime.storable import require, storable_dataclass
from .._runtime.types import Floats
from ..errors import InputError, listed

# A folder, "owner/name" or "owner/name@revision" on the hub, or True for the default encoder.
Source = bool | str | os.PathLike[str]

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9"
MOST_TOKENS = 256
_MOST_CHARACTERS = 16 * MOST_TOKENS  # the rest of a text is not worth cutting into tokens
# The 8-bit weights come first: they are a quarter of the size, faster, and about as accurate.
_GRAPHS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER, _POOLING = "tokenizer.json", "1_Pooling/config.json"
# How a graph names a file of weights: the key, and then the name's length. `onnx` is not needed.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x01-\x7f])")
_TEXTS_REMEMBERED = 1024  # reasons ask for the same reference texts with every row


@storable_dataclass("sentence_encoder")
class SentenceEncoder:
    """The bytes of an ONNX graph and of its `tokenizer.json`, so that a model needs no download."""

    name: str
    graph: np.ndarray
    tokenizer: np.ndarray
    pools_first_token: bool  # or else a text's vector is the mean of its tokens' vectors
    width: int
    composes: bool = False  # whether texts are put in NFC, which multilingual tokenizers expect
    weights: dict[str, np.ndarray] = field(default_factory=dict)  # the graph's own files, by name

    def __post_init__(self) -> None:
        files = (self.graph, self.tokenizer, *self.weights.values())
        require(all(file.dtype == np.uint8 for file in files), "an encoder is not bytes")

    @classmethod
    def load(cls, source: Source) -> "SentenceEncoder":
        name, folder = find_encoder(source)
        path, is_first = _graphs_in(folder)[0], _pools_first_token(name, folder / _POOLING)
        graph, tokenizer = (np.fromfile(file, np.uint8) for file in (path, folder / _TOKENIZER))
        weights = {one: np.fromfile(path.parent / one, np.uint8) for one in _weight_files(path)}
        encoder = cls(name, graph, tokenizer, is_first, width=0, composes=True, weights=weights)
        return replace(encoder, width=len(encoder.vector("a text")))

    def vector(self, text: str) -> Floats:
        """The text's vector, of length 1. An empty text has zeros."""
        if not text.strip():
            return np.zeros(self.width, np.float32)
        text = unicodedata.normalize("NFC", text) if self.composes else text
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
        if files := list(self.weights.values()):
            if not (
                add := getattr(options, "add_external_initializers_from_files_in_memory", None)
            ):
                raise InputError(
                    f"The encoder {self.name!r} keeps its weights beside its graph, which needs a "
                    "newer ONNX Runtime: pip install --upgrade onnxruntime."
                )
            add([*self.weights], files, [*map(len, files)])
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


def _pools_first_token(name: str, file: Path) -> bool:
    """sentence-transformers writes `"pooling_mode": "cls"`, or else a flag for each mode."""
    try:
        config = dict(json.loads(file.read_bytes())) if file.is_file() else {}
    except (ValueError, TypeError):
        raise InputError(f"{_POOLING} of the encoder {name!r} is damaged. Copy it again.") from None
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    given = np.ravel(config.get("pooling_mode") or flags or "mean").tolist()
    modes = [re.sub("^pooling_mode_|_tokens?$", "", str(mode)) for mode in given]
    if modes not in (["cls"], ["mean"], ["mean_sqrt_len"]):  # the last two differ only in length
        raise InputError(
            f"The encoder {name!r} pools its tokens by {listed(modes)}. Choose one whose "
            f"{_POOLING} asks for 'mean' or 'cls'."
        )
    return modes == ["cls"]


def _weight_files(graph: Path) -> set[str]:
    """The files beside a large graph that hold its weights."""
    data = graph.read_bytes()
    names = {data[at.end() : at.end() + at[1][0]].decode() for at in _LOCATION.finditer(data)}
    if outside := [name for name in names if Path(name).anchor or ".." in Path(name).parts]:
        raise InputError(f"The encoder's weights {listed(outside)} must be in its own folder.")
    return names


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
            f"The encoder {name!r} needs the files {_TOKENIZER} and onnx/model.onnx, and "
            "model.onnx_data if its weights are there. Choose one with ONNX weights, "
            "such as Xenova/all-MiniLM-L6-v2."
        )
    return name, folder


def _graphs_in(folder: Path) -> list[Path]:
    return [folder / graph for graph in _GRAPHS if (folder / graph).is_file()]


def _is_whole(folder: Path) -> bool:
    weights = [one.parent / name for one in _graphs_in(folder)[:1] for name in _weight_files(one)]
    return bool(_graphs_in(folder)) and all(map(Path.is_file, [folder / _TOKENIZER, *weights]))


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
        folder = Path(snapshot(allow_patterns=[_TOKENIZER, _POOLING, *graphs[:1]]))
        for graph in graphs[:1]:
            for weights in _weight_files(folder / graph):
                snapshot(allow_patterns=(Path(graph).parent / weights).as_posix())
        return folder
    except Exception as error:  # of the hub, of its HTTP library or of the disk
        raise InputError(
            f"The encoder {name!r} is no folder, and could not be downloaded from the Hugging "
            f"Face hub ({type(error).__name__}). Check the name and the network, or copy the "
            "encoder's files to a folder and pass --encoder FOLDER (in Python, embed=)."
        ) from error
