"""What each format's reader hands over: rows by surgery, still in the file's own numbering."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from surgboard.arrays import Array, IntArray
from surgboard.errors import InputError
from surgboard.files.columns import Naming
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class Hints:
    """What the user said about the files, where their content does not say it."""

    fold: str | None = None
    task: str | None = None
    numbering: str | None = None
    images: Sequence[Path] = ()
    columns: Mapping[str, str] | Sequence[str] = ()
    """By role, or each as "role=name"."""
    ignore: Sequence[str] = ()
    classes: Sequence[str] | Mapping[int, str] | None = None

    def naming(self) -> Naming:
        ignore = [self.ignore] if isinstance(self.ignore, str) else list(self.ignore)
        given = [self.columns] if isinstance(self.columns, str) else self.columns
        if isinstance(given, Mapping):
            given = [f"{role}={title}" for role, title in given.items()]
        columns: dict[str, str] = {}
        for text in given:
            role, _, title = (part.strip() for part in text.partition("="))
            role = "prediction" if role == "label" else role
            if not title or columns.setdefault(role, title) != title:
                raise InputError(f"--column {text}: give each role once, as in frame=idx.")
        return Naming(columns, ignore)


class Rows(Protocol):
    """What a file gives for one surgery, such as `FrameRows` or `Boxes`."""

    @property
    def frame(self) -> IntArray | None: ...
    def __len__(self) -> int: ...
    def __getitem__(self, rows: Array) -> Self: ...


@dataclass(frozen=True)
class FrameRows:
    frame: IntArray | None
    """None where the file gives its rows no numbers."""
    values: Any  # scores [n, classes], labels [n], or anything else that has a row for each

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Array) -> "FrameRows":
        return FrameRows(None if self.frame is None else self.frame[rows], self.values[rows])


@dataclass(frozen=True)
class Parsed:
    place: str
    """The file, and perhaps its sheet."""
    task: Task
    surgeries: Mapping[str, Rows]
    order: ClassOrder | None = None
    """Which class each of its numbers was read as. None if the file names its classes."""
    if_absent: Callable[[str], Rows] | None = None
    """The rows of a surgery that the files do not mention, where that means "nothing found"."""
