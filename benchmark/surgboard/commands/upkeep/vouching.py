"""`bench store keep`: the user's word that an edit did not change what some runs mean."""

import dataclasses
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from surgboard.errors import InputError, suggestion
from surgboard.execution.attempt import only_one
from surgboard.execution.process import Watch
from surgboard.execution.resuming import can_predict_again, copy_model
from surgboard.execution.unfinished import (
    carry_over,
    has_model,
    is_running,
    set_aside,
    unfinished_jobs,
)
from surgboard.methods.plugins.loading import imported
from surgboard.methods.row_names import split_overrides
from surgboard.planning.changes import as_last_vouched, changes_between
from surgboard.planning.plan import folder_name
from surgboard.planning.recipes import Fit
from surgboard.planning.snapshot import Snapshot
from surgboard.records.amending import amend
from surgboard.records.combining import with_all_pretraining
from surgboard.records.evaluation import can_be_scored
from surgboard.records.manifest import Amendments, Manifest, Voucher
from surgboard.records.runs import Slot, slot_of


@dataclass(frozen=True)
class Kept:
    run: Manifest
    folder: Path
    finished: bool
    """Otherwise only its training is kept, and the next `bench run` goes on from that."""
    changes: list[str]


def keep(
    snapshot: Snapshot, name: str, dataset: str | None = None, *, models: bool = False
) -> list[Kept]:
    """Vouches for a row's latest stale runs and unfinished trainings, or for none of them.

    The rows that `--set` made from it follow.
    With `models`, finished runs are kept only as trained models, which predict again.
    """
    workspace = snapshot.workspace
    stored = [(workspace.store.runs / run.id, run) for run in snapshot.runs if run.recipe]
    jobs = unfinished_jobs(workspace, snapshot.runs)
    names = dict.fromkeys(
        own for _, run in [*stored, *jobs] for own in (run.method, split_overrides(run.method)[0])
    )
    if name not in names:
        raise InputError(f"No run is named {name!r}. {suggestion(name, names)}")
    trainings = [Kept(run, folder, True, []) for folder, run in stored if not run.error]
    trainings += [Kept(run, folder, False, []) for folder, run in jobs if has_model(folder)]
    stale = [
        dataclasses.replace(training, changes=changes)
        for training in trainings
        if name in (training.run.method, split_overrides(training.run.method)[0])
        and training.run.dataset in ([dataset] if dataset else snapshot.workspace.settings.datasets)
        and snapshot.freshness.current(slot_of(training.run)) is None
        and (changes := snapshot.freshness.own_changes(training.run))
    ]
    chosen = _of_the_latest_version(stale)
    if not chosen:
        raise InputError(f"{name} has no run that an edit of its own made stale. See: bench status")
    fits = [_checked_fit(snapshot, kept, chosen, models) for kept in chosen]
    done = []
    for kept, fit in zip(chosen, fits, strict=True):
        # The page says all that differs from what ran, not only what differs from the last voucher.
        kept = dataclasses.replace(kept, changes=snapshot.freshness.changes(kept.run))
        if kept.finished and not models:
            vouch(snapshot, kept.run, fit, kept.changes)
        else:
            _keep_training(kept, fit)
            kept = dataclasses.replace(kept, finished=False)
        done.append(kept)
    return done


def vouch(snapshot: Snapshot, run: Manifest, fit: Fit, changes: list[str]) -> None:
    """Makes a finished run count for the inputs that it would have today."""
    paths = {name: snapshot.sources.path(run, name) for name in as_last_vouched(run).sources}
    # The edit may have moved code into a new file.
    with imported(fit.variant.plugin) as plugin:
        paths |= {fit.roots.name(file): Path(file) for file in plugin.files}
    sources, meanings = {}, dict(fit.meanings)
    for name, path in paths.items():
        if path:
            sources[name] = snapshot.sources.content(path)
            meanings[name] = snapshot.sources.meaning(path) or sources[name]
    assert run.recipe is not None
    # A path that the job wrote to was no input then, and is none now.
    outputs = {label for label in fit.recipe.files if run.wrote and label not in run.recipe.files}
    digests = {label: value for label, value in fit.recipe.files.items() if label not in outputs}
    voucher = Voucher(
        changes, replace(fit.recipe, files=digests), fit.data_for(run), sources, meanings
    )
    facts = with_all_pretraining(fit.facts, run.facts)  # the edit may have been to these

    def change(known: Amendments) -> Amendments:
        return replace(known, vouchers=[*known.vouchers, voucher], facts=facts)

    amend(fit.workspace.store.runs / run.id, change)


def _of_the_latest_version(stale: list[Kept]) -> list[Kept]:
    """One for each fold and seed. Runs from before an earlier edit stay stale, so none mix."""
    fits: dict[object, list[Kept]] = defaultdict(list)
    for kept in sorted(stale, key=lambda kept: kept.run.created):
        fits[kept.run.method, kept.run.dataset, kept.run.validate, kept.run.tasks].append(kept)
    chosen: dict[Slot, Kept] = {}
    for trainings in fits.values():
        latest = as_last_vouched(trainings[-1].run)
        for kept in trainings:
            if not changes_between(as_last_vouched(kept.run), latest):
                chosen.setdefault(slot_of(kept.run), kept)
    return list(chosen.values())


def _checked_fit(snapshot: Snapshot, kept: Kept, chosen: list[Kept], models: bool) -> Fit:
    run, fit = kept.run, snapshot.fits.of_run(kept.run)
    refusal = f"{run.method} on {run.dataset} cannot be kept"
    if fit is None:
        raise InputError(f"{refusal}: its plugin or its dataset is not here.")
    if not can_be_scored(run, fit.dataset) or not fit.is_possible or not _same_training(run, fit):
        raise InputError(f"{refusal}: {'; '.join(kept.changes)}. Run it again.")
    also_kept = set() if models else {other.run.id for other in chosen if other.finished}
    if stale_needs := snapshot.freshness.need_changes(
        replace(run, needs=list({*run.needs} - also_kept))
    ):
        raise InputError(f"{refusal}: {stale_needs[0]}. Keep that first.")
    if is_running(fit.workspace.store.pending / folder_name(slot_of(run))):
        raise InputError(f"{refusal} while it is running. Stop it first.")
    if kept.finished and models and not can_predict_again(run, fit):
        raise InputError(f"{refusal} as a model: it has no load=, or its model has been pruned.")
    return fit


def _same_training(run: Manifest, fit: Fit) -> bool:
    """No word can make a model that had other training surgeries count for these."""
    assert run.recipe is not None
    if run.recipe.regime != fit.regime:
        return False
    fold = fit.fold(run.cells[0].fold, run.seed, validate=run.validate)
    return fit.regime is None or run.trained_with == list(fold.train)


def _keep_training(kept: Kept, fit: Fit) -> None:
    store = fit.workspace.store
    folder = store.pending / folder_name(slot_of(kept.run))
    with only_one(folder, Watch()):
        if kept.folder != folder:
            set_aside(store, folder)
            if kept.finished:
                copy_model(kept.folder, kept.run, folder)
            else:
                kept.folder.rename(folder)
        changes = list(dict.fromkeys([*kept.run.trained_before, *kept.changes]))
        carry_over(folder, replace(kept.run, trained_before=changes), fit)
