"""What the commands do, from Python, with pandas frames as results."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from surgboard.commands import overview
from surgboard.commands.applied_files import task_files, timeline_name, timeline_table
from surgboard.commands.arguments import (
    Predictions,
    as_list,
    checked_predictions,
    paths_in,
    request_for,
    row_names,
)
from surgboard.commands.exporting import export_results, export_templates
from surgboard.commands.kit.scaffold import list_plugin, new_plugin
from surgboard.commands.setup.adding import add_dataset
from surgboard.commands.setup.checking import check_dataset
from surgboard.commands.setup.fetching import fetch_dataset
from surgboard.commands.setup.start import start_workspace
from surgboard.commands.submission import declared_facts, score_predictions, submit
from surgboard.commands.upkeep import caches, keeping, renaming, vouching
from surgboard.data.dataset import Dataset
from surgboard.errors import JobFailed
from surgboard.execution.applying import apply_runs, new_surgery
from surgboard.execution.devices import choose_devices
from surgboard.execution.estimate import estimate
from surgboard.execution.local import Report, run_plan
from surgboard.execution.logs import find_log
from surgboard.execution.process import Watch
from surgboard.execution.slurm import asks_for_gpus, submit_plan
from surgboard.execution.untrained import cost_rows
from surgboard.files.account import Account
from surgboard.planning.plan import Plan, make_plan
from surgboard.planning.workspace import Workspace
from surgboard.results.choosing import chosen_results, select
from surgboard.results.indexing import index_runs
from surgboard.results.rows import RESULT_COLUMNS, SCORE_COLUMNS, Row, result_rows, score_rows
from surgboard.results.standings import current_standings

_JOB_COLUMNS = ["method", "dataset", "fold", "seed", "validate", "tasks"]


class Bench:
    """A workspace, with a method for each command that sets up, runs, scores or maintains it.

    Wherever a list is asked for, a single name or number will do. Bad input raises `InputError`.
    """

    def __init__(self, folder: str | Path = ".") -> None:
        """Opens the workspace that holds this folder."""
        self.workspace = Workspace.find(folder)

    @classmethod
    def init(cls, folder: str | Path = ".", *, demo: bool = False, github: bool = False) -> "Bench":
        """Starts a workspace, as `bench init` does, and opens it."""
        start_workspace(Path(folder), demo=demo, github=github)
        return cls(folder)

    def add_dataset(self, path: str | Path, name: str | None = None, **settings: Any) -> Dataset:
        """As `bench data add`. `settings` are those of `--set`, such as `fps=25`."""
        added = add_dataset(self._reopened(), Path(path), name, settings)
        return self._reopened().dataset(added.name)

    def fetch_dataset(self, kind: str, *, mirror: str | None = None) -> str:
        """As `bench data fetch`. Returns where the labels are, or how to get them."""
        said, _ = fetch_dataset(self._reopened(), kind, mirror)
        self._reopened()
        return said

    def check_dataset(self, name: str, *, quick: bool = False) -> pd.DataFrame:
        """As `bench data check`: a row for each problem and each note."""
        found = check_dataset(self._reopened().dataset(name), decode=not quick)
        rows = [("problem", problem) for problem in found.problems]
        rows += [("note", note) for note in found.notes]
        return pd.DataFrame(rows, columns=["kind", "finding"])

    def dataset(self, name: str) -> Dataset:
        """Its labels and folds. It is read once, so that `score` is quick in a training loop."""
        return self.workspace.dataset(name)

    def datasets(self) -> pd.DataFrame:
        """The datasets that `bench list` shows."""
        return pd.DataFrame(overview.listed_datasets(self._reopened()))

    def methods(self) -> pd.DataFrame:
        """The methods that `bench list` shows, with the datasets on which each can run."""
        workspace = self._reopened()
        return pd.DataFrame(
            overview.listed_methods(workspace, overview.plan_for_everything(workspace))
        )

    def params(self, method: str, task: str = "", dataset: str = "") -> dict[str, Any]:
        """A row's parameters, as `bench list METHOD` shows them."""
        return self._reopened().variant(method).params(dataset, (task,))

    def new_plugin(self, name: str, kind: str = "method", *, package: bool = False) -> list[Path]:
        """As `bench new`. Returns the files that it wrote. `check_plugin` is `bench check`."""
        return new_plugin(self._reopened(), name, kind, package=package)

    def add_plugin(self, path: str | Path) -> None:
        """Lists a plugin's file or folder in `bench.toml`, if it is not there yet."""
        list_plugin(self._reopened(), Path(path))

    def run(
        self,
        *methods: str,
        devices: Sequence[str] = (),
        jobs: int | None = None,
        debug: bool = False,
        **selection: Any,
    ) -> pd.DataFrame:
        """As `bench run`, or with no methods as `bench run --all`. Returns all current results.

        `selection` takes the lists `datasets`, `tasks`, `folds`, `seeds`, `train_shares` and
        `trained_on`; `validate=True`; and a `grid` such as `{"lr": [0.1, 0.01]}`.
        If a job fails, this raises `JobFailed` once the others have finished.
        """
        chosen, report = choose_devices(as_list(devices), jobs), Report()
        plan = self._plan(methods, selection, has_gpu=chosen[0].is_or_should_be_gpu)
        run_plan(plan, chosen, report, debug=debug)
        if report.failed:
            raise JobFailed("\n".join(f"{job}: {cause}" for job, cause in report.failed.items()))
        return self.results(validate=selection.get("validate", False))

    def plan(self, *methods: str, **selection: Any) -> pd.DataFrame:
        """As `bench status`: each job with its `state`. `selection` is as for `run`."""
        plan = self._plan(methods, selection, has_gpu=choose_devices()[0].name != "cpu")
        rows = [(*job.slot, job.reason or "fresh") for job in plan.todo + plan.fresh]
        return pd.DataFrame(rows, columns=[*_JOB_COLUMNS, "state"])

    def estimate(
        self, *methods: str, devices: Sequence[str] = (), **selection: Any
    ) -> pd.DataFrame:
        """As `bench run --dry-run`: the `seconds` of each job. `attrs` has the bytes on disk."""
        device = choose_devices(as_list(devices))[0]
        plan = self._plan(methods, selection, has_gpu=device.name != "cpu")
        if not plan.todo:
            return pd.DataFrame(columns=[*_JOB_COLUMNS, "seconds"])
        found = estimate(plan, device)
        rows = [(*job.slot, seconds) for job, seconds in found.seconds.items()]
        frame = pd.DataFrame(rows, columns=[*_JOB_COLUMNS, "seconds"])
        frame.attrs = {key: value for key, value in vars(found).items() if key != "seconds"}
        return frame

    def send_to_slurm(self, *methods: str, **selection: Any) -> pd.DataFrame:
        """As `bench run --slurm`: returns at once, with the `slurm_id` of each job."""
        plan = self._plan(methods, selection, has_gpu=asks_for_gpus(self._reopened()))
        rows = [(*job.slot, id) for job, id, _ in submit_plan(plan)]
        return pd.DataFrame(rows, columns=[*_JOB_COLUMNS, "slurm_id"])

    def log(self, run: str | None = None) -> Path:
        """The file that `bench logs` prints."""
        return find_log(self._reopened(), run)

    def cost(
        self,
        *methods: str,
        dataset: str | None = None,
        task: str | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
        devices: Sequence[str] = (),
    ) -> pd.DataFrame:
        """As `bench cost`: a row for each stage of each method."""
        rows, device = row_names(methods, grid), choose_devices(as_list(devices), 1)[0]
        return pd.DataFrame(cost_rows(self._reopened(), rows, dataset, task, device))

    def predict(
        self,
        run: str,
        video: str | Path,
        *,
        dataset: str | None = None,
        fold: str | None = None,
        seed: int | None = None,
        task: str | None = None,
        fps: float | None = None,
        rate: float = 1.0,
        devices: Sequence[str] = (),
    ) -> dict[str, Any]:
        """As `bench predict`. By task, a pandas frame or label maps; and a `timeline`."""
        snapshot, surgery = index_runs(self._reopened()), new_surgery(Path(video), fps)
        results = chosen_results(snapshot, run, dataset, fold, seed, task)
        device = choose_devices(as_list(devices), 1)[0]
        applied = apply_runs(snapshot, results, surgery, rate, device, Watch())
        found: dict[str, Any] = {}
        for own, prediction in applied.predictions.items():
            found[own.name] = prediction
            if "table" in own.rules.formats(own):
                (table,) = task_files(applied, own).values()
                found[own.name] = pd.read_csv(io.BytesIO(table))
        if timeline := timeline_table(applied):
            found[timeline_name(applied)] = pd.read_csv(io.BytesIO(timeline))
        return found

    def score(
        self,
        predictions: Predictions,
        dataset: str,
        *,
        coco: bool = False,
        per_class: bool = False,
        **hints: Any,
    ) -> pd.DataFrame:
        """As `bench score`. Give files, or a dict from each surgery to what `predict` would return.

        `hints` are the command's options: `task`, `fold`, `numbering`, `images`, `ignore`,
        `classes`, and `columns` such as `{"frame": "idx"}`. The result's `attrs["read"]` says how
        the files were read.
        """
        data, rows, account = self.dataset(dataset), [], Account()
        for given in checked_predictions(predictions, data, hints, account):
            scores = score_predictions(given, coco=coco)
            rows += list(score_rows(data, given.task.name, given.fold, scores, per_class=per_class))
        frame = _frame(rows, SCORE_COLUMNS)
        frame.attrs["read"] = account.lines()
        return frame

    def submit(
        self,
        predictions: Predictions,
        dataset: str,
        method: str,
        *,
        seed: int = 0,
        replace: bool = False,
        facts: Mapping[str, Any] | None = None,
        **hints: Any,
    ) -> pd.DataFrame:
        """As `bench submit`, with the arguments of `score`. Returns the row's results.

        `facts` takes `description`, `link`, `pretraining`, `has_seen`, `lookahead`, `parameters`,
        `macs` and `saw_test_data`, as a `method.toml` does.
        """
        data = self.dataset(dataset)
        given = checked_predictions(predictions, data, hints, Account())
        known = declared_facts(paths_in(predictions), facts or {})
        submit(self.workspace, data, given, method, seed=seed, facts=known, replace=replace)
        return self.results(method, datasets=dataset)

    def results(
        self, *methods: str, per_class: bool = False, metric: str | None = None, **selection: Any
    ) -> pd.DataFrame:
        """As `bench results --json`: a row for each method, task, fold, seed and metric.

        `selection` is as for `run`. With a `metric`, only the tasks that have it are given, and
        `rank` goes by it. Leave the rows whose `seed_counts` is false out of any mean: their
        seed lacks a fold.
        """
        asked, snapshot = request_for(methods, selection), index_runs(self._reopened())
        standings = current_standings(snapshot, validate=asked.validate, metric=metric)
        chosen = select(snapshot, standings, asked.methods, asked.datasets, asked.tasks)
        wanted = {
            "fold": asked.folds,
            "seed": asked.seeds,
            "train_share": asked.train_shares,
            "trained_on": asked.trained_on,
        }
        rows = [
            row
            for row in result_rows(chosen, per_class=per_class)
            if all(row[column] in values for column, values in wanted.items() if values)
        ]
        return _frame(rows, RESULT_COLUMNS)

    def export(
        self,
        run: str,
        out: str | Path,
        format: str | None = None,
        *,
        dataset: str | None = None,
        fold: str | None = None,
        seed: int | None = None,
        task: str | None = None,
    ) -> list[Path]:
        """As `bench export`. Returns the files that it wrote."""
        snapshot = index_runs(self._reopened())
        results = chosen_results(snapshot, run, dataset, fold, seed, task)
        exported = export_results(snapshot, results, format, Path(out))
        for note in exported.notes:
            warnings.warn(note, stacklevel=2)
        return exported.files

    def export_templates(
        self, dataset: str, out: str | Path, *, fold: str | None = None, task: str | None = None
    ) -> list[Path]:
        """As `bench export --template`."""
        return export_templates(self.dataset(dataset), task, fold, Path(out))

    def merge(self, *folders: str | Path) -> list[str]:
        """As `bench store merge`. Returns the names of the runs that it added."""
        return keeping.merge(self._reopened(), [Path(folder) for folder in folders]).added

    def rebuild(self) -> None:
        """As `bench store rebuild`."""
        keeping.rebuild(self._reopened())

    def remove(self, run: str, dataset: str | None = None) -> None:
        """As `bench store remove`, without asking first."""
        snapshot = index_runs(self._reopened())
        keeping.remove_runs(snapshot, keeping.runs_named(snapshot, run, dataset))

    def keep(self, method: str, dataset: str | None = None, *, models: bool = False) -> None:
        """As `bench store keep`."""
        vouching.keep(index_runs(self._reopened()), method, dataset, models=models)

    def rename(self, old: str, new: str) -> None:
        """As `bench store rename`."""
        renaming.rename(index_runs(self._reopened()), old, new)

    def prune(self, *, unfinished: bool = False) -> None:
        """As `bench store prune`, without asking first."""
        snapshot = index_runs(self._reopened())
        keeping.prune(self.workspace, keeping.prunable(snapshot, unfinished=unfinished))

    def cache_sizes(self) -> dict[str, int]:
        """As `bench cache list`: the bytes of each part."""
        return caches.cache_sizes(self._reopened())

    def move_cache(self, folder: str | Path) -> None:
        """As `bench cache move`."""
        caches.move_cache(self._reopened(), Path(folder))
        self._reopened()

    def clear_cache(self) -> None:
        """As `bench cache clear`."""
        caches.clear_cache(self._reopened())
        self._reopened()

    def _reopened(self) -> Workspace:
        """Settings, plugins and labels may have been edited since the last call."""
        self.workspace = Workspace.find(self.workspace.root)
        return self.workspace

    def _plan(self, methods: Sequence[str], selection: Mapping[str, Any], *, has_gpu: bool) -> Plan:
        request = request_for(methods, selection)
        plan = make_plan(index_runs(self._reopened()), request, has_gpu=has_gpu)
        for problem in self.workspace.problems:
            warnings.warn(problem, stacklevel=3)
        return plan


def _frame(rows: list[Row], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(columns))
