"""EndoVis 2017, in the official layout or as ISINet's converter writes it."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from surgboard.data.coco import CocoLabels
from surgboard.data.dataset import Dataset, Surgery, cross_validation
from surgboard.data.frames.images import ImageFiles
from surgboard.data.public.endovis import (
    SIZE,
    Corners,
    Found,
    read_mask,
    sequence,
    tight_box,
    what_is_lacking,
)
from surgboard.data.public.instrument_masks import segmentation_of
from surgboard.data.reader import (
    DatasetReader,
    DatasetSource,
    NoOptions,
    first_folder,
)
from surgboard.errors import Absent, InputError, first_few
from surgboard.files.coco import ImageIds
from surgboard.files.folders import entries_of, files_in
from surgboard.files.names import folded, frame_number
from surgboard.tasks.label_maps import LayeredMap
from surgboard.tasks.task import Task

INSTRUMENT = Task(
    "instrument",
    (
        "Bipolar Forceps",
        "Prograsp Forceps",
        "Large Needle Driver",
        "Vessel Sealer",
        "Grasping Retractor",
        "Monopolar Curved Scissors",
        "Ultrasound Probe",
    ),
    tuple(range(1, 8)),
)
TESTS = {
    "fold0": ("seq1", "seq3"),
    "fold1": ("seq2", "seq5"),
    "fold2": ("seq4", "seq8"),
    "fold3": ("seq6", "seq7"),
}
FRAMES = 225
CROP = (320, 28, 1280, 1024)
_ISINET_MASK = re.compile(r"seq\d_frame(\d+)_class([1-7])_inst\d+")
Mask = tuple[Path, int, int]
"""A file, its frame, and its position in the classes."""


def recognises(root: Path) -> bool:
    return bool(_any_sequence(root) or first_folder(root, "fold[0-3]/binary_annotations"))


def _any_sequence(root: Path) -> Path | None:
    return first_folder(root, "instrument_*_training/instrument_dataset_?", "instrument_dataset_?")


def read(source: DatasetSource) -> Dataset:
    source.options(NoOptions)
    surgeries, ids = [], dict[str, ImageIds]()
    for fold, names in TESTS.items():
        converted = first_folder(source.path, f"{fold}/binary_annotations")
        for name in names:
            if official := _official_folder(source.path, name):
                surgeries.append(_official(source, name, official.parent))
            elif converted:
                surgeries.append(_isinet(source, name, converted.parent))
        if (
            converted
            and (listing := converted.parent / "coco-annotations/instances_val_sub.json").exists()
        ):
            ids[fold] = CocoLabels.read(listing).ids
    surgeries = sorted(
        (surgery for surgery in surgeries if len(surgery.numbers)), key=lambda surgery: surgery.name
    )
    if not surgeries and (folder := _any_sequence(source.path)):
        raise InputError(
            f"{folder} is EndoVis 2017 in a layout that is not read: it holds "
            f"{first_few(path.name for path in entries_of(folder)) or 'nothing'}, and no "
            "ground_truth with a folder of masks for each instrument. Merged masks cannot tell two "
            "instruments of a kind apart. Use the official download, or ISINet's fold0 to fold3."
        )
    if not surgeries:
        raise Absent(f"{source.path} has no instrument_dataset_N folder. {READER.how_to_get}")
    names_present = [surgery.name for surgery in surgeries]
    return Dataset(
        tasks=[INSTRUMENT, segmentation_of(INSTRUMENT)],
        surgeries=surgeries,
        folds=cross_validation(TESTS, names_present),
        title="EndoVis 2017",
        description="Eight sequences of robotic surgery on pigs, with each instrument's "
        "mask and a box around it.",
        terms="As the EndoVis 2017 organisers set them. The labels are their work.",
        citation="M. Allan et al., 2017 Robotic Instrument Segmentation Challenge, arXiv "
        "1902.06426.",
        edition={"split": "four folds", "rate": "1 fps"},
        lacks=what_is_lacking((f"seq{number}" for number in range(1, 9)), surgeries, FRAMES),
        image_ids=ids,
    )


def _official_folder(root: Path, name: str) -> Path | None:
    inner = f"instrument_dataset_{name.removeprefix('seq')}/ground_truth"
    return first_folder(root, f"instrument_*_training/{inner}", inner)


def _official(source: DatasetSource, name: str, folder: Path) -> Surgery:
    masks: list[Mask] = []
    for instrument in sorted(path for path in (folder / "ground_truth").iterdir() if path.is_dir()):
        label = _class_of(instrument)
        masks += [(file, number, label) for file, number in _numbered(instrument, "*")]
    frames = folder / "left_frames"
    images = ImageFiles.in_folder(frames, crop=CROP) if frames.is_dir() else None
    numbers = {number for _, number, _ in masks}
    for instrument in {file.parent for file, _, _ in masks}:
        if gaps := numbers - {number for file, number, _ in masks if file.parent == instrument}:
            raise InputError(
                f"{instrument} has no mask for frame {first_few(sorted(gaps))}. Copy it again."
            )
    return _surgery(source, name, numbers, masks, images)


def _class_of(folder: Path) -> int:
    name = folded(folder.name).replace("other", "ultrasoundprobe")
    for label, known in enumerate(INSTRUMENT.classes):
        if folded(known) in name:
            return label
    raise InputError(f"{folder}: this folder's name names no instrument. Restore the original.")


def _isinet(source: DatasetSource, name: str, folder: Path) -> Surgery:
    masks = []
    for file in files_in(folder / "binary_annotations", [".png"], f"{name}_*"):
        if not (match := _ISINET_MASK.fullmatch(file.stem)):
            raise InputError(f"{file}: expected a name like seq1_frame000_class1_inst0.png.")
        masks.append((file, int(match[1]), int(match[2]) - 1))
    # A frame with no instrument has no binary mask, and is evaluated all the same.
    listed = [
        n for inner in ("annotations", "images") for _, n in _numbered(folder / inner, f"{name}_*")
    ]
    has_images = (folder / "images").is_dir()
    images = ImageFiles.in_folder(folder / "images", prefix=f"{name}_") if has_images else None
    return _surgery(source, name, {*listed, *(number for _, number, _ in masks)}, masks, images)


def _numbered(folder: Path, pattern: str) -> Iterator[tuple[Path, int]]:
    for file in files_in(folder, [".png"], pattern):
        if (number := frame_number(file.name)) is not None and number < FRAMES:
            yield file, number


def _surgery(
    source: DatasetSource,
    name: str,
    keyframes: set[int],
    masks: list[Mask],
    images: ImageFiles | None,
) -> Surgery:
    found = source.remember([file for file, _, _ in masks], partial(_boxes, masks), list[Found])
    # Where two instruments' masks overlap, the later class lies on top, in either layout.
    instances: dict[int, list[tuple[int, str]]] = {number: [] for number in keyframes}
    for file, number, label in masks:
        instances[number].append((label + 1, str(file)))
    maps = {number: LayeredMap(SIZE, sorted(own), CROP[:2]) for number, own in instances.items()}
    return sequence(name, "endovis2017", INSTRUMENT, maps, found, images)


def _boxes(masks: list[Mask]) -> list[Found]:
    with ThreadPoolExecutor() as threads:
        boxes = threads.map(_box, [file for file, _, _ in masks])
        return [(n, box, label) for (_, n, label), box in zip(masks, boxes, strict=True) if box]


def _box(path: Path) -> Corners | None:
    mask, (x, y, width, height) = read_mask(path), CROP
    if mask.shape == (1080, 1920):
        mask = mask[y : y + height, x : x + width]
    if mask.shape != (height, width):
        raise InputError(
            f"{path} is {mask.shape[1]}×{mask.shape[0]}, expected 1920×1080 or 1280×1024."
        )
    return tight_box(mask)


READER = DatasetReader(
    name="endovis2017",
    read=read,
    description="Robotic surgery on pigs: instruments, segmentation",
    recognises=recognises,
    how_to_get="Register for the 2017 Robotic Instrument Segmentation challenge on "
    "grand-challenge.org, whose organisers set the terms.",
)
