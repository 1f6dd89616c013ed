"""Merging, rebuilding, removing and pruning results."""

import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from surgboard.errors import InputError, first_few, suggestion
from surgboard.files.atomic import remove, replacing
from surgboard.jobs.attempt import is_running
from surgboard.jobs.freshness import Freshness
from surgboard.store.database import discard
from surgboard.store.evaluation import on_same_labels, stored_predictions
from surgboard.store.manifest import CURVE, MANIFEST, PRUNED, WORKDIR, Manifest, read_manifest
from surgboard.workspace import Workspace


@dataclass
class Merged:
    added: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    unscorable: list[str] = field(default_factory=list)
    """Of a dataset that is not here, or that has other labels here."""


def merge(workspace: Workspace, sources: Sequence[Path]) -> Merged:
    """Every run is checked before any is copied. Scores are never taken over, only predictions."""
    Freshness.of(workspace)
    merged, new = Merged(), {}
    for folder in (folder for source in sources for folder in _run_folders(source)):
        run, target = read_manifest(folder), workspace.store.runs
        dataset = workspace.dataset_if_present(run.dataset)
        if (target / run.id).exists() and read_manifest(target / run.id) != run:
            raise InputError(f"{folder} and {target / run.id} are different runs with one id.")
        if (target / run.id).exists() or run.id in new:
            merged.known.append(run.id)
        elif dataset is None or not on_same_labels(run, dataset):
            merged.unscorable.append(run.id)
        else:
            _refuse_links(folder)
            for cell in () if run.error else run.cells:
                stored_predictions(folder, run, cell, dataset)
            new[run.id] = folder
    if merged.unscorable and not new and not merged.known:
        raise InputError(
            f"{first_few(merged.unscorable, 3)} cannot be scored here: their dataset has another "
            "name, other labels or other folds in this workspace."
        )
    for id, folder in new.items():
        with replacing(workspace.store.runs / id) as draft:
            shutil.copytree(folder, draft, copy_function=shutil.copyfile)
        merged.added.append(id)
    Freshness.of(workspace)
    return merged


def _run_folders(source: Path) -> list[Path]:
    for pattern in ("", "*/", "runs/*/", "results/runs/*/"):
        found = [
            of.parent
            for of in source.glob(pattern + MANIFEST)
            if not of.parent.name.startswith(".")
        ]
        if found:
            return sorted(found)
    raise InputError(f"{source} holds no run folder. Give a workspace, its results, or one run.")


def _refuse_links(folder: Path) -> None:
    for path in folder.rglob("*"):
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            raise InputError(
                f"{path} is a link or a device, which could reach outside its run folder."
            )


def rebuild(workspace: Workspace) -> int:
    """Makes the database anew from the run folders, and returns how many there are."""
    workspace.store.read_folders(workspace.store.run_ids())  # refuses those of a newer version
    discard(workspace.store.database)
    return len(Freshness.of(workspace).manifests)


def runs_named(freshness: Freshness, name: str, dataset: str | None = None) -> list[Manifest]:
    found = [run for run in freshness.manifests if run.method == name or run.id == Path(name).name]
    found = [run for run in found if dataset in (None, run.dataset)]
    if not found:
        methods = dict.fromkeys(run.method for run in freshness.manifests)
        raise InputError(f"No stored run matches {name!r}. {suggestion(name, methods)}")
    return found


def remove_runs(workspace: Workspace, runs: Iterable[Manifest]) -> None:
    for run in runs:
        # Hidden first, so that a kill leaves no half of a run in sight.
        remove(
            (workspace.store.runs / run.id).rename(
                workspace.store.runs / f".{uuid.uuid4().hex}.removed"
            )
        )
    Freshness.of(workspace)


def prunable(freshness: Freshness, *, unfinished: bool = False) -> list[Path]:
    """The models of stale runs, whose predictions, log and loss curve stay."""
    workspace = freshness.workspace
    store, paths = workspace.store, list(workspace.store.runs.glob(".*.removed"))
    for run in freshness.manifests:
        if workspace.dataset_if_present(run.dataset) and not freshness.is_fresh(run):
            folder = store.runs / run.id
            paths += [
                of
                for of in (*folder.glob(f"{WORKDIR}/*"), *folder.glob("shared"))
                if of.name != CURVE
            ]
    pending = [of for of in store.pending.glob("*") if of.is_dir()] if unfinished else []
    return paths + [folder for folder in pending if not is_running(folder)]


def prune(workspace: Workspace, paths: Iterable[Path]) -> None:
    runs = workspace.store.runs
    for path in paths:
        if path.is_relative_to(runs) and path.parent != runs:
            (runs / path.relative_to(runs).parts[0] / PRUNED).touch()
        if path.parent != workspace.store.pending or not is_running(path):
            remove(path)
