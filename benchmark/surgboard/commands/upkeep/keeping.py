"""Merging, rebuilding, removing and pruning results."""

import shlex
import shutil
import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from surgboard.errors import InputError, first_few, suggestion
from surgboard.execution.attempt import SCAFFOLDING
from surgboard.execution.unfinished import is_running, job_folders
from surgboard.files.atomic import remove, replacing
from surgboard.methods.curves import LOSS_FILE, VALUES_FILE
from surgboard.methods.variants import stated_settings
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.amending import amend, amended, read_run, write_amendments
from surgboard.records.combining import with_all_pretraining
from surgboard.records.database import discard
from surgboard.records.evaluation import can_be_scored, stored_predictions
from surgboard.records.format_1 import Translator, has_joint_fingerprint
from surgboard.records.manifest import (
    AMENDMENTS,
    LOG,
    MANIFEST,
    MODEL_FILES,
    PRUNED,
    SHARED,
    WORKDIR,
    Amendments,
    Manifest,
    read_manifest,
)
from surgboard.results.catching_up import with_news
from surgboard.results.facts import tables_around, with_stated
from surgboard.results.indexing import index_runs
from surgboard.results.trying import family_of, settings_tried

_IN_A_RUN = {MANIFEST, AMENDMENTS, LOG, MODEL_FILES, PRUNED, SHARED, WORKDIR, "predictions"}


@dataclass
class Merged:
    added: list[str] = field(default_factory=list)
    known: list[str] = field(default_factory=list)
    unscorable: list[str] = field(default_factory=list)
    """Of a dataset that is not here, or that has other labels here."""


def merge(workspace: Workspace, sources: Sequence[Path]) -> Merged:
    """Every run is checked before any is copied. Scores are never taken over, only predictions."""
    here = index_runs(workspace)
    merged, new = Merged(), {}
    news: dict[str, Amendments] = {}
    for folder in (folder for source in sources for folder in _run_folders(source)):
        run, target = read_run(folder), workspace.store.runs
        dataset = workspace.dataset_if_present(run.dataset)
        if dataset and has_joint_fingerprint(run):
            run = amended(run, Translator(dataset).amendments(run, run.amendments))
        if (target / run.id).exists() and read_manifest(target / run.id) != read_manifest(folder):
            raise InputError(f"{folder} and {target / run.id} are different runs with one id.")
        # Its own workspace may have marked it in bench.toml alone.
        facts = with_stated(run.facts, stated_settings(tables_around(folder), run.method))
        if run.id in here.runs.by_id:
            facts = with_all_pretraining(here.runs.by_id[run.id].facts, facts)
        amendments = replace(run.amendments, facts=facts)
        news[run.id] = with_news(amendments, news.get(run.id, Amendments()))
        if (target / run.id).exists() or run.id in new:
            merged.known.append(run.id)
        elif dataset is None or not can_be_scored(run, dataset):
            merged.unscorable.append(run.id)
        else:
            _refuse_links(folder)
            _refuse_two_origins(here, run)
            here.runs.rows[run.method, run.dataset].append(run)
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
            write_amendments(draft, news[id])
        merged.added.append(id)
    for id in merged.known:
        amend(workspace.store.runs / id, partial(with_news, news=news[id]))
    index_runs(workspace)
    return merged


def _run_folders(source: Path) -> list[Path]:
    for pattern in ("", "*/", "runs/*/", "results/runs/*/"):
        found = [
            manifest.parent
            for manifest in source.glob(pattern + MANIFEST)
            if not manifest.parent.name.startswith(".")
        ]
        if found:
            return sorted(found)
    raise InputError(f"{source} holds no run folder. Give a workspace, its results, or one run.")


def _refuse_two_origins(here: Snapshot, run: Manifest) -> None:
    if any(other.origin != run.origin for other in here.runs.rows[run.method, run.dataset]):
        raise InputError(
            f"{run.method} was run in one workspace and submitted in another, and one row cannot "
            f"mean both. Make way with: bench store rename {shlex.quote(run.method)} NEW"
        )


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
    return len(index_runs(workspace).runs)


