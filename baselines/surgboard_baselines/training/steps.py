"""Which samples each step takes, and with what randomness.

All of it follows from the seed and the step's number, so a job that goes on from a checkpoint takes
exactly the steps that it would have taken.
"""

import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from surgboard import InputError, Run

Rows = NDArray[np.int64]
_ORDER, _AUGMENTATION, _MODEL = 1, 2, 3


@dataclass(frozen=True)
class Piece:
    """One micro-batch, and its share of its step's loss."""

    step: int
    rows: Rows
    share: float
    ends_step: bool


class Steps:
    def __init__(self, weights: NDArray[np.float64], run: Run, name: str) -> None:
        params = run.params
        if min(len(weights), params["batch"], params["micro_batch"]) < 1:
            raise InputError("Training needs a sample, and a batch and micro_batch of at least 1.")
        self.weights, self.seed = weights, [run.seed, zlib.crc32(name.encode())]
        self.batch = min(params["batch"], len(weights))
        self.pieces_each = math.ceil(self.batch / params["micro_batch"])
        self.per_epoch = math.ceil(len(weights) / self.batch)
        self.count = math.ceil(params["epochs"] * self.per_epoch)
        if params["max_steps"]:
            self.count = min(self.count, params["max_steps"])

    def pieces(self, first: int) -> Iterator[Piece]:
        for step in range(first, self.count):
            epoch, in_epoch = divmod(step, self.per_epoch)
            if step == first or in_epoch == 0:
                shuffled = self._generator(_ORDER, epoch).permutation(len(self.weights))
                # The last batch is filled from the first: batch norm fails on a lone sample.
                batches = np.resize(shuffled, (self.per_epoch, self.batch))
            parts = np.array_split(batches[in_epoch], self.pieces_each)
            total = self.weights[batches[in_epoch]].sum()
            for part in parts:
                yield Piece(step, part, self.weights[part].sum() / total, part is parts[-1])

    def generators(self, piece: Piece) -> list[np.random.Generator]:
        return [self._generator(_AUGMENTATION, piece.step, row) for row in piece.rows]

    def torch_seed(self, piece: Piece) -> int:
        return int(self._generator(_MODEL, piece.step, piece.rows[0]).integers(2**62))

    def _generator(self, *key: int) -> np.random.Generator:
        return np.random.default_rng([*self.seed, *key])
