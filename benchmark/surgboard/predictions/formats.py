"""Which reader a prediction file needs."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError
from surgboard.files.tables import TABLES, files_in
from surgboard.files.text import JSON_LIMIT, read_text
from surgboard.predictions.archive import read_predictions
from surgboard.predictions.coco_results import read_annotations, read_results
from surgboard.predictions.keyed_json import read_keyed
from surgboard.predictions.parsed import FrameRows, Hints, Parsed, rows_by_surgery
from surgboard.predictions.table import read_prediction_table
from surgboard.store.manifest import MANIFEST, read_manifest
from surgboard.tasks import Boxes

_COCO_START = re.compile(r'\s*\{\s*"(info|licenses|images|annotations|\w*categories|type)"')


def read_files(paths: Sequence[Path], dataset: Dataset, hints: Hints) -> Iterator[Parsed]:
    for path in paths:
        if (path / MANIFEST).exists():
            yield from _run_folder(path, dataset)
        elif path.is_dir():
            yield from read_files(files_in(path, (".json", *TABLES), "**/*"), dataset, hints)
        elif path.suffix.lower() in TABLES:
            yield from read_prediction_table(path, dataset, hints)
        elif path.suffix.lower() == ".json" or not path.exists():
            yield from _json(path, read_text(path, JSON_LIMIT), dataset, hints)
        else:
            raise InputError(f"{path}: predictions are .json, {', '.join(TABLES)} or a run folder.")


def _json(path: Path, text: str, dataset: Dataset, hints: Hints) -> list[Parsed]:
    if re.match(r"\s*\[", text):
        return read_results(path, text, dataset, hints)
    if _COCO_START.match(text):
        return read_annotations(path, text, dataset, hints)
    return read_keyed(path, text, dataset, hints)


def _run_folder(folder: Path, dataset: Dataset) -> Iterator[Parsed]:
    manifest = read_manifest(folder)
    if manifest.error or manifest.tuning:
        raise InputError(f"{folder} holds no test predictions: it failed, or was a --validate run.")
    for cell in manifest.cells:
        stored = read_predictions(folder / cell.file)
        rows_by_surgery(folder, dataset, list(stored))
        rows = {
            name: of if isinstance(of, Boxes) else FrameRows(keyframes, of)
            for name, (keyframes, of) in stored.items()
        }
        yield Parsed(folder, dataset.task(cell.task), rows)