def runs_named(snapshot: Snapshot, name: str, dataset: str | None = None) -> list[Manifest]:
    found = [run for run in snapshot.runs if run.method == name or run.id == Path(name).name]
    found = [run for run in found if dataset in (None, run.dataset)]
    if not found:
        methods = dict.fromkeys(run.method for run in snapshot.runs)
        raise InputError(f"No stored run matches {name!r}. {suggestion(name, methods)}")
    return found


def remove_runs(snapshot: Snapshot, runs: Sequence[Manifest]) -> None:
    store, ids = snapshot.workspace.store, {run.id for run in runs}
    for run in runs:
        folder = store.runs / run.id
        if foreign := [path.relative_to(folder) for path in _foreign_files(folder, run)]:
            raise InputError(
                f"{folder} holds {first_few(foreign)}, which surgboard did not write. Move that "
                "away first. Nothing was deleted."
            )
    # Deleting unlucky settings or seeds must not make the rest look like all there was.
    tried = settings_tried(snapshot.runs, store.evaluations())
    families = {family_of(run) for run in runs}
    for run in snapshot.runs:
        if run.id not in ids and family_of(run) in families:
            settings = {task: sorted(tried[family_of(run), task]) for task in run.tasks}
            seeds = [gone.seed for gone in runs if _counted_beside(snapshot, gone, run)]
            news = Amendments(removed_settings=settings, removed_seeds=seeds)
            amend(store.runs / run.id, partial(with_news, news=news))
    for id in ids:
        # Hidden first, so that a kill leaves no half of a run in sight.
        remove((store.runs / id).rename(store.runs / f".{uuid.uuid4().hex}.removed"))
    index_runs(snapshot.workspace)


def _counted_beside(snapshot: Snapshot, gone: Manifest, kept: Manifest) -> bool:
    """Whether a run that is removed was another seed of the same result."""
    same_row = (gone.method, gone.dataset, gone.validate) == (
        kept.method,
        kept.dataset,
        kept.validate,
    )
    return same_row and gone.seed != kept.seed and not snapshot.freshness.reasons(gone)


def _foreign_files(folder: Path, run: Manifest) -> list[Path]:
    """What someone else has put into a run's folder."""
    foreign = [path for path in folder.iterdir() if path.name not in {*_IN_A_RUN, *SCAFFOLDING}]
    for inner in ("predictions", SHARED):
        foreign += [path for path in folder.glob(f"{inner}/*") if path.suffix != ".npz"]
    if run.saved is not None:
        foreign += [path for path in folder.glob(f"{WORKDIR}/*") if path.name not in run.saved]
    return [path for path in foreign if not path.name.startswith(".")]


def prunable(snapshot: Snapshot, *, unfinished: bool = False) -> list[Path]:
    """The models of stale runs, and those set aside. Predictions, logs and loss curves stay."""
    workspace, store = snapshot.workspace, snapshot.workspace.store
    paths = list(store.runs.glob(f".{'[0-9a-f]' * 32}.removed"))
    for run in snapshot.runs:
        if not workspace.dataset_if_present(run.dataset) or snapshot.freshness.is_fresh(run):
            continue
        # Both raise for a slip in bench.toml, which makes runs stale only until it is mended.
        if fit := snapshot.fits.of_run(run):
            _ = fit.recipe
        folder = store.runs / run.id
        if not (folder.is_symlink() or (folder / WORKDIR).is_symlink()):
            found = [*folder.glob(f"{WORKDIR}/*"), *folder.glob(SHARED)]
            curves = [folder / WORKDIR / name for name in (LOSS_FILE, VALUES_FILE)]
            kept = {*_foreign_files(folder, run), *curves}
            paths += [path for path in found if path not in kept]
    paths += job_folders(store.set_aside)
    if unfinished:
        paths += [folder for folder in job_folders(store.pending) if not is_running(folder)]
    return paths


def prune(workspace: Workspace, paths: Iterable[Path]) -> None:
    runs = workspace.store.runs
    for path in paths:
        if path.is_relative_to(runs) and path.parent != runs:
            (runs / path.relative_to(runs).parts[0] / PRUNED).touch()
        if path.parent != workspace.store.pending or not is_running(path):
            remove(path)
