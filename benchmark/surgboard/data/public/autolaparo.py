"""AutoLaparo: phases of 21 hysterectomies, labelled once a second."""

import re
from pathlib import Path

from surgboard.data.dataset import Dataset, Surgery, fold_among
from surgboard.data.public.phase_files import each_second, read_rows, surgery_at_25_fps, video_at
from surgboard.data.reader import DatasetReader, DatasetSource, NoOptions, missing_surgeries
from surgboard.errors import Absent, InputError
from surgboard.files.text import read_start
from surgboard.tasks.task import Task

PHASE = Task(
    "phase",
    (
        "Preparation",
        "Dividing Ligament and Peritoneum",
        "Dividing Uterine Vessels and Ligament",
        "Transecting the Vagina",
        "Specimen Removal",
        "Suturing",
        "Washing",
    ),
    tuple(range(1, 8)),
)
NAMES = [f"video{number:02d}" for number in range(1, 22)]
_FIRST_LINES = re.compile(r"Frame\W+Phase\W+0*1\W+[1-7]\s")


def label_files(root: Path) -> dict[str, Path]:
    # Its other two tasks have a folder named labels too.
    found = sorted([*root.glob("labels/label_??.txt"), *root.glob("*/labels/label_??.txt")])
    paths = {path.stem.replace("label_", "video"): path for path in found}
    return {name: paths[name] for name in NAMES if name in paths}


def recognises(root: Path) -> bool:
    """A lab's own files may have such names, so their content must fit too."""
    return any(_FIRST_LINES.match(read_start(path)) for path in label_files(root).values())


def read(source: DatasetSource) -> Dataset:
    source.options(NoOptions)
    if not (files := label_files(source.path)):
        raise Absent(f"{source.path} has no labels/label_01.txt. {READER.how_to_get}")
    source.account.say("Columns: second from Frame, phase from Phase. Both count from 1.")
    fold = fold_among(files, "test", train=NAMES[:10], test=NAMES[14:], validation=NAMES[10:14])
    return Dataset(
        tasks=[PHASE],
        surgeries=[_surgery(source, name, path) for name, path in files.items()],
        folds=[fold],
        metric="accuracy",
        title="AutoLaparo",
        description="Twenty-one laparoscopic hysterectomies, with one keyframe a second.",
        terms="As its authors set them. The labels are their work.",
        citation="Z. Wang et al., AutoLaparo: A New Dataset of Integrated Multi-tasks for "
        "Image-guided Surgical Automation in Laparoscopic Hysterectomy, MICCAI 2022.",
        link="https://autolaparo.github.io/",
        edition={"split": "official", "rate": "1 fps"},
        lacks=missing_surgeries(NAMES, files),
    )


def _surgery(source: DatasetSource, name: str, path: Path) -> Surgery:
    rows = read_rows(source, path, PHASE, first_frame=1)
    if rows.step != 1:
        raise InputError(f"{path} needs a row for each second, numbered 1, 2, 3, … Copy it again.")
    video = video_at(source, path.parents[1] / "videos" / f"{name.removeprefix('video')}.mp4")
    return surgery_at_25_fps(name, {"phase": each_second(rows, fps=1)}, video, f"autolaparo/{name}")


READER = DatasetReader(
    name="autolaparo",
    read=read,
    description="Laparoscopic hysterectomy: phases",
    recognises=recognises,
    how_to_get="Ask its authors for it at autolaparo.github.io.",
)
