"""Scoring other people's predictions, and recording them as a method's result."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict

from surgboard.datasets.dataset import Dataset
from surgboard.errors import InputError, first_few
from surgboard.files.atomic import replacing
from surgboard.jobs.freshness import Freshness
from surgboard.method import check_name
from surgboard.predictions.archive import write_predictions
from surgboard.predictions.intake import FoldPredictions
from surgboard.scoring.coco import coco_metrics
from surgboard.scoring.fold import Scores, score_fold
from surgboard.settings import read_toml, typed
from surgboard.store.manifest import Cell, Facts, Manifest, new_id, now, write_manifest
from surgboard.workspace import Workspace


def score_predictions(dataset: Dataset, given: FoldPredictions, *, coco: bool = False) -> Scores:
    truth = dataset.truth(given.fold, given.task.name)
    scores = score_fold(truth, given.surgeries, len(given.task.classes))
    if coco and given.task.has_boxes:
        scores.metrics.update(coco_metrics(truth, given.surgeries))
    return scores


class _Declared(Struct, forbid_unknown_fields=True):
    description: str = ""
    link: str | None = None
    pretraining: str | None = None
    lookahead: Annotated[float, Meta(ge=0)] | None = None
    saw_test_data: bool = False


def declared_facts(paths: Sequence[Path], given: Mapping[str, object]) -> Facts:
    """From a `method.toml` in a submitted folder, unless they are given outright."""
    notes = [path / "method.toml" for path in paths if (path / "method.toml").is_file()]
    table = {key: value for note in notes for key, value in read_toml(note).items()}
    table |= {key: value for key, value in given.items() if value is not None}
    return Facts(**asdict(typed(table, _Declared, "", notes[0] if notes else "The method's facts")))


def submit(
    workspace: Workspace,
    dataset: Dataset,
    given: Sequence[FoldPredictions],
    method: str,
    *,
    seed: int = 0,
    facts: Facts | None = None,
    replace: bool = False,
) -> Manifest:
    """All the files become one run folder, so a submission is stored whole or not at all."""
    from filelock import FileLock

    check_name(method)
    manifest = Manifest(
        id=new_id(method, dataset.name, "submitted"),
        origin="submitted",
        created=now(),
        method=method,
        dataset=dataset.name,
        seed=seed,
        cells=[Cell(of.fold.name, of.task.name) for of in given],
        data=dataset.fingerprint,
        facts=facts or Facts(),
    )
    Freshness.of(workspace)  # refuses a newer workspace before anything is written
    workspace.store.folder.mkdir(exist_ok=True)
    with FileLock(workspace.store.folder / "submit.lock"):
        _refuse_clash(Freshness.of(workspace), manifest, replace)
        with replacing(workspace.store.runs / manifest.id) as draft:
            for cell, of in zip(manifest.cells, given, strict=True):
                truth = dataset.truth(of.fold, of.task.name)
                keyframes = {name: labels.keyframes for name, labels in truth.items()}
                write_predictions(draft / cell.file, of.surgeries, keyframes)
            write_manifest(draft, manifest)
    return manifest


def _refuse_clash(freshness: Freshness, new: Manifest, replace: bool) -> None:
    for old in freshness.manifests:
        if (old.method, old.dataset) != (new.method, new.dataset) or not freshness.is_fresh(old):
            continue
        if old.origin == "run":
            raise InputError(f"{new.method} has been run here. Submit under another name.")
        shared = [f"{of.task} {of.fold}" for of in old.cells if of in new.cells]
        if shared and old.seed == new.seed and not replace:
            raise InputError(
                f"{new.method} already has {first_few(shared)} on {new.dataset}. Add --replace to "
                "replace that, or --seed for another seed."
            )
