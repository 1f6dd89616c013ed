"""Names for the array types that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.floating[Any]]
BoolArray = NDArray[np.bool_]
Pixels = NDArray[np.uint8]
Array = NDArray[Any]


def positions_in(known: IntArray, wanted: IntArray) -> tuple[IntArray, BoolArray]:
    """Where each wanted value stands in the sorted `known`, and whether it is there at all."""
    if len(known) == 0:
        return np.zeros(len(wanted), dtype=np.int64), np.zeros(len(wanted), dtype=bool)
    positions = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return positions, known[positions] == wanted
