"""Reading what torch or safetensors saved, without running any code that the file holds."""

import argparse
import pickle
from pathlib import Path, PosixPath
from typing import Any

import numpy as np

from surgboard.errors import InputError

_NUMPY_SCALAR: Any = np.float64(0).__reduce__()[0]
_PLAIN_TYPES: list[Any] = [
    *(argparse.Namespace, PosixPath, np.dtype, np.dtypes.Float32DType, np.dtypes.Float64DType),
    *(np.dtypes.Int64DType, _NUMPY_SCALAR, (_NUMPY_SCALAR, "numpy.core.multiarray.scalar")),
]
"""Training scripts save their arguments and best score beside the weights. These run no code."""


def read_tensors(path: Path) -> Any:
    """Loads a file that `torch.save` or safetensors wrote, with its tensors on the CPU.

    Use it in place of `torch.load` for other people's weights. It raises `InputError` if the file
    is damaged, or if loading it could run code. It imports torch.
    """
    import torch
    from safetensors.torch import load_file

    try:
        if path.suffix.lower() == ".safetensors":
            return load_file(path)
        with torch.serialization.safe_globals(_PLAIN_TYPES):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises all kinds for a damaged file
        raise InputError(f"{path} {_fault(error)}") from None


def _fault(error: Exception) -> str:
    if "GLOBAL" in str(error):
        return (
            "is refused: it holds more than tensors and plain values, and loading it could run "
            "code. Save its tensors alone."
        )
    # For these, torch's own message advises loading the file in a way that runs code.
    if isinstance(error, pickle.UnpicklingError | LookupError | EOFError):
        return (
            "cannot be read. It is cut short, or is another kind of file, such as a web page or "
            "a Git LFS pointer."
        )
    return f"cannot be read: {error}"
