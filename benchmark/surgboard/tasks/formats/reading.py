"""What every format's reader works with: the dataset, what the user said, and the account."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, first_few
from surgboard.files.account import Account, option
from surgboard.files.digests import slug
from surgboard.files.image_names import ImageNames, Place, prefix_of, split_name
from surgboard.files.names import folded, frame_number
from surgboard.files.surgery_names import SurgeryNames
from surgboard.files.text import JSON_LIMIT, read_text
from surgboard.tasks.formats.class_order import ClassOrder, StatedClasses
from surgboard.tasks.formats.format import Format
from surgboard.tasks.formats.labelled import LabelledData
from surgboard.tasks.formats.parsed import Hints, Parsed, Rows
from surgboard.tasks.formats.titles import Titles
from surgboard.tasks.task import Task


class Reading:
    def __init__(self, dataset: LabelledData, hints: Hints, account: Account) -> None:
        self.dataset, self.hints, self.account = dataset, hints, account
        self.naming = hints.naming()
        self.names = SurgeryNames(dataset.by_name)
        self.titles = Titles(dataset.task_names)
        self.formats_of = {task.name: task.rules.formats(task) for task in dataset.tasks}
        """By task, then by the name of the format."""
        by_reader = {
            format.read: format for named in self.formats_of.values() for format in named.values()
        }
        self.formats = list(by_reader.values())
        """Each format once, even if several kinds share it."""
        self._last_text = Path(), ""
        self.stated_roles: set[str] = set()
        """The roles from `--column` that some file had a column for."""
        self.rivals: list[str] = []
        """The columns, sheets and files that were left out, and could be a prediction."""
        self.named_like_labels: set[str] = set()
        """The tasks that were read from columns or files whose names would also suit labels."""
        self.first_numbers: dict[str, int] = {}
        """By task, a guess at the number from which the files count its classes."""
        self.classes = None if hints.classes is None else StatedClasses.parse(hints.classes)
        tasks = [dataset.task(hints.task)] if hints.task else dataset.tasks
        if (stated := self.classes) and all(map(stated.misfit, tasks)):
            closest = min(tasks, key=lambda task: stated.positions(task).count(None))
            raise InputError(f"--classes: {stated.misfit(closest)}")

    def tasks_read_by(self, format: Format) -> list[str]:
        return [
            task
            for task, formats in self.formats_of.items()
            if any(other.read is format.read for other in formats.values())
        ]

    def text(self, path: Path) -> str:
        """The text of a JSON file. It is read once, though several formats look at it."""
        if self._last_text[0] != path:
            self._last_text = path, read_text(path, JSON_LIMIT)
        return self._last_text[1]

    def order(self, task: Task, *, first: int | None = None) -> ClassOrder:
        """The class order for a file that uses the dataset's ids, or that counts from `first`.

        An order that the user gave with `--classes` comes before both.
        """
        positions: Sequence[int | None] = range(len(task.classes))
        numbers: Sequence[int] = task.ids if first is None else range(first, first + len(positions))
        stated = self.classes if self.classes and not self.classes.misfit(task) else None
        if stated:
            positions = stated.positions(task)
            numbers = stated.numbers or range(min(numbers), min(numbers) + len(positions))
        if task.name in self.first_numbers and not (stated and stated.numbers):
            numbers = [number - min(numbers) + self.first_numbers[task.name] for number in numbers]
        if not task.classes:
            return ClassOrder(task, (), ())
        numbers, positions = zip(*sorted(zip(numbers, positions, strict=True)), strict=True)
        return ClassOrder(task, numbers, positions, is_stated=bool(stated))

    def task(self, path: Path, possible: Sequence[str]) -> Task:
        """The task of a file whose content allows several: as given, or as its name says."""
        if self.hints.task and self.hints.task in possible:
            return self.dataset.task(self.hints.task)
        if not possible:
            raise InputError(f"{path}: {self.dataset.name} has no task that takes such a file.")
        named = possible if len(possible) == 1 else self._named_in(path.stem, possible)
        if len(named) != 1:
            flags = " or ".join(option("--task", task) for task in possible)
            raise InputError(f"{path} does not say its task. Add {flags}.")
        return self.dataset.task(named[0])

    def _named_in(self, name: str, possible: Sequence[str]) -> list[str]:
        named = [task for task in possible if slug(task) == name]
        named = named or [task for task in possible if folded(task) in folded(name)]
        return named or [
            task for task in possible if task == "instrument" and "tool" in name.lower()
        ]

    def is_named_for(self, path: Path, possible: Sequence[str]) -> bool:
        """Whether the user, or else the file's name, asks for one of these tasks."""
        if self.hints.task:
            return self.hints.task in possible
        named = self._named_in(path.stem, self.dataset.task_names)
        return len(named) == 1 and named[0] in possible

    def lies_in_folder_of(self, path: Path, task: str) -> bool:
        """Whether one of the folders just above a file is named after a task."""
        folders = path.absolute().parts[-4:-1]
        return any(name == slug(task) or folded(name) == folded(task) for name in folders)

    def task_with(self, path: Path, possible: Sequence[str], scores: int) -> Task:
        """As `task`, for a file with this many scores in a row."""
        tasks = [task for task in self.dataset.tasks if task.name in possible and task.classes]
        fitting = [task.name for task in tasks if len(self.order(task).numbers) == scores]
        return self.task(path, fitting or possible)

    def surgery_of(self, path: Path) -> str | None:
        """The surgery that a file, or else its folder, is named after."""
        return self.names.find_within(path.stem) or self.names.same_name(path.parent.name)

    def place(self, image_name: str) -> Place | None:
        """The surgery and frame of an image, where its name has one of the dataset's surgeries."""
        folder, name = split_name(image_name)
        prefix, number = prefix_of(name), frame_number(name)
        surgery = self.names.same_name(folder) or (prefix and self.names.find_within(prefix))
        surgery = surgery or self.names.find(folder)
        return (surgery, number) if surgery and number is not None else None

    def locate(self, path: Path, image_name: str) -> Place:
        """As `place`, but it also returns an unknown surgery, which `tested` refuses later."""
        return self.place(image_name) or ImageNames().locate(path, image_name)

    def tested(self, place: object, names: Iterable[str]) -> dict[str, str]:
        """The test surgery that each name stands for. Any other name is refused."""
        tested = {name for fold in self.dataset.folds for name in fold.test}
        found = {name: self.names.find(name) for name in dict.fromkeys(names)}
        if unknown := [name for name, surgery in found.items() if surgery not in tested]:
            raise InputError(
                f"{place}: {self.dataset.name} tests no surgery named "
                f"{first_few(map(repr, unknown))}. It expects {self.expected_surgeries()}."
            )
        return {name: str(surgery) for name, surgery in found.items()}

    def rows_by_surgery(self, place: object, names: Sequence[str]) -> dict[str, IntArray]:
        found = self.tested(place, names)
        surgeries = list(dict.fromkeys(found.values()))
        code = {name: surgeries.index(surgery) for name, surgery in found.items()}
        codes = np.fromiter(map(code.__getitem__, names), dtype=np.int64, count=len(names))
        return {surgery: np.flatnonzero(codes == at) for at, surgery in enumerate(surgeries)}

    def parsed(
        self,
        place: object,
        task: Task,
        names: Sequence[str],
        rows: Rows,
        order: ClassOrder | None,
    ) -> Parsed:
        """Splits the rows by surgery. `names` has the surgery's name for each row."""
        groups = self.rows_by_surgery(place, names)
        surgeries = {name: rows[positions] for name, positions in groups.items()}
        return Parsed(str(place), task, surgeries, order)

    def expected_surgeries(self, only: str | None = None) -> str:
        folds = [fold for fold in self.dataset.folds if only in (None, fold.name)]
        return "; ".join(f"{first_few(fold.test, 8)} in {fold.name}" for fold in folds)
