"""A format of prediction files: how it is recognised, read and written."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from surgboard.arrays import IntArray
from surgboard.files.coco import ImageIds
from surgboard.files.digests import slug
from surgboard.tasks.archive import Keyed
from surgboard.tasks.formats.parsed import Parsed
from surgboard.tasks.kind import Size
from surgboard.tasks.task import Task

if TYPE_CHECKING:
    from surgboard.tasks.formats.reading import Reading
    from surgboard.tasks.formats.table_layout import TableLayout

NamedFile = tuple[str, bytes]
"""A path inside the folder that is written, and its content."""


@dataclass(frozen=True)
class Destination:
    """What a writer knows of the predictions that it writes."""

    task: Task
    keyframes: Mapping[str, IntArray]
    sizes: Mapping[str, Size]
    """`keyframes` and `sizes` go by the surgery's name."""
    image_ids: ImageIds = field(default_factory=dict)

    @property
    def stem(self) -> str:
        """The name of the task's file or folder."""
        return slug(self.task.name)


@dataclass(frozen=True, kw_only=True, eq=False)
class Format:
    suffixes: Sequence[str]
    """The endings of its files, which error messages list."""
    claims: "Callable[[Path, Reading], bool]"
    """Whether a path is in this format. Several formats may each read their part of one file."""
    read: "Callable[[Sequence[Path], Reading], list[Parsed]]"
    """Raises Unrecognised for a file that holds no predictions after all."""
    together: bool = False
    """Whether `read` takes all its files at once, as it must if each file holds one frame."""
    write: Callable[[Keyed, Destination], Iterable[NamedFile]] | None = None
    template: Callable[[Destination], Iterable[NamedFile]] | None = None
    layout: "TableLayout | None" = None
    """For tables: the columns that hold this kind's predictions."""
