"""The model zoo's `.pkl` files, read without letting them run code."""

import pickle
from pathlib import Path
from typing import Any

import numpy as np

from surgboard import InputError

_ALLOWED = {
    ("collections", "OrderedDict"),
    ("_codecs", "encode"),
    ("numpy", "ndarray"),
    ("numpy", "dtype"),
    ("numpy._core.multiarray", "_reconstruct"),
    ("numpy._core.numeric", "_frombuffer"),
}


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        module = module.replace("numpy.core", "numpy._core")
        if (module, name) not in _ALLOWED:
            raise pickle.UnpicklingError(f"it would call {module}.{name}")
        return super().find_class(module, name)


def read_zoo_file(path: Path) -> dict[str, np.ndarray]:
    try:
        with path.open("rb") as file:
            return _ArraysOnly(file, encoding="latin1").load()["model"]
    except (OSError, EOFError, KeyError, pickle.UnpicklingError) as error:
        raise InputError(f"{path} is refused as weights: {error}.") from None
