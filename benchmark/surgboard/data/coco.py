"""True boxes and masks from a COCO annotation file."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from surgboard.errors import InputError
from surgboard.files.coco import Annotation, CocoFile, ImageIds
from surgboard.files.image_names import ImageNames
from surgboard.files.text import read_json
from surgboard.tasks.label_maps import PaintedMap, StoredMap
from surgboard.tasks.labels import BoxLabels, MaskLabels
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class CocoLabels:
    path: Path
    file: CocoFile
    ids: ImageIds
    names: ImageNames

    @classmethod
    def read(cls, path: Path) -> "CocoLabels":
        return cls.from_file(path, read_json(path, CocoFile))

    @classmethod
    def from_file(cls, path: Path, file: CocoFile, names: ImageNames | None = None) -> "CocoLabels":
        names = names or ImageNames()
        return cls(path, file, file.image_places(path, names.locate), names)

    def tasks(self, *names: str) -> list[Task]:
        """Those of PSI-AVA's tasks whose classes it lists."""
        listed = {name: self.file.classes(name) for name in names}
        return [Task(name, list(own.values()), list(own)) for name, own in listed.items() if own]

    def place(self, annotation: Annotation) -> tuple[str, int]:
        return annotation.place(self.path, self.ids, self.names.locate)

    def sizes(self) -> dict[str, tuple[int, int]]:
        sizes: dict[str, tuple[int, int]] = {}
        for image in self.file.images:
            if not (image.width and image.height):
                raise InputError(f"{self.path}: {image.file_name} has no width and height.")
            surgery, size = self.ids[image.id][0], (image.width, image.height)
            if sizes.setdefault(surgery, size) != size:
                raise InputError(
                    f"{self.path}: {image.file_name} differs in size from other images of "
                    f"{surgery}. All images of a surgery must have the same size."
                )
        return sizes

    def boxes(
        self, tasks: Sequence[Task], *, empty_images: bool
    ) -> dict[str, dict[str, BoxLabels]]:
        """By surgery, then task. `empty_images` says whether an image with no box is a keyframe."""
        keyframes: dict[str, set[int]] = defaultdict(set)
        found: dict[str, list[tuple[int, Annotation]]] = defaultdict(list)
        for surgery, number in self.ids.values():
            frames = keyframes[surgery]  # a surgery is listed even if it has no box
            if empty_images:
                frames.add(number)
        for annotation in self.file.annotations:
            surgery, number = self.place(annotation)
            self._check(annotation, f"{surgery}, frame {number}")
            keyframes[surgery].add(number)
            found[surgery].append((number, annotation))
        return {
            surgery: {task.name: self._labels(task, frames, found[surgery]) for task in tasks}
            for surgery, frames in keyframes.items()
        }

    def masks(self, task: Task) -> dict[str, MaskLabels]:
        """By surgery. Every image is a keyframe. Where instances overlap, the later lies on top."""
        sizes = self.sizes()
        found: dict[str, dict[int, list[tuple[int, Any]]]] = defaultdict(dict)
        for surgery, number in self.ids.values():
            found[surgery][number] = []
        for annotation in self.file.annotations:
            surgery, number = self.place(annotation)
            place = f"{self.path}, {surgery} frame {number}"
            if not annotation.segmentation or number not in found.get(surgery, {}):
                raise InputError(f"{place}: each annotation needs an image and a segmentation.")
            if annotation.category_id not in task.ids:
                raise InputError(f"{place}: {annotation.category_id} is no {task.name} id.")
            label = task.ids.index(annotation.category_id) + 1
            found[surgery][number].append((label, annotation.segmentation))
        labels = {}
        for surgery, frames in found.items():
            maps: list[StoredMap] = [
                PaintedMap(f"{self.path}, {surgery} frame {number}", sizes[surgery], frames[number])
                for number in sorted(frames)
            ]
            labels[surgery] = MaskLabels(np.array(sorted(frames), dtype=np.int64), maps)
        return labels

    def _check(self, annotation: Annotation, place: str) -> None:
        if annotation.is_proposal:
            raise InputError(f"{self.path} holds a detector's proposals, not true boxes.")
        if annotation.bbox is None or not min(annotation.bbox[2:]) > 0:
            raise InputError(
                f"{self.path}, {place}: a true box needs a width and a height above 0."
            )
        if annotation.iscrowd:
            raise InputError(f"{self.path}, {place}: the protocol has no crowd boxes. Remove it.")

    def _labels(
        self, task: Task, frames: set[int], rows: list[tuple[int, Annotation]]
    ) -> BoxLabels:
        rows = sorted(rows, key=lambda row: (row[0], row[1].bbox, row[1].category_id or 0))
        classes = np.zeros((len(rows), len(task.classes)), dtype=bool)
        for row, (number, box) in enumerate(rows):
            for given in box.action_ids if task.name == "action" else [box.category_id]:
                if given not in task.ids:
                    raise InputError(
                        f"{self.path}, frame {number}: {given} is not among its {task.name} ids."
                    )
                classes[row, task.ids.index(given)] = True
        xyxy = np.array([box.bbox for _, box in rows], dtype=np.float64).reshape(-1, 4)
        xyxy[:, 2:] += xyxy[:, :2]
        frame = np.array([number for number, _ in rows], dtype=np.int64)
        return BoxLabels(np.array(sorted(frames), dtype=np.int64), frame, xyxy, classes)
