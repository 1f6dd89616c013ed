"""Checkpoints from which an interrupted job goes on."""

import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch

from surgboard import read_tensors, replacing

_SHORTEST_WAIT, _LONGEST_WAIT = 2.0, 600.0


class Checkpoint:
    """Saves as often as it can while taking 1% of the time, and at least every ten minutes."""

    def __init__(self, path: Path, parts: Mapping[str, Any]) -> None:
        self.path, self.parts = path, parts
        self.due = time.monotonic() + _SHORTEST_WAIT

    def restore(self) -> int:
        """The number of steps that are already done."""
        for draft in self.path.parent.glob(f".*.draft{self.path.suffix}"):
            draft.unlink()  # the job was killed while it saved
        if not self.path.exists():
            return 0
        saved = read_tensors(self.path)
        for name, part in self.parts.items():
            if saved[name]:  # a scaler that was disabled has no state
                part.load_state_dict(saved[name])
        print(f"Going on from step {saved['step']}.")
        return saved["step"]

    def save_if_due(self, step: int) -> None:
        if (started := time.monotonic()) < self.due:
            return
        states = {name: part.state_dict() for name, part in self.parts.items()}
        with replacing(self.path) as draft:
            torch.save({"step": step, **states}, draft)
        took = time.monotonic() - started
        self.due = started + took + min(max(100 * took, _SHORTEST_WAIT), _LONGEST_WAIT)
