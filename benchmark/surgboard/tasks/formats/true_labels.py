"""The last guard against scoring true labels: a perfect result, with something else left out."""

from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from surgboard.errors import InputError, first_few
from surgboard.files.account import option
from surgboard.files.names import IMAGE_SUFFIXES, words
from surgboard.files.sheets import TABLES
from surgboard.files.text import TABLE_LIMIT
from surgboard.tasks.formats.reading import Reading

_BINARY = (
    ".npy",
    ".npz",
    ".pkl",
    ".pickle",
    ".pt",
    ".pth",
    ".mat",
    ".h5",
    ".parquet",
    ".gz",
    ".zip",
)
_PICTURES = (*IMAGE_SUFFIXES, ".gif")
_WEIGHTS = {"model", "checkpoint", "ckpt", "best", "last", "weights", "optimizer", "epoch"}


def refuse_true_labels(reading: Reading) -> NoReturn:
    """For predictions that equal the truth, where something left out may be the real ones."""
    names = list(dict.fromkeys(reading.rivals))
    ignored = " ".join(option("--ignore", name) for name in names[:12])
    raise InputError(
        f"what was read equals the true labels, and {first_few(names, 12)} could not be read as a "
        "prediction. Say which column is the model's output with --column, or give it in a "
        "format that is read. Only if the labels that were read are the model's own, add "
        f"{ignored}."
    )


def refuse_labels_among_predictions(perfect: Sequence[str], others: Sequence[str]) -> NoReturn:
    """For a copy of the true labels in which only some tasks were replaced by predictions."""
    raise InputError(
        f"what was read for {first_few(perfect)} equals the true labels, and is not named as a "
        f"prediction, as it lies among those for {first_few(others)}. To leave it out, add "
        f"{option('--task', others[0])}. Only if it is the model's own, score it separately, with "
        f"{option('--task', perfect[0])}."
    )


def may_hold_predictions(path: Path, reading: Reading) -> bool:
    """Judges a file that was not read, by its name, its suffix and its number of lines."""
    suffix = path.suffix.lower()
    if suffix == ".json" or reading.titles.mentions_prediction(path.stem):
        return True
    if suffix in _PICTURES:
        return bool(reading.surgery_of(path))
    if suffix in TABLES and path.stat().st_size <= TABLE_LIMIT:
        with path.open("rb") as file:
            return has_a_row_for_each_keyframe(sum(1 for _ in file), reading)
    return suffix in _BINARY and not _WEIGHTS & set(words(path.stem))


def has_a_row_for_each_keyframe(rows: int, reading: Reading) -> bool:
    """Whether so many rows fit a test surgery or a whole fold, with or without a header."""
    dataset = reading.dataset
    for task in dataset.task_names:
        for fold in dataset.for_task(task).folds:
            counts = [len(labels.keyframes) for labels in dataset.truth(fold, task).values()]
            if {rows, rows - 1} & {*counts, sum(counts)}:
                return True
    return False
