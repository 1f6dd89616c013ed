"""GraSP, PSI-AVA's successor: its cross-validation, or its train and test sets."""

from pathlib import Path
from typing import Literal

import numpy as np
from msgspec import Struct

from surgboard.arrays import FloatArray, IntArray
from surgboard.data.coco import CocoLabels
from surgboard.data.dataset import Dataset, Fold, Surgery
from surgboard.data.frames.images import ImageFiles
from surgboard.data.public.instrument_masks import SEGMENTATION, segmentation_of
from surgboard.data.reader import DatasetReader, DatasetSource, first_folder, missing_surgeries
from surgboard.errors import Absent, InputError, counted
from surgboard.tasks.labels import FrameLabels, Labels
from surgboard.tasks.task import Task

SETS = {
    "fold1": ("CASE001", "CASE004", "CASE014", "CASE015"),
    "fold2": ("CASE002", "CASE003", "CASE007", "CASE021"),
    "test": ("CASE041", "CASE047", "CASE050", "CASE051", "CASE053"),
}
SETS["train"] = SETS["fold1"] + SETS["fold2"]
FOLDS = {"cross-validation": {"fold1": "fold2", "fold2": "fold1"}, "test": {"test": "train"}}
"""For each split, the set that each fold tests and the set that it trains on."""


_LONG_TERM = ("phase", "step")


class Options(Struct, forbid_unknown_fields=True):
    split: Literal["cross-validation", "test"] = "cross-validation"
    release: Literal["2024-12", "earlier"] | None = None


def labels_folder(root: Path) -> Path | None:
    folder = first_folder(root, "annotations")
    return folder if folder and any(folder.glob("grasp_*-term_*.json")) else None


def read(source: DatasetSource) -> Dataset:
    options, folder = source.options(Options), labels_folder(source.path)
    if folder is None:
        raise Absent(f"{source.path} has no annotations/grasp_*.json. {READER.how_to_get}")
    folds = FOLDS[options.split]
    files = {
        part: [
            CocoLabels.read(folder / f"grasp_{term}-term_{part}.json") for term in ("long", "short")
        ]
        for part in dict.fromkeys([*folds, *folds.values()])
    }
    source.account.used.update(coco.path for pair in files.values() for coco in pair)
    long, short = next(iter(files.values()))
    tasks = long.tasks(*_LONG_TERM) + short.tasks("instrument", "action")
    if _have_masks(source, [short for _, short in files.values()]):
        tasks += map(segmentation_of, short.tasks("instrument"))
    frames = folder.parent / "frames"
    sets = {part: _surgeries(long, short, tasks, frames) for part, (long, short) in files.items()}
    names = {part: [surgery.name for surgery in surgeries] for part, surgeries in sets.items()}
    edition = {"split": options.split, "rate": "1 fps"}
    return Dataset(
        tasks=tasks,
        surgeries=sorted(
            (surgery for part in sets.values() for surgery in part),
            key=lambda surgery: surgery.name,
        ),
        folds=[Fold(test, names[train], names[test]) for test, train in folds.items()],
        title=f"GraSP, {options.split}",
        description="Thirteen robot-assisted prostatectomies, among them PSI-AVA's eight.",
        terms="As its authors set them. The labels are their work.",
        citation="N. Ayobi et al., Pixel-Wise Recognition for Holistic Surgical Scene "
        "Understanding, arXiv 2401.11174.",
        link="https://github.com/BCV-Uniandes/GraSP",
        edition=edition | ({"release": options.release} if options.release else {}),
        lacks="; ".join(
            filter(None, (missing_surgeries(SETS[name], names[name]) for name in names))
        ),
        image_ids={test: files[test][1].ids for test in folds},
    )


def _have_masks(source: DatasetSource, files: list[CocoLabels]) -> bool:
    """Whether every box has one. A missing mask would be scored as background."""
    masked = [bool(box.segmentation) for coco in files for box in coco.file.annotations]
    if any(masked) and not all(masked):
        lacking = counted(masked.count(False), "box", "boxes")
        source.account.say(f"There is no segmentation task: no mask is given for {lacking}.")
    return any(masked) and all(masked)


def _surgeries(
    long: CocoLabels, short: CocoLabels, tasks: list[Task], frames: Path
) -> list[Surgery]:
    dense = {task.name: _frame_labels(long, task) for task in tasks if task.name in _LONG_TERM}
    boxes = short.boxes([task for task in tasks if task.has_boxes], empty_images=True)
    masks = next((short.masks(task) for task in tasks if task.name == SEGMENTATION), {})
    # The 30 fps release names its images with nine digits, which count frames and not seconds.
    by_frame = any(len(Path(image.file_name).stem) == 9 for image in long.file.images[:1])
    sizes, surgeries = short.sizes(), []
    for name in sorted({surgery for surgery, _ in long.ids.values()}):
        labels: dict[str, Labels] = {
            task: by_surgery[name] for task, by_surgery in dense.items() if name in by_surgery
        }
        if name in masks:
            labels[SEGMENTATION] = masks[name]
        labels |= boxes.get(name, {})
        images = ImageFiles.in_folder(frames / name) if (frames / name).is_dir() else None
        images = images if images and images.names else None
        listed = [own.keyframes for own in labels.values()] + ([images.numbers] if images else [])
        numbers = np.unique(np.concatenate(listed))
        times = numbers.astype(float)
        each_second = [labels[task].keyframes for task in dense if task in labels]
        if by_frame and each_second:
            times = _seconds(numbers, np.unique(np.concatenate(each_second)))
        surgeries.append(
            Surgery(
                name=name,
                numbers=numbers,
                times=times,
                labels=labels,
                frames=images,
                size=sizes.get(name),
                identity=f"psi-ava/{name}",
            )
        )
    return surgeries


def _seconds(numbers: IntArray, each_second: IntArray) -> FloatArray:
    """The 30 fps release numbers some surgeries at 45 frames a second, and one unevenly.

    Its dense keyframes are a second apart in all of them, so they give the time.
    """
    rate = float(np.median(np.diff(each_second))) if len(each_second) > 1 else 30.0
    within = np.interp(numbers, each_second, np.arange(len(each_second)))
    outside = numbers - np.clip(numbers, each_second[0], each_second[-1])
    return within + (each_second[0] + outside) / rate


def _frame_labels(coco: CocoLabels, task: Task) -> dict[str, FrameLabels]:
    found: dict[str, dict[int, int]] = {}
    for annotation in coco.file.annotations:
        (surgery, number), given = coco.place(annotation), getattr(annotation, f"{task.name}s")
        if given not in task.ids:
            raise InputError(f"{coco.path}, {surgery} frame {number}: {given} is no {task.name}.")
        label = task.ids.index(given)
        if found.setdefault(surgery, {}).setdefault(number, label) != label:
            raise InputError(f"{coco.path}, {surgery} frame {number} has two {task.name}s.")
    labels = {}
    for surgery, by_frame in found.items():
        keyframes = sorted(by_frame)
        classes = [by_frame[number] for number in keyframes]
        labels[surgery] = FrameLabels(np.array(keyframes), np.array(classes))
    return labels


READER = DatasetReader(
    name="grasp",
    read=read,
    description="Robotic prostatectomy: phases, steps, instruments, actions, segmentation",
    recognises=lambda path: labels_folder(path) is not None,
    how_to_get="The frames and labels are linked from github.com/BCV-Uniandes/GraSP, under its "
    "authors' terms.",
)
