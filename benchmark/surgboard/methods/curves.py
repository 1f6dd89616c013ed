"""The figures that a training logs, in files of its workdir."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

LOSS = "loss"
LOSS_FILE, VALUES_FILE = "loss.csv", "logged-values.jsonl"
"""On each line, a step and its loss; or a step and any other figures, by name."""
_LONGEST_LINE = 100_000
_LARGEST = 1e100
"""Beyond this, as for NaN and infinity, no axis can be drawn."""
Curve = list[tuple[int, float]]
_Point = tuple[int, dict[str, float]]


def append_point(workdir: Path, step: int, values: Mapping[str, float]) -> None:
    others = {
        name: value for name, value in values.items() if name != LOSS and math.isfinite(value)
    }
    if LOSS in values:
        with (workdir / LOSS_FILE).open("a") as file:
            file.write(f"{step},{values[LOSS]:.6g}\n")
    if others:
        with (workdir / VALUES_FILE).open("ab") as file:
            # The line break comes first, in case a kill cut the line before it short.
            file.write(b"\n" + msgspec.json.encode((step, others)))


def read_curves(workdir: Path) -> dict[str, Curve]:
    """By name. Steps that were repeated after an interruption count once."""
    curves: dict[str, dict[int, float]] = {}
    for step, values in [*_losses(workdir / LOSS_FILE), *_values(workdir / VALUES_FILE)]:
        for name, value in values.items():
            if abs(value) < _LARGEST:
                curves.setdefault(name, {})[step] = value
    return {name: sorted(points.items()) for name, points in curves.items()}


def _losses(path: Path) -> Iterator[_Point]:
    for number, line in enumerate(_lines(path)):
        try:
            step, loss = line.split(b",")
            yield int(step), {LOSS: float(loss)}
        except ValueError:  # cut short by a kill
            if number == 0:
                return  # the method wrote a file of that name for itself


def _values(path: Path) -> Iterator[_Point]:
    for line in _lines(path):
        try:
            yield msgspec.json.decode(line, type=_Point)
        except msgspec.DecodeError:  # cut short by a kill
            continue


def _lines(path: Path) -> Iterator[bytes]:
    if path.is_file():
        with path.open("rb") as file:
            yield from iter(lambda: file.readline(_LONGEST_LINE), b"")
