"""A ZIP file of `model.json` and `arrays.bin`. docs/model-file.md describes the format."""

import json
import math
import os
import re
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._runtime import VERSION
from .._runtime.limits import MAX_MODEL_BYTES
from .._runtime.storable import require
from ..classifiers.base import TableClassifier
from ..errors import InputError
from ..io.outputs import replacing
from ..table.estimator import TableTransformer
from .packing import Packer, UnknownKindError, Unpacker, UnstorableError
from .upgrades import take_in

FORMAT_VERSION = 4
_MANIFEST, _ARRAYS = "model.json", "arrays.bin"
_PLAIN_DTYPE = re.compile(r"[<|]([biuf][1248]|[Mm]8\[\w+\])")
_USE_JOBLIB = "Use joblib.dump, which saves any estimator but ties it to these library versions."
_WHY_NOT_PLAIN = {
    "HistGradientBoostingClassifier": "scikit-learn keeps its trees private; "
    "LGBMClassifier is alike, and can be stored",
    "XGBClassifier": "only gbtree's splits on numbers of a dense table can be stored, "
    "with NaN as missing",
    "CatBoostClassifier": "only log-loss models with no category or text features can be stored",
}

PathLike = str | os.PathLike[str]
Model = TableClassifier | TableTransformer


def save(model: Model, path: PathLike, *, background: bool = True) -> None:
    """Write a fitted model as plain data, which later releases of every library can open.

    An existing file is replaced only once the new one is whole. Settings that only training
    needs, such as the pool, splitters and callables, are not stored. Without `background`, neither
    are the few made-up rows that `explain` compares with.
    """
    if not isinstance(model, Model):
        raise InputError(
            f"save takes impanel's classifiers and transformers, not {type(model).__name__}. "
            + _USE_JOBLIB
        )
    check_is_fitted(model)
    if isinstance(model, TableClassifier):
        model.reliance()  # found now, so that the file holds it
        model = model if background else model.without_background()
    packer = Packer()
    try:
        packed = packer.pack(model)
    except UnstorableError as error:
        raise InputError(f"Cannot store {error} as plain data. {_USE_JOBLIB}") from None
    if packer.refused:
        members = ", ".join(
            f"{name!r} ({kind}: {why})"
            if (why := _WHY_NOT_PLAIN.get(kind))
            else f"{name!r} ({kind})"
            for name, kind in list(packer.refused.items())[:20]
        )
        raise InputError(f"Cannot store these members as plain data: {members}. {_USE_JOBLIB}")
    arrays = [array.astype(array.dtype.newbyteorder("<"), copy=False) for array in packer.arrays]
    manifest = {
        "format": "impanel",
        "format_version": FORMAT_VERSION,
        "written_by": VERSION,
        "model": packed,
        "objects": packer.objects,
        "arrays": [{"dtype": array.dtype.str, "shape": array.shape} for array in arrays],
    }
    text = json.dumps(manifest, allow_nan=False).encode()
    _check_size(len(text) + sum(array.nbytes for array in arrays), path)
    with (
        replacing(path, "model") as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        with archive.open(_MANIFEST, "w") as entry:
            entry.write(text)
        with archive.open(_ARRAYS, "w", force_zip64=True) as entry:
            for array in arrays:
                entry.write(array.tobytes())


def load(path: PathLike) -> Any:
    """Open a model file. The model predicts and explains, and no code from the file is run."""
    if not Path(path).is_file():
        raise InputError(f"There is no model file {path}. `impanel fit -o` writes one.")
    with Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not an impanel model file. `impanel fit -o` writes one.")
        try:
            with zipfile.ZipFile(file) as archive:
                return _read(archive, path)
        except _RefusedError as refusal:
            raise InputError(str(refusal)) from None
        except UnknownKindError as kind:
            raise InputError(
                f"{path} holds a {kind}, which only a newer impanel knows. Upgrade impanel."
            ) from None
        except Exception as error:  # damage can surface in any layer, as any error
            raise InputError(
                f"{path} is truncated or damaged ({error}). Copy it again, or fit the model again."
            ) from error


class _RefusedError(InputError):
    """The file may be sound, but this release will not open it."""


def _check_size(n_bytes: int, path: PathLike) -> None:
    if n_bytes > MAX_MODEL_BYTES:
        raise _RefusedError(
            f"{path} unpacks to {n_bytes / 2**30:.1f} GiB; the limit is "
            f"{MAX_MODEL_BYTES / 2**30:.0f} GiB. Fit fewer or smaller members."
        )


def _read(archive: zipfile.ZipFile, path: PathLike) -> Model:
    _check_size(sum(entry.file_size for entry in archive.infolist()), path)
    if _MANIFEST not in archive.namelist():
        raise _RefusedError(f"{path} is not an impanel model file. `impanel fit -o` writes one.")
    manifest = json.loads(archive.read(_MANIFEST))
    if manifest["format_version"] > FORMAT_VERSION:
        raise _RefusedError(
            f"{path} has format version {manifest['format_version']}, which is newer than this "
            f"impanel reads ({FORMAT_VERSION}). Upgrade impanel."
        )
    arrays = []
    with archive.open(_ARRAYS) as entry:
        for layout in manifest["arrays"]:
            require(_PLAIN_DTYPE.fullmatch(layout["dtype"]) is not None, "array is not numbers")
            dtype, shape = np.dtype(layout["dtype"]), layout["shape"]
            raw = bytearray(entry.read(math.prod(shape) * dtype.itemsize))
            arrays.append(np.frombuffer(raw, dtype).reshape(shape))
        require(entry.read(1) == b"", "arrays are left over")  # the end also checks the CRC
    unpacker = Unpacker(manifest["objects"], arrays)
    model = unpacker.unpack(manifest["model"])
    require(isinstance(model, Model), "it holds no classifier")
    # Parts that do not fit together should fail here, and not in the middle of a user's work.
    if isinstance(model, TableTransformer):
        model.transform(model.schema_.example())
    else:
        take_in(model, unpacker.unpack(manifest.get("about")) or {})
        if (held_out := model.record_.held_out) is not None:
            held_out.check()
        proba = model.predict_proba(model.schema_.example())
        require(proba.shape == (1, len(model.classes_)), "its classes disagree")
    return model
