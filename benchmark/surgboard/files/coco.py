"""COCO files, with the extra fields that PSI-AVA and GraSP give them."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from surgboard.errors import InputError
from surgboard.files.image_names import Place
from surgboard.files.tables import as_number

ImageIds = Mapping[int | str, Place]
"""The surgery and frame of each image id."""
Locate = Callable[[Path, str], Place]
"""From a file and an image's name in it to that image's surgery and frame."""


class Category(Struct):
    id: int
    name: str


class Image(Struct, gc=False):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None

    def __post_init__(self) -> None:
        self.id = _numeric_id(self.id)


class Annotation(Struct, gc=False):
    image_id: int | str | None = None
    image_name: str | None = None
    bbox: tuple[float, float, float, float] | None = None
    segmentation: Any = None
    category_id: int | None = None
    actions: list[int] | int | None = None
    score: float | None = None
    iscrowd: int | bool = 0
    step: int | None = None
    phases: int | None = None
    steps: int | None = None
    task: str | None = None
    file_name: str | None = None
    attributes: Any = None
    rotation: Any = None
    angle: Any = None

    def __post_init__(self) -> None:
        self.image_id = self.image_id and _numeric_id(self.image_id)

    @property
    def action_ids(self) -> list[int]:
        given = [self.actions] if isinstance(self.actions, int) else self.actions or []
        return [action for action in given if action >= 0]

    def place(self, path: Path, ids: ImageIds, locate: Locate) -> Place:
        if self.image_name:
            return locate(path, self.image_name)
        if self.image_id is None or self.image_id not in ids:
            raise InputError(f"{path}: image_id {self.image_id} is not among its images.")
        return ids[self.image_id]

    def turn(self) -> tuple[str, float] | None:
        """The name and value of the field that says that the box is rotated, if one does."""
        if self.attributes is None and self.rotation is None and self.angle is None:
            return None
        given = {"rotation": self.rotation, "angle": self.angle}
        given |= self.attributes if isinstance(self.attributes, dict) else {}
        for name, value in given.items():
            is_angle = name.lower().startswith(("rotat", "angle", "theta"))
            if is_angle and (degrees := as_number(str(value))) and degrees % 180:
                return name, degrees
        return None

    @property
    def is_proposal(self) -> bool:
        """A detector's box, to which PSI-AVA's authors attached the true labels."""
        return self.score is not None and self.step is not None and self.actions is not None


def enclose_rotated(box: Annotation, degrees: float) -> None:
    """Turns the box about its centre, and replaces it with the upright box around the result."""
    x, y, width, height = box.bbox or (0, 0, 0, 0)
    sine, cosine = (round(abs(part(math.radians(degrees))), 12) for part in (math.sin, math.cos))
    wide, high = width * cosine + height * sine, width * sine + height * cosine
    box.bbox = (x + (width - wide) / 2, y + (height - high) / 2, wide, high)


class CocoFile(Struct):
    images: list[Image]
    annotations: list[Annotation] = []
    categories: list[Category] = []
    action_categories: list[Category] = []
    phase_categories: list[Category] = []
    step_categories: list[Category] = []
    actions_categories: list[Category] = []
    phases_categories: list[Category] = []
    steps_categories: list[Category] = []

    def classes(self, task: str) -> dict[int, str]:
        """Each class's name by its id. PSI-AVA and GraSP list those of each task apart."""
        listed = self.categories
        if hasattr(self, f"{task}_categories"):
            listed = getattr(self, f"{task}_categories") or getattr(self, f"{task}s_categories", [])
        return dict(sorted((category.id, category.name) for category in listed))

    def image_places(self, path: Path, locate: Locate) -> ImageIds:
        ids: dict[int | str, Place] = {}
        for image in self.images:
            place = locate(path, image.file_name)
            if ids.setdefault(image.id, place) != place:
                raise InputError(f"{path}: two images have the id {image.id}.")
        return ids


class _Runs(Struct):
    """The fields of a segmentation that is run-length encoded."""

    size: list[int]
    counts: Any


COCO_SHAPES = (CocoFile, Annotation, Image, Category, _Runs)


def _numeric_id(id: int | str) -> int | str:
    return int(id) if isinstance(id, str) and id.isdecimal() and len(id) < 19 else id
