"""Picking the results that a command names."""

from collections.abc import Sequence
from pathlib import Path

from surgboard.errors import InputError, look_up, suggestion
from surgboard.planning.snapshot import Snapshot
from surgboard.results.standings import Result, Standing, current_standings
from surgboard.tasks.task import USUAL_KINDS


def select(
    snapshot: Snapshot,
    standings: Sequence[Standing],
    methods: Sequence[str] = (),
    datasets: Sequence[str] = (),
    tasks: Sequence[str] = (),
) -> list[Standing]:
    """Those that match. A name that could match nothing is refused."""
    present = snapshot.workspace.present_datasets() if tasks else []
    known = {
        "method with results": (methods, [run.method for run in snapshot.runs]),
        "dataset": (datasets, list(snapshot.workspace.settings.datasets)),
        "task": (tasks, [*USUAL_KINDS, *(name for own in present for name in own.task_names)]),
    }
    for what, (asked, names) in known.items():
        for name in asked:
            look_up(name, dict.fromkeys(names), what)
    return [
        standing
        for standing in standings
        if (not methods or standing.method in methods)
        and (not datasets or standing.dataset.name in datasets)
        and (not tasks or standing.task in tasks)
    ]


def chosen_results(
    snapshot: Snapshot,
    name: str,
    dataset: str | None = None,
    fold: str | None = None,
    seed: int | None = None,
    task: str | None = None,
    *,
    validate: bool = False,
) -> list[Result]:
    """The results of one run folder, or of a method on one dataset, fold and seed."""
    standings = current_standings(snapshot, validate=validate)
    everything = [(own.method, result) for own in standings for result in own.listed]
    found = [
        result
        for row, result in everything
        if (row == name or result.run.id == Path(name).name)
        and dataset in (None, result.run.dataset)
        and fold in (None, result.cell.fold)
        and task in (None, result.cell.task)
        and seed in (None, result.run.seed)
    ]
    if not found:
        methods = dict.fromkeys(row for row, _ in everything)
        hint = "See bench status." if name in methods else suggestion(name, methods)
        raise InputError(
            f"No current {'validation ' if validate else ''}result matches {name!r}. {hint}"
        )
    for option, values in {
        "--dataset": {result.run.dataset for result in found},
        "--seed": {str(result.run.seed) for result in found},
    }.items():
        if len(values) > 1:
            raise InputError(f"Say which with {option}: {', '.join(sorted(values))}.")
    return found
