"""PSI-AVA, as the TAPIR repository lays it out."""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from surgboard.data.coco import CocoLabels
from surgboard.data.dataset import Dataset, Surgery, cross_validation
from surgboard.data.frames.images import ImageFiles
from surgboard.data.reader import DatasetReader, DatasetSource, NoOptions, first_folder
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.text import TABLE_LIMIT, read_text
from surgboard.tasks.kinds.boxes.boxes import Proposals
from surgboard.tasks.labels import BoxLabels, FrameLabels, Labels
from surgboard.tasks.task import USUAL_KINDS, Task

TESTS = {
    "fold1": ("CASE002", "CASE003", "CASE007", "CASE021"),
    "fold2": ("CASE001", "CASE004", "CASE014", "CASE015"),
}
COUNTS = {"fold1": (35_213, 2_623), "fold2": (38_404, 3_181)}  # dense keyframes, true boxes
TASKS = tuple(USUAL_KINDS)
DENSE = "psi-ava_extended/{fold}/annotations/val.csv"
BOXES = "psi-ava/{fold}/coco_anns/val_coco_anns_v3_35s.json"
PROPOSALS = "psi-ava/{fold}/annotations/val_preds.csv"
CITATION = (
    "N. Valderrama et al., Towards Holistic Surgical Scene Understanding, MICCAI 2022, "
    "arXiv 2212.04582."
)
_DENSE_ROW = [("video", "U32"), ("second", "i8"), ("step", "i8"), ("phase", "i8")]
_PROPOSAL_ROW = [("video", "U32"), ("second", "i8"), ("xyxy", "4f8"), ("score", "f8")]


def labels_folder(root: Path) -> Path | None:
    inner = "psi-ava_extended"
    found = first_folder(
        root, f"outputs/data_annotations/{inner}", f"data_annotations/{inner}", inner
    )
    return found.parent if found else None


def read(source: DatasetSource) -> Dataset:
    source.options(NoOptions)
    folder = labels_folder(source.path)
    if folder is None:
        raise Absent(f"{source.path} has no outputs/data_annotations. {READER.how_to_get}")
    images = first_folder(source.path, "outputs/PSIAVA/keyframes", "PSI-AVA/keyframes", "keyframes")
    files = {fold: CocoLabels.read(folder / BOXES.format(fold=fold)) for fold in TESTS}
    source.account.used.add(folder)
    source.account.say("Columns: step and phase from the last two of each fold's val.csv.")
    tasks = files["fold1"].tasks(*TASKS)
    if len(tasks) != len(TASKS):
        raise InputError(f"{files['fold1'].path} does not name the classes of all four tasks.")
    surgeries = [
        surgery
        for fold, coco in files.items()
        for surgery in _surgeries(fold, folder, coco, tasks, images)
    ]
    surgeries.sort(key=lambda surgery: surgery.name)
    return Dataset(
        tasks=tasks,
        surgeries=surgeries,
        folds=cross_validation(TESTS, [surgery.name for surgery in surgeries]),
        title="PSI-AVA",
        description="Eight robot-assisted prostatectomies, at one frame a second.",
        terms="The labels are MIT-licensed, and the work of the dataset's authors.",
        citation=CITATION,
        link="https://github.com/BCV-Uniandes/TAPIR",
        public_labels=True,
        edition={"split": "two folds", "rate": "1 fps"},
        lacks=_lacks(surgeries),
        image_ids={fold: coco.ids for fold, coco in files.items()},
    )


def _surgeries(
    fold: str, folder: Path, coco: CocoLabels, tasks: list[Task], images: Path | None
) -> Iterator[Surgery]:
    dense = _dense_rows(folder / DENSE.format(fold=fold), tasks)
    proposed = folder / PROPOSALS.format(fold=fold)
    # Their class columns are copied from the ground truth, and are never read.
    proposals = (
        _columns(proposed, _PROPOSAL_ROW, (0, 1, 3, 4, 5, 6, 13)) if proposed.exists() else None
    )
    boxes, sizes = coco.boxes(tasks[2:], empty_images=False), coco.sizes()
    if strangers := set(boxes) - set(TESTS[fold]):
        raise InputError(f"{coco.path}: {first_few(strangers)} do not belong to {fold}'s test set.")
    for name in sorted(boxes):
        rows = dense[dense["video"] == name]
        rows = rows[np.argsort(rows["second"], kind="stable")]
        seconds = rows["second"].copy()
        labels: dict[str, Labels] = {t: FrameLabels(seconds, rows[t].copy()) for t in TASKS[:2]}
        numbers = np.arange(max(seconds.max(initial=0), *boxes[name]["action"].keyframes) + 1)
        has_frames = images is not None and (images / name).is_dir()
        yield Surgery(
            name=name,
            numbers=numbers,
            times=numbers.astype(float),
            labels=labels | boxes[name],
            frames=ImageFiles.in_folder(images / name) if images and has_frames else None,
            size=sizes[name],
            proposals=None if proposals is None else _proposals(proposals, name, sizes[name]),
            identity=f"psi-ava/{name}",
        )


def _columns(path: Path, fields: list[tuple[str, str]], columns: tuple[int, ...]) -> np.ndarray:
    text = io.StringIO(read_text(path, TABLE_LIMIT))
    try:
        return np.loadtxt(text, fields, delimiter=",", usecols=columns, ndmin=1)
    except ValueError as error:
        raise InputError(f"{path}: {error} Restore the authors' file.") from None


def _proposals(rows: np.ndarray, name: str, size: tuple[int, int]) -> Proposals:
    rows = rows[(rows["video"] == name) & (rows["score"] >= 0.75)]
    return Proposals(rows["second"].copy(), rows["xyxy"] * (size * 2), rows["score"].copy())


def _dense_rows(path: Path, tasks: list[Task]) -> np.ndarray:
    rows = _columns(path, _DENSE_ROW, (0, 1, 11, 12))
    for task in tasks[:2]:
        if len(wrong := np.flatnonzero(~np.isin(rows[task.name], task.ids))):
            raise InputError(f"{path}, line {wrong[0] + 1}: there is no such {task.name}.")
    return rows


def _lacks(surgeries: list[Surgery]) -> str:
    for fold, (all_keyframes, all_boxes) in COUNTS.items():
        tested = [surgery.labels for surgery in surgeries if surgery.name in TESTS[fold]]
        actions = [labels["action"] for labels in tested]
        keyframes = sum(len(labels["phase"].keyframes) for labels in tested)
        boxes = sum(len(labels.frame) for labels in actions if isinstance(labels, BoxLabels))
        if (keyframes, boxes) != (all_keyframes, all_boxes):
            return (
                f"{fold} has {keyframes:,} keyframes and {boxes:,} boxes, not {all_keyframes:,} "
                f"and {all_boxes:,}"
            )
    return ""


READER = DatasetReader(
    name="psi-ava",
    read=read,
    description="Robotic prostatectomy: phases, steps, instruments, actions",
    recognises=lambda path: labels_folder(path) is not None,
    how_to_get="Get the labels with: bench data fetch psi-ava. The frames are linked from the "
    "README of github.com/BCV-Uniandes/TAPIR; unpack them into the same folder.",
)
