"""Scoring other people's predictions, and recording them as a method's result."""

from collections.abc import Mapping, Sequence
from functools import reduce
from pathlib import Path

from msgspec import structs

from surgboard.data.dataset import Dataset
from surgboard.errors import InputError, first_few
from surgboard.files.atomic import remove, replacing
from surgboard.files.settings import read_toml
from surgboard.methods.method import check_name
from surgboard.methods.regime import Regime, regime_of
from surgboard.methods.row_names import overridden, split_overrides
from surgboard.methods.variants import stated_settings
from surgboard.planning.overlap import check_has_seen
from surgboard.planning.snapshot import Snapshot
from surgboard.planning.workspace import Workspace
from surgboard.records.combining import filled_in, one_regime
from surgboard.records.facts_note import NOTE, typed_facts
from surgboard.records.manifest import (
    MANIFEST,
    Cell,
    Facts,
    Manifest,
    new_id,
    now,
    write_manifest,
)
from surgboard.results.facts import facts_in_folder
from surgboard.results.indexing import index_runs
from surgboard.tasks.archive import write_predictions
from surgboard.tasks.formats.alignment import FoldPredictions
from surgboard.tasks.metrics import Scores
from surgboard.tasks.scoring import score_tallies, tally_surgeries


def score_predictions(given: FoldPredictions, *, coco: bool = False) -> Scores:
    task = given.task
    scores = score_tallies(task, list(tally_surgeries(task, given.truth, given.surgeries).values()))
    if coco:
        labels = [labels.values for labels in given.truth.values()]
        scores.metrics.update(task.rules.further_metrics(labels, list(given.surgeries.values())))
    return scores


def declared_facts(paths: Sequence[Path], given: Mapping[str, object]) -> Facts:
    """What is given outright, then what a `method.toml` or a run folder among the paths says."""
    outright = {key: value for key, value in given.items() if value is not None}
    found = [typed_facts(outright, "The method's facts")]
    runs: set[Path] = set()
    for path in paths:
        for predictions in [path, *path.rglob("*.npz")]:
            inside = [predictions, *predictions.absolute().parents[:2]]
            runs.update(folder.absolute() for folder in inside if _is_run(folder))
        # `bench export` writes FOLD/TASK.csv, with the note at the top.
        above = [path, *path.absolute().parents[: 1 if path.is_dir() else 2]]
        notes = [folder / NOTE for folder in above if (folder / NOTE).is_file()][:1]
        notes += [note for note in sorted(path.rglob(NOTE)) if note not in notes]
        found += [typed_facts(read_toml(note), note) for note in notes]
    found += map(facts_in_folder, sorted(runs))
    one_file = any(facts.one_file for facts in found)
    return structs.replace(reduce(filled_in, found), one_file=one_file, regime=one_regime(found))


def _is_run(folder: Path) -> bool:
    return (folder / MANIFEST).is_file() and any(folder.glob("predictions/*.npz"))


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
    facts, stated = facts or Facts(), stated_settings(workspace.settings.methods, method)
    check_has_seen(workspace, [*facts.has_seen, *stated.has_seen], method)
    _refuse_another_regime(method, regime_of(stated, method) or Regime(), facts.regime)
    if any(predictions.shares_a_file for predictions in given):
        facts = structs.replace(facts, one_file=True)
    manifest = Manifest(
        id=new_id(method, dataset.name, "submitted"),
        origin="submitted",
        created=now(),
        method=method,
        dataset=dataset.name,
        seed=seed,
        cells=[Cell(predictions.fold, predictions.task.name) for predictions in given],
        data=dataset.fingerprint(predictions.task.name for predictions in given),
        dataset_tasks=list(dataset.task_names),
        facts=facts,
    )
    index_runs(workspace)  # refuses a newer workspace before anything is written
    workspace.store.folder.mkdir(exist_ok=True)
    with FileLock(workspace.store.folder / "submit.lock"):
        snapshot = index_runs(workspace)
        earlier = snapshot.runs.rows[method, dataset.name]
        _refuse_clash(snapshot, earlier, manifest, replace)
        manifest = _following(earlier, manifest)
        with replacing(workspace.store.runs / manifest.id) as draft:
            for cell, predictions in zip(manifest.cells, given, strict=True):
                surgeries = [
                    (name, labels.keyframes, predictions.surgeries[name])
                    for name, labels in predictions.truth.items()
                ]
                write_predictions(draft / cell.file, predictions.task, surgeries)
            write_manifest(draft, manifest)
        _score_or_withdraw(workspace, manifest, given)
    return manifest


def _refuse_another_regime(method: str, named: Regime, declared: Regime | None) -> None:
    if declared and declared != named:
        fitting = overridden(split_overrides(method)[0], declared.overrides())
        raise InputError(
            f"These predictions were {declared}, but {method} is a row that is {named}. "
            f"Submit them as '{fitting}'."
        )


def _score_or_withdraw(
    workspace: Workspace, run: Manifest, given: Sequence[FoldPredictions]
) -> None:
    """Some faults, such as a label map of the wrong size, show only when it is scored."""
    if (error := index_runs(workspace).runs.by_id[run.id].error) is None:
        return
    remove(workspace.store.runs / run.id)
    workspace.store.problems.pop(run.id, None)
    for predictions in given:
        score_predictions(predictions)  # this names the user's own file
    raise InputError(error)


def _following(earlier: list[Manifest], new: Manifest) -> Manifest:
    """With what the row has declared so far, and later than its others whatever the clocks say."""
    declared = [
        # What one task costs says nothing about another.
        run.facts
        if set(new.tasks) <= set(run.tasks)
        else structs.replace(run.facts, parameters=None, macs=None)
        for run in reversed(earlier)
    ]
    facts = reduce(filled_in, declared, new.facts)
    return structs.replace(new, facts=facts, created=now(after=[run.created for run in earlier]))


def _refuse_clash(
    snapshot: Snapshot, earlier: list[Manifest], new: Manifest, replace: bool
) -> None:
    for old in earlier:
        if old.origin == "run":
            raise InputError(f"{new.method} has been run here. Submit under another name.")
        shared = [f"{cell.task} {cell.fold}" for cell in old.cells if cell in new.cells]
        if shared and old.seed == new.seed and snapshot.freshness.is_fresh(old) and not replace:
            raise InputError(
                f"{new.method} already has {first_few(shared)} on {new.dataset}. Add --replace to "
                "replace that, or --seed for another seed."
            )
