"""M2CAI16's workflow challenge: phases of 41 cholecystectomies, one keyframe a second."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from surgboard.data.dataset import Dataset, Surgery, fold_among
from surgboard.data.public import camma
from surgboard.data.public.phase_files import (
    doubt_rate,
    each_second,
    read_rows,
    surgery_at_25_fps,
    video_at,
)
from surgboard.data.reader import DatasetReader, DatasetSource, first_folder, missing_surgeries
from surgboard.errors import Absent
from surgboard.tasks.kinds.cholec80_phases.kind import PHASES, Cholec80PhasesKind
from surgboard.tasks.task import Task

PHASE = Task("phase", ("TrocarPlacement", *PHASES), kind=Cholec80PhasesKind())
TRAIN = [f"workflow_video_{number:02d}" for number in range(1, 28)]
TEST = [f"test_workflow_video_{number:02d}" for number in range(1, 15)]


class Options(Struct, forbid_unknown_fields=True):
    fps: Literal[1, 25] | None = None
    """How many of the label files' frame numbers make a second."""


def label_files(root: Path) -> dict[str, Path]:
    paths: dict[str, Path] = {}
    for part, names in (("train_dataset", TRAIN), ("test_dataset", TEST)):
        folder = first_folder(root, part) or root
        paths |= {name: folder / f"{name}.txt" for name in names}
    return {name: path for name, path in paths.items() if path.is_file()}


def read(source: DatasetSource) -> Dataset:
    fps, files = source.options(Options).fps, label_files(source.path)
    if not files:
        raise Absent(f"{source.path} has no test_dataset with labels. {READER.how_to_get}")
    source.account.say("Columns: frame from Frame, phase from Phase.")
    return Dataset(
        tasks=[PHASE],
        surgeries=[_surgery(source, name, path, fps) for name, path in files.items()],
        folds=[fold_among(files, "test", TRAIN, TEST)],
        metric="accuracy",
        title="M2CAI16",
        description="Forty-one laparoscopic cholecystectomies, with one keyframe a second.",
        terms="Non-commercial. The videos and labels are the work of the M2CAI16 organisers.",
        citation="A. P. Twinanda et al., EndoNet, IEEE Transactions on Medical Imaging, 2017; "
        "R. Stauder et al., The TUM LapChole dataset for the M2CAI 2016 workflow challenge, 2016.",
        link=camma.LINK,
        edition={"split": "official", "rate": "1 fps"},
        lacks=missing_surgeries(TRAIN + TEST, files),
    )


def _surgery(source: DatasetSource, name: str, path: Path, fps: int | None) -> Surgery:
    rows, video = read_rows(source, path, PHASE), video_at(source, path.with_suffix(".mp4"))
    if fps is None:
        doubt_rate(source, rows, video)
    return surgery_at_25_fps(name, {"phase": each_second(rows, fps)}, video, f"m2cai16/{name}")


READER = DatasetReader(
    name="m2cai16",
    read=read,
    description="Laparoscopic cholecystectomy: phases",
    recognises=lambda path: bool(label_files(path)),
    how_to_get=camma.HOW_TO_GET,
)
