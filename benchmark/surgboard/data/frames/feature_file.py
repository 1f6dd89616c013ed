"""A surgery's features, as someone's encoder saved them: a row for each of some frames."""

import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct

from surgboard.arrays import Array, IntArray
from surgboard.data.frames.tensor_file import read_tensors
from surgboard.errors import InputError, first_few
from surgboard.files.names import folded

SUFFIXES = (".npy", ".npz", ".pt", ".pth", ".safetensors")
FEATURES, FRAMES = "features", "frames"
_NAMES_FOR_FRAMES = {
    *(FRAMES, "frame", "keyframes", "numbers", "framenumbers", "frameids", "frameid"),
    *("frameindices", "frameindex", "frameidx", "framenums"),
}
_MAY_PLACE_ROWS = re.compile("frame|image|file|path|name|time|sec|num|ind|idx|ids?$", re.IGNORECASE)


class FeatureFile(Struct, frozen=True):
    path: str
    frames: IntArray
    """The frame number of each row, in the file's order."""

    def read(self, numbers: IntArray) -> Array:
        """[frames, width]. A frame that has no row takes that of the last frame before it."""
        order = np.argsort(self.frames)
        before = np.searchsorted(self.frames[order], numbers, side="right") - 1
        return read_features(Path(self.path))[0][order[np.maximum(before, 0)]]


def read_features(path: Path) -> tuple[Array, IntArray | None]:
    """The rows [frames, width], and their frame numbers if the file has those."""
    arrays = _arrays(path)
    others = {name: own for name, own in arrays.items() if folded(name) not in _NAMES_FOR_FRAMES}
    tables = [name for name, array in others.items() if array.ndim > 1]
    chosen = [name for name in arrays if folded(name) == FEATURES] or tables
    if len(chosen) != 1:
        listed = first_few(f"{name} {array.shape}" for name, array in arrays.items()) or "no array"
        raise InputError(
            f'{path} holds {listed}. Save the rows as "{FEATURES}", and any frame numbers as '
            f'"{FRAMES}".'
        )
    rows = _rows(path, arrays[chosen[0]])
    numbers = [array for name, array in arrays.items() if folded(name) in _NAMES_FOR_FRAMES]
    if len(numbers) > 1:
        raise InputError(f'{path} has several lists of frames. Keep one, as "{FRAMES}".')
    if numbers:
        return rows, _frame_numbers(path, numbers[0], len(rows))
    for name, array in others.items():
        if array.shape == (len(rows),) and _MAY_PLACE_ROWS.search(name):
            raise InputError(
                f'{path} has "{name}", which may say that its rows are in another order. Save '
                f'their frame numbers as "{FRAMES}".'
            )
    return rows, None


def _rows(path: Path, array: Array) -> Array:
    # Pooling often leaves axes of length 1.
    is_table = array.ndim > 1 and sum(length > 1 for length in array.shape[1:]) <= 1
    if not is_table or array.dtype.kind not in "biuf" or not array.size:
        raise InputError(
            f"{path}: the features are {array.dtype} of shape {array.shape}, expected numbers of "
            "shape (keyframes, width)."
        )
    with np.errstate(over="ignore"):
        rows = array.reshape(len(array), -1).astype(np.float32, copy=False)
    if len(faulty := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise InputError(f"{path}: row {faulty[0]} holds NaN or infinity. Compute it again.")
    return rows


def _frame_numbers(path: Path, array: Array, rows: int) -> IntArray:
    if array.dtype.kind not in "iuf" or not np.isfinite(array).all() or (array % 1).any():
        raise InputError(f"{path}: its frames must be whole frame numbers.")
    numbers = array.reshape(-1).astype(np.int64)
    if len(numbers) != rows:
        raise InputError(f"{path} has {rows:,} rows of features, and {len(numbers):,} frames.")
    distinct, counts = np.unique(numbers, return_counts=True)
    if len(distinct) < rows:
        raise InputError(f"{path} has several rows for frame {distinct[counts > 1][0]}. Keep one.")
    return numbers


def _arrays(path: Path) -> dict[str, Array]:
    try:
        if path.suffix.lower() in (".npy", ".npz"):
            saved = np.load(path, allow_pickle=False)
        else:
            saved = read_tensors(path)
        named = saved if isinstance(saved, Mapping) else {FEATURES: saved}
        return {str(name): _as_array(value) for name, value in named.items()}
    except ImportError as error:
        raise InputError(f"{path} needs {error.name}. Install it, or save .npz files.") from None
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as features: {error}") from None


def _as_array(value: Any) -> Array:
    if isinstance(value, list | tuple):
        return np.array([_as_array(item) for item in value])
    if hasattr(value, "detach"):  # a tensor, perhaps in bfloat16, which NumPy lacks
        value = value.detach()
        return (value.float() if value.is_floating_point() else value).numpy()
    return np.asarray(value)
