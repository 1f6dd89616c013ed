"""What a fresh workspace needs to give a row's results again."""

from collections.abc import Sequence
from dataclasses import dataclass

from surgboard.files.settings import Table
from surgboard.methods.plugins.loading import PluginRef
from surgboard.methods.row_names import split_overrides
from surgboard.planning.snapshot import Snapshot
from surgboard.records.manifest import Manifest

_OF_NO_EFFECT = ("title", "description", "link", "python", "slurm")
"""They are for readers, or for one machine."""


@dataclass(frozen=True)
class Selection:
    """One `bench run`."""

    tasks: tuple[str, ...]
    folds: tuple[str, ...]
    """Empty if it is all of them."""
    seeds: tuple[int, ...]


@dataclass(frozen=True)
class Reproduction:
    datasets: list[str]
    """The one that it is tested on comes first."""
    plugins: list[PluginRef | str]
    """Those that are not built in. A method whose plugin is not here is given by its name."""
    methods: dict[str, Table]
    selections: list[Selection]


def reproduction(snapshot: Snapshot, runs: Sequence[Manifest]) -> Reproduction:
    """Of one row's runs on one dataset, with all the runs that they need."""
    workspace, pipeline = snapshot.workspace, {run.id: run for run in runs}
    for run in (waiting := list(runs)):
        needed = [snapshot.runs.by_id[id] for id in run.needs if id not in pipeline]
        pipeline |= {own.id: own for own in needed}
        waiting += needed
    datasets = [runs[0].dataset]
    for fit in filter(None, map(snapshot.fits.of_run, pipeline.values())):
        datasets += filter(None, [fit.variant.settings.trained_on, *fit.pretrain_on])
    datasets = [name for name in dict.fromkeys(datasets) if name in workspace.settings.datasets]
    methods: dict[str, Table] = {}
    for run in pipeline.values():
        if run.recipe:
            _add_tables(snapshot, run.method, datasets, methods)
    return Reproduction(
        datasets,
        _plugins(snapshot, list(pipeline.values()), datasets),
        methods,
        _selections(snapshot, runs),
    )


def _add_tables(snapshot: Snapshot, row: str, datasets: list[str], found: dict[str, Table]) -> None:
    """The row's own table, after those of its bases."""
    tables = snapshot.workspace.settings.methods
    name = row if row in tables else split_overrides(row)[0]
    if name not in tables or name in found:
        return
    table = {key: value for key, value in tables[name].items() if key not in _OF_NO_EFFECT}
    by_dataset = table.pop("datasets", {})
    if used := {key: value for key, value in by_dataset.items() if key in datasets}:
        table["datasets"] = used
    if table:
        found[name] = table
    if "base" in table:
        _add_tables(snapshot, table["base"], datasets, found)


def _plugins(
    snapshot: Snapshot, runs: Sequence[Manifest], datasets: Sequence[str]
) -> list[PluginRef | str]:
    workspace = snapshot.workspace
    used = [("method", run.recipe.base) for run in runs if run.recipe]
    for dataset in filter(None, map(workspace.dataset_if_present, datasets)):
        used += [("dataset", dataset.kind)]
        used += [("kind of task", task.scored_as) for task in dataset.tasks]
    owners = dict.fromkeys(workspace.catalogue.owners.get(key, key[1]) for key in used)
    return [owner for owner in owners if isinstance(owner, str) or not owner.built_in]


def _selections(snapshot: Snapshot, runs: Sequence[Manifest]) -> list[Selection]:
    """Tasks that were fitted apart are run apart, since one fit of both may give other scores."""
    folds: dict[tuple[tuple[str, ...], int], list[str]] = {}
    for run in runs:
        folds.setdefault((run.tasks, run.seed), []).extend(cell.fold for cell in run.cells)
    seeds: dict[tuple[tuple[str, ...], tuple[str, ...]], list[int]] = {}
    for (tasks, seed), names in folds.items():
        dataset = snapshot.workspace.dataset(runs[0].dataset).for_task(tasks[0])
        is_whole = set(names) == {fold.name for fold in dataset.folds}
        seeds.setdefault((tasks, () if is_whole else tuple(dict.fromkeys(names))), []).append(seed)
    return [Selection(*key, tuple(sorted(own))) for key, own in seeds.items()]
