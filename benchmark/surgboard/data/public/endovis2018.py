"""EndoVis 2018 with ISINet's instrument labels."""

import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from surgboard.data.dataset import Dataset, Surgery, fold_among
from surgboard.data.frames.images import ImageFiles, read_image
from surgboard.data.public.endovis import SIZE, Found, sequence, what_is_lacking
from surgboard.data.public.instrument_masks import segmentation_of
from surgboard.data.reader import (
    DatasetReader,
    DatasetSource,
    first_folder,
)
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.account import setting
from surgboard.files.folders import files_in
from surgboard.tasks.label_maps import MapFile
from surgboard.tasks.task import Task

INSTRUMENT = Task(
    "instrument",
    (
        "Bipolar Forceps",
        "Prograsp Forceps",
        "Large Needle Driver",
        "Monopolar Curved Scissors",
        "Ultrasound Probe",
        "Suction Instrument",
        "Clip Applier",
    ),
    tuple(range(1, 8)),
)
TRAIN = [f"seq{number}" for number in (1, 3, 4, 6, 7, 10, 11, 12, 13, 14, 16)]
TEST = [f"seq{number}" for number in (2, 5, 9, 15)]
FRAMES = 149
SMALLEST_REGION = 1000
"""Pixels. Below this a region is taken for stray pixels."""
MASK_VALUES = {7: (1, 2, 3, 4, 5, 6, 7), 9: (1, 2, 3, 6, 7, 8, 9)}
"""Each class's value. ISINet's converter can also write nine classes, with EndoVis 2017's ids."""
_MASK = re.compile(r"seq_?(\d+)_frame(\d+)")


class Options(Struct, forbid_unknown_fields=True):
    mask_classes: Literal[7, 9] | None = None


def mask_files(root: Path) -> dict[str, dict[int, Path]]:
    """By sequence and frame."""
    found: dict[str, dict[int, Path]] = {}
    for folder in filter(
        None, (first_folder(root, f"{part}/annotations") for part in ("train", "val"))
    ):
        for file in files_in(folder, [".png"]):
            if match := _MASK.fullmatch(file.stem):
                found.setdefault(f"seq{int(match[1])}", {})[int(match[2])] = file
    return found


def read(source: DatasetSource) -> Dataset:
    stated = source.options(Options).mask_classes
    masks = {name: files for name, files in mask_files(source.path).items() if name in TRAIN + TEST}
    if not masks and (folder := _official_sequence(source.path)):
        raise InputError(
            f"{folder} is EndoVis 2018 with its official labels, which have no instrument types. "
            "Use ISINet's train/ and val/, each with images/ and annotations/, from "
            "github.com/BCV-Uniandes/ISINet."
        )
    if not masks:
        raise Absent(f"{source.path} has no train/annotations. {READER.how_to_get}")
    found = {
        name: source.remember(files.values(), partial(_all_boxes, files), list[Found])
        for name, files in masks.items()
    }
    values = _mask_values(source, {box[2] for boxes in found.values() for box in boxes}, stated)
    present = [name for name in TRAIN + TEST if name in masks]
    surgeries = [_surgery(name, masks[name], found[name], values) for name in present]
    return Dataset(
        tasks=[INSTRUMENT, segmentation_of(INSTRUMENT)],
        surgeries=surgeries,
        folds=[fold_among(masks, "test", TRAIN, TEST)],
        title="EndoVis 2018",
        description="Fifteen sequences of robotic surgery on pigs. Each connected region of one "
        f"class with at least {SMALLEST_REGION:,} pixels gives a box; that rule is surgboard's.",
        terms="As the EndoVis 2018 organisers set them. The instrument types are by ISINet's "
        "authors.",
        citation="M. Allan et al., 2018 Robotic Scene Segmentation Challenge, arXiv 2001.11190; "
        "C. González et al., ISINet, MICCAI 2020.",
        edition={"split": "ISINet's", "rate": "1 fps"},
        lacks=what_is_lacking(TRAIN + TEST, surgeries, FRAMES),
    )


def _official_sequence(root: Path) -> Path | None:
    labels = first_folder(root, "seq_*/labels", "*/seq_*/labels")
    return labels.parent if labels and (labels.parent / "left_frames").is_dir() else None


def _mask_values(source: DatasetSource, seen: set[int], stated: int | None) -> tuple[int, ...]:
    """6 and 7 mean other instruments in the two kinds of mask, so the other values must tell."""
    fitting = [count for count, values in MASK_VALUES.items() if seen <= set(values)]
    fitting = [count for count in fitting if stated in (None, count)]
    if not fitting:
        raise InputError(
            f"its masks hold the values {first_few(sorted(seen), 9)}. ISINet's hold either 1 to 7 "
            "(mask_classes = 7), or 1 to 3 and 6 to 9 (mask_classes = 9). Convert all in one way."
        )
    if len(fitting) > 1 and seen & {6, 7}:
        source.account.doubt(
            "mask_classes",
            f"its masks hold only the values {first_few(sorted(seen))}. If 6 is the suction "
            f"instrument, use {setting('mask_classes', 7)}. If it is the scissors, as in EndoVis "
            f"2017, use {setting('mask_classes', 9)}.",
        )
    source.account.say(f"Masks: ISINet's, with the ids for {fitting[0]} classes.")
    return MASK_VALUES[fitting[0]]


def _surgery(
    name: str, masks: dict[int, Path], boxes: list[Found], values: tuple[int, ...]
) -> Surgery:
    found = [(frame, corners, values.index(value)) for frame, corners, value in boxes]
    first = next(iter(masks.values()))
    folder, prefix = first.parents[1] / "images", first.name.partition("frame")[0]
    images = ImageFiles.in_folder(folder, prefix=prefix) if folder.is_dir() else None
    labels = {value: label for label, value in enumerate((0, *values))}
    maps = {frame: MapFile(str(path), labels) for frame, path in masks.items()}
    return sequence(name, "endovis2018", INSTRUMENT, maps, found, images)


def _all_boxes(masks: dict[int, Path]) -> list[Found]:
    with ThreadPoolExecutor() as threads:
        return [box for boxes in threads.map(_boxes, masks, masks.values()) for box in boxes]


def _boxes(frame: int, path: Path) -> list[Found]:
    """Each with its value in the mask, in place of a class."""
    import cv2

    mask = read_image(path, unchanged=True)
    mask = mask if mask.ndim == 2 else mask[..., 0]
    if mask.shape != SIZE[::-1] or mask.max() > 9:
        raise InputError(
            f"{path} is not one of ISINet's masks, which are 1280×1024 with values 0 to 9. The "
            "official labels have no instrument types."
        )
    found: list[Found] = []
    for value in np.flatnonzero(np.bincount(mask.ravel())[1:]) + 1:
        binary = (mask == value).view(np.uint8)
        _, _, regions, _ = cv2.connectedComponentsWithStats(binary, connectivity=8)
        for x, y, width, height, pixels in regions[1:].tolist():
            if pixels >= SMALLEST_REGION:
                found.append((frame, (x, y, x + width, y + height), int(value)))
    return found


READER = DatasetReader(
    name="endovis2018",
    read=read,
    description="Robotic surgery on pigs, with ISINet's labels: instruments, segmentation",
    recognises=lambda path: bool(mask_files(path) or _official_sequence(path)),
    how_to_get="Register for the 2018 Robotic Scene Segmentation challenge on grand-challenge.org, "
    "whose organisers set the terms; the instrument labels are at github.com/BCV-Uniandes/ISINet.",
)
