"""One task's predictions in a run folder: an `.npz` file of plain arrays, with no pickle."""

import contextlib
import threading
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from surgboard.arrays import Array, IntArray
from surgboard.errors import InputError
from surgboard.files.text import JSON_LIMIT
from surgboard.tasks.kind import Prediction
from surgboard.tasks.task import Task

_UNPACKED_LIMIT = 16 * JSON_LIMIT
_DAMAGE = (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile, zlib.error)

Keyed = Mapping[str, tuple[IntArray, Prediction]]
"""Each surgery's keyframes and prediction."""


def write_predictions(
    path: Path, task: Task, predictions: Iterable[tuple[str, IntArray, Prediction]]
) -> None:
    """Writes each surgery's name, keyframes and prediction, one surgery at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:

        def write(name: str, values: Array) -> None:
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)

        names = []
        for index, (name, keyframes, prediction) in enumerate(predictions):
            names.append(name)
            write(f"{index}.keyframes", keyframes)
            for part, values in task.rules.to_arrays(prediction):
                write(f"{index}.{part}", values)
        write("surgeries", np.array(names, dtype=str))


def read_predictions(
    path: Path, task: Task, only: Sequence[str] | None = None, *, features: bool = False
) -> Keyed:
    """Reads every surgery, or `only` these. `features` also reads the large features of boxes."""
    archive = _Archive(path)
    found = {}
    for index, name in enumerate(archive.surgeries()):
        if only is None or name in only:
            arrays = _SurgeryArrays(archive, str(index), skipped=[] if features else ["features"])
            with _damage_named(path):
                found[name] = arrays["keyframes"], task.rules.from_arrays(arrays)
    return found


def stored_surgeries(path: Path) -> list[str]:
    return _Archive(path).surgeries()


class _Archive:
    """An open `.npz` file. It stays open for as long as a prediction may still read from it."""

    def __init__(self, path: Path) -> None:
        self.path, self._lock = path, threading.Lock()
        with _damage_named(path):
            self._zip = zipfile.ZipFile(path)
            if sum(member.file_size for member in self._zip.infolist()) > _UNPACKED_LIMIT:
                raise ValueError(f"it unpacks to more than {_UNPACKED_LIMIT >> 30} GiB")
        self.parts: dict[str, list[str]] = {}
        """The names of each surgery's arrays, by the surgery's index."""
        for name in self._zip.namelist():
            index, _, part = name.removesuffix(".npy").partition(".")
            self.parts.setdefault(index, []).append(part)

    def surgeries(self) -> list[str]:
        return np.atleast_1d(self.read("surgeries")).tolist()

    def read(self, name: str) -> Array:
        with _damage_named(self.path), self._lock, self._zip.open(f"{name}.npy") as member:
            return np.lib.format.read_array(member, allow_pickle=False)


class _SurgeryArrays(Mapping[str, Array]):
    def __init__(self, archive: _Archive, index: str, skipped: Sequence[str]) -> None:
        self._archive, self._index = archive, index
        parts = archive.parts.get(index, [])
        self._parts = dict.fromkeys(part for part in parts if part not in skipped)

    def __getitem__(self, part: str) -> Array:
        return self._archive.read(f"{self._index}.{part}")

    def __contains__(self, part: object) -> bool:
        return part in self._parts

    def __iter__(self) -> Iterator[str]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)


@contextlib.contextmanager
def _damage_named(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{path} is damaged: {error}.") from None
