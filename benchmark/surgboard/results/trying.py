"""What else was tried for a row: other settings of its method, and seeds that failed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from surgboard.errors import InputError
from surgboard.files.digests import digest
from surgboard.methods.row_names import overridden
from surgboard.planning.changes import as_last_vouched, changes_between, fit_changes
from surgboard.planning.snapshot import Snapshot
from surgboard.records.evaluation import Evaluation
from surgboard.records.manifest import Manifest

Evaluations = Mapping[tuple[str, str, str], Evaluation]
Family = tuple[str, str, str]
"""Dataset, origin, and the plugin's method or the submission's name."""


def family_of(run: Manifest) -> Family:
    recipe = as_last_vouched(run).recipe  # its plugin may have renamed the method
    return run.dataset, run.origin, recipe.base if recipe else run.method


def settings_tried(
    runs: Iterable[Manifest], evaluations: Evaluations
) -> dict[tuple[Family, str], set[str]]:
    """By family and task: a digest for each setting that was scored on the test set.

    Stale, replaced and removed runs count. So does an edit to the code or a new submission, if it
    gave the same fold and seed another score.
    """
    tried: dict[tuple[Family, str], set[str]] = defaultdict(set)
    outcomes: dict[object, set[str]] = defaultdict(set)
    for run in runs:
        family = family_of(run)
        for task, removed in run.amendments.removed_settings.items():
            tried[family, task].update(removed)
        if run.error or run.validate:
            continue
        setting = digest(run.recipe.set_params, run.recipe.version) if run.recipe else ""
        for cell in run.cells:
            labels = run.fingerprint_of(cell.task)
            # With other training data, the same setting has another score.
            regime = run.recipe and run.recipe.regime
            scores = outcomes[family, setting, regime, run.seed, cell, *labels]
            if evaluation := evaluations.get((run.id, cell.fold, cell.task)):
                scores.add(evaluation.scores_json)
            tried[family, cell.task].add(f"{setting}-{max(1, len(scores))}")
    return tried


def failed_seeds(snapshot: Snapshot, counted: list[Manifest], task: str) -> list[int]:
    """Seeds of a row that failed with its present inputs, or whose needed fits did."""
    first = counted[0]
    done = {(run.seed, cell.fold) for run in counted for cell in run.cells if cell.task == task}
    return sorted(
        {
            run.seed
            for method, tasks in _pipeline(snapshot, first, {task})
            for run in snapshot.runs.rows[method, first.dataset]
            if run.error and run.validate == first.validate and tasks & set(run.tasks)
            for cell in run.cells
            if (run.seed, cell.fold) not in done and _still_failed(snapshot, run)
        }
    )


def _pipeline(snapshot: Snapshot, run: Manifest, tasks: set[str]) -> list[tuple[str, set[str]]]:
    links = [(run.method, tasks)]
    for needed in (snapshot.runs.by_id[id] for id in run.needs):
        links += _pipeline(snapshot, needed, set(needed.tasks))
    return links


def _still_failed(snapshot: Snapshot, failed: Manifest) -> bool:
    others = [
        run
        for run in snapshot.runs.rows[failed.method, failed.dataset]
        if run.validate == failed.validate and snapshot.freshness.is_fresh(run)
    ]
    if any(run.seed == failed.seed and set(failed.cells) <= set(run.cells) for run in others):
        return False
    if not snapshot.freshness.reasons(failed):
        return True
    if _failed_where_others_trained(snapshot, failed):
        return True
    # Runs that count only because the user vouched for them bring their failed seeds along.
    vouched = [
        run for run in others if run.tasks == failed.tasks and snapshot.freshness.voucher_of(run)
    ]
    return any(not changes_between(failed, run) for run in vouched)


def _failed_where_others_trained(snapshot: Snapshot, failed: Manifest) -> bool:
    """If only `predict` was edited, the other seeds keep their models. So this failure counts."""
    fit = snapshot.fits.of_run(failed)
    if (
        not (fit and failed.recipe)
        or fit_changes(failed, fit)
        or not snapshot.sources.trains_alike(failed)
    ):
        return False
    row = snapshot.runs.rows[failed.method, failed.dataset]
    finished = [run for run in row if run.recipe and not run.error and run.tasks == failed.tasks]
    return any(not changes_between(failed, run) for run in finished)


def earlier_settings(snapshot: Snapshot, run: Manifest) -> str | None:
    """If a run is stale only because parameters changed: a name with its values, as `m[lr=1]`."""
    if run.error or run.recipe is None or not _only_parameters_changed(snapshot, run):
        return None
    fit = snapshot.fits.of_run(run)
    now = fit.recipe.params if fit else {}
    earlier = {key: value for key, value in run.recipe.params.items() if now.get(key) != value}
    return overridden(run.method, earlier) if earlier else None


def _only_parameters_changed(snapshot: Snapshot, run: Manifest) -> bool:
    if snapshot.freshness.is_fresh(run):
        return True
    try:
        fit = snapshot.fits.of_run(run)
    except InputError:
        return False
    if fit is None or run.recipe is None:
        return False
    recipe = replace(run.recipe, params=fit.recipe.params, needs=fit.recipe.needs, files={})
    needed = [snapshot.runs.by_id.get(id) for id in run.needs]
    return not snapshot.freshness.changes(replace(run, recipe=recipe)) and all(
        other and _only_parameters_changed(snapshot, other) for other in needed
    )
