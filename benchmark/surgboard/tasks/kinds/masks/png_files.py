"""Label maps as PNG files, each named as its frame."""

import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from surgboard.arrays import Array, Pixels
from surgboard.errors import InputError
from surgboard.files.account import option
from surgboard.files.image_names import Place
from surgboard.tasks.archive import Keyed
from surgboard.tasks.formats.class_order import ClassOrder
from surgboard.tasks.formats.format import Destination, Format, NamedFile
from surgboard.tasks.formats.parsed import FrameRows, Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.kinds.masks.predicted_maps import EncodedMap, png_of
from surgboard.tasks.label_maps import IGNORED, LabelMaps, as_png, read_png, translated
from surgboard.tasks.task import Task

_ENDING = re.compile(r"[-_ .]pred(icted|iction)?([-_ ](mask|seg))?$", re.IGNORECASE)


@dataclass(frozen=True)
class _PredictedFile(EncodedMap):
    path: Path
    task: Task
    labels: dict[int, int] | None
    """The label for each value, where the user has listed them."""

    def read(self) -> Pixels:
        return self._as_labels(read_png(str(self.path), self.path))

    def png(self) -> bytes:
        """The file itself, unless its values need translating."""
        data = self.path.read_bytes()
        values = read_png(io.BytesIO(data), self.path)
        labels = self._as_labels(values)
        return data if np.array_equal(labels, values) else as_png(labels)

    def _as_labels(self, values: Array) -> Pixels:
        pixels = translated(values, self.labels, self.path)
        if pixels.max() == IGNORED:
            raise InputError(f"{self.path} holds the value 255. {self._meanings_of_255()}")
        return pixels

    def _meanings_of_255(self) -> str:
        task = self.task
        if len(task.classes) == 1:
            return f"If 255 is the class, add {option('--classes', f'255={task.classes[0]}')}."
        positions = [*range(len(task.classes)), None]
        from_one, from_zero = (
            ClassOrder(task, [*range(first, first + len(task.classes)), IGNORED], positions)
            for first in (1, 0)
        )
        return (
            f"If both it and 0 stand for no class, add {from_one.as_option(with_numbers=True)}. "
            f"If it is background and 0 is the first class, add "
            f"{from_zero.as_option(with_numbers=True)}. Otherwise list each class's value likewise."
        )

    def __str__(self) -> str:
        return str(self.path)


def _place(path: Path, reading: Reading) -> Place | None:
    return reading.place(f"{path.parent.name}/{_ENDING.sub('', path.stem)}{path.suffix}")


def _claims(path: Path, reading: Reading) -> bool:
    return path.suffix.lower() == ".png" and path.is_file() and _place(path, reading) is not None


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    possible = reading.tasks_read_by(PNG_FILES)
    found: dict[tuple[Task, str], dict[Place, Path]] = {}
    task_of_folder: dict[Path, Task] = {}
    for path in paths:
        if path.parent not in task_of_folder:
            named = [name for name in possible if reading.lies_in_folder_of(path, name)]
            if len(named) == 1:
                task_of_folder[path.parent] = reading.dataset.task(named[0])
            else:
                task_of_folder[path.parent] = reading.task(path.parent, possible)
        place = _place(path, reading)
        assert place is not None
        files = found.setdefault((task_of_folder[path.parent], place[0]), {})
        if files.setdefault(place, path) != path:
            raise InputError(
                f"{files[place]} and {path} are both frame {place[1]} of {place[0]}. Give one, or "
                "leave the other out with --ignore, which takes a folder or a pattern of names."
            )
    reading.account.say("Label maps: a PNG file for each frame, where 0 is background.")
    reading.named_like_labels |= {
        task.name
        for (task, _), files in found.items()
        if not reading.titles.mentions_prediction("/".join(next(iter(files.values())).parts[-3:]))
    }
    return [_parsed(task, files, reading) for (task, _), files in found.items()]


def _parsed(task: Task, files: dict[Place, Path], reading: Reading) -> Parsed:
    order = reading.order(task, first=1)
    labels = None
    if order.is_stated:
        listed = zip(order.numbers, order.positions, strict=True)
        labels = {0: 0, IGNORED: 0}
        labels |= {value: 0 if position is None else position + 1 for value, position in listed}
    maps = LabelMaps([_PredictedFile(path, task, labels) for path in files.values()])
    rows = FrameRows(np.array([number for _, number in files], dtype=np.int64), maps)
    folder = next(iter(files.values())).parent
    return reading.parsed(folder, task, [surgery for surgery, _ in files], rows, order)


def _write(predictions: Keyed, to: Destination) -> Iterator[NamedFile]:
    for name, (keyframes, maps) in predictions.items():
        for number, source in zip(keyframes.tolist(), maps.sources, strict=True):
            yield _file_name(to, name, number), png_of(source)


def _template(to: Destination) -> Iterator[NamedFile]:
    """An empty map for each keyframe, of the right size."""
    for name, keyframes in to.keyframes.items():
        width, height = to.sizes[name] or (1, 1)
        empty = as_png(np.zeros((height, width), dtype=np.uint8))
        for number in keyframes.tolist():
            yield _file_name(to, name, number), empty


def _file_name(to: Destination, surgery: str, number: int) -> str:
    if "/" in surgery or surgery.startswith("."):
        raise InputError(f"{surgery!r} cannot name a folder. Use --format coco.")
    return f"{to.stem}/{surgery}/{number:05d}.png"


PNG_FILES = Format(
    suffixes=[".png"], claims=_claims, read=_read, together=True, write=_write, template=_template
)
