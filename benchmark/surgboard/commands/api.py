"""What the commands do, from Python, with pandas frames as results."""

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from surgboard.commands.applied_files import task_files, timeline_name, timeline_table
from surgboard.commands.exporting import export_results
from surgboard.commands.run_folders import read_prediction_files
from surgboard.commands.setup.adding import add_dataset
from surgboard.commands.setup.checking import check_dataset
from surgboard.commands.submission import declared_facts, score_predictions, submit
from surgboard.commands.upkeep import keeping, renaming, vouching
from surgboard.data.dataset import Dataset
from surgboard.errors import InputError, JobFailed
from surgboard.execution.applying import apply_runs, new_surgery
from surgboard.execution.devices import choose_devices
from surgboard.execution.local import Report, run_plan
from surgboard.execution.process import Watch
from surgboard.execution.untrained import cost_rows
from surgboard.files.account import Account
from surgboard.methods.row_names import rows_on_grid
from surgboard.planning.plan import Plan, Request, make_plan
from surgboard.planning.workspace import Workspace
from surgboard.results.choosing import chosen_results
from surgboard.results.indexing import index_runs
from surgboard.results.rows import RESULT_COLUMNS, SCORE_COLUMNS, Row, result_rows, score_rows
from surgboard.results.standings import current_standings
from surgboard.tasks.formats.alignment import FoldPredictions
from surgboard.tasks.formats.intake import take_arrays
from surgboard.tasks.formats.parsed import Hints

Predictions = str | Path | Sequence[str | Path] | Mapping[str, Any]
"""Files, or one task's arrays by surgery."""


class Bench:
    """A workspace. Datasets are read once, so that `score` is quick inside a training loop."""

    def __init__(self, folder: str | Path = ".") -> None:
        self.workspace = Workspace.find(folder)

    def dataset(self, name: str) -> Dataset:
        return self.workspace.dataset(name)

    def plan(self, *methods: str, **selection: Any) -> pd.DataFrame:
        """Each job with its state. `selection` is as for `run`."""
        plan = self._plan(methods, has_gpu=choose_devices()[0].name != "cpu", **selection)
        rows = [(*job.slot, job.reason or "fresh") for job in plan.todo + plan.fresh]
        return pd.DataFrame(
            rows, columns=["method", "dataset", "fold", "seed", "validate", "tasks", "state"]
        )

    def run(
        self, *methods: str, devices: Sequence[str] = (), jobs: int | None = None, **selection: Any
    ) -> pd.DataFrame:
        """Runs what is missing or stale, of all methods if none is named, and returns `results`.

        `selection` takes lists as `datasets`, `tasks`, `folds`, `seeds`, `train_shares` and
        `trained_on`; `validate`; and `grid`, with a list of values for each parameter.
        Raises JobFailed if a job fails, once the others have finished.
        """
        chosen, report = choose_devices(devices, jobs), Report()
        plan = self._plan(methods, has_gpu=chosen[0].is_or_should_be_gpu, **selection)
        run_plan(plan, chosen, report)
        if report.failed:
            raise JobFailed("\n".join(f"{job}: {cause}" for job, cause in report.failed.items()))
        return self.results(validate=selection.get("validate", False))

    def results(
        self, *, validate: bool = False, per_class: bool = False, metric: str | None = None
    ) -> pd.DataFrame:
        """With a `metric`: only the tasks that have it, ranked by it."""
        standings = current_standings(
            index_runs(self._reopened()), validate=validate, metric=metric
        )
        return _frame(result_rows(standings, per_class=per_class), RESULT_COLUMNS)

    def score(
        self,
        predictions: Predictions,
        dataset: str,
        *,
        coco: bool = False,
        per_class: bool = False,
        **hints: Any,
    ) -> pd.DataFrame:
        """`hints` are the command's options: `task` (needed for arrays), `fold`, `numbering`,
        `images`, `columns`, `ignore` and `classes`. `attrs["read"]` says how files were read.
        """
        data, rows, account = self.dataset(dataset), [], Account()
        for given in self._take(predictions, data, hints, account):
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
        """`facts` takes the keys of a `method.toml`, such as `pretraining` and `has_seen`."""
        data = self.dataset(dataset)
        given = self._take(predictions, data, hints, Account())
        known = declared_facts(_paths(predictions), facts or {})
        submit(self.workspace, data, given, method, seed=seed, facts=known, replace=replace)
        results = self.results()
        return results[(results.method == method) & (results.dataset == dataset)]

    def cost(
        self, *methods: str, dataset: str | None = None, task: str | None = None
    ) -> pd.DataFrame:
        return pd.DataFrame(
            cost_rows(self._reopened(), methods, dataset, task, choose_devices()[0])
        )

    def predict(
        self,
        run: str,
        video: str | Path,
        *,
        fps: float | None = None,
        rate: float = 1.0,
        **which: Any,
    ) -> dict[str, Any]:
        """A table for each task, or its label maps. `which` takes `dataset`, `fold` and `seed`."""
        snapshot, surgery = index_runs(self._reopened()), new_surgery(Path(video), fps)
        results = chosen_results(snapshot, run, **which)
        applied = apply_runs(snapshot, results, surgery, rate, choose_devices()[0], Watch())
        found: dict[str, Any] = {}
        for task, prediction in applied.predictions.items():
            found[task.name] = prediction
            if "table" in task.rules.formats(task):
                (table,) = task_files(applied, task).values()
                found[task.name] = pd.read_csv(io.BytesIO(table))
        if timeline := timeline_table(applied):
            found[timeline_name(applied)] = pd.read_csv(io.BytesIO(timeline))
        return found

    def export(
        self, run: str, out: str | Path, format: str | None = None, **which: Any
    ) -> list[Path]:
        """`which` takes `dataset`, `fold`, `seed` and `task`."""
        snapshot = index_runs(self._reopened())
        results = chosen_results(snapshot, run, **which)
        exported = export_results(snapshot, results, format, Path(out))
        for note in exported.notes:
            warnings.warn(note, stacklevel=2)
        return exported.files

    def add_dataset(self, path: str | Path, name: str | None = None, **settings: Any) -> Dataset:
        added = add_dataset(self._reopened(), Path(path), name, settings)
        return self._reopened().dataset(added.name)

    def check_dataset(self, name: str) -> pd.DataFrame:
        found = check_dataset(self._reopened().dataset(name))
        rows = [("problem", problem) for problem in found.problems] + [
            ("note", note) for note in found.notes
        ]
        return pd.DataFrame(rows, columns=["kind", "finding"])

    def merge(self, *folders: str | Path) -> list[str]:
        return keeping.merge(self._reopened(), [Path(folder) for folder in folders]).added

    def rebuild(self) -> None:
        keeping.rebuild(self._reopened())

    def remove(self, run: str, dataset: str | None = None) -> None:
        snapshot = index_runs(self._reopened())
        keeping.remove_runs(snapshot, keeping.runs_named(snapshot, run, dataset))

    def keep(self, method: str, dataset: str | None = None, *, models: bool = False) -> None:
        vouching.keep(index_runs(self._reopened()), method, dataset, models=models)

    def rename(self, old: str, new: str) -> None:
        renaming.rename(index_runs(self._reopened()), old, new)

    def prune(self) -> None:
        keeping.prune(self._reopened(), keeping.prunable(index_runs(self.workspace)))

    def _reopened(self) -> Workspace:
        """Settings, plugins and labels may have been edited since the last call."""
        self.workspace = Workspace.find(self.workspace.root)
        return self.workspace

    def _plan(
        self,
        methods: Sequence[str],
        *,
        has_gpu: bool,
        validate: bool = False,
        grid: Mapping[str, Sequence[Any]] | None = None,
        **selection: Any,
    ) -> Plan:
        for key, values in (grid or {}).items():
            if not methods or not isinstance(values, list | tuple) or not values:
                raise InputError(f"grid needs named methods, and a list of values for {key}.")
        methods = rows_on_grid(methods, grid or {})
        lists = {
            key: [value] if isinstance(value, str | int | float) else value
            for key, value in selection.items()
        }
        request = Request(methods=methods, validate=validate, **lists)  # type: ignore[arg-type]
        plan = make_plan(index_runs(self._reopened()), request, has_gpu=has_gpu)
        for problem in self.workspace.problems:
            warnings.warn(problem, stacklevel=3)
        return plan

    @staticmethod
    def _take(
        predictions: Predictions, data: Dataset, hints: dict[str, Any], account: Account
    ) -> list[FoldPredictions]:
        if isinstance(predictions, Mapping):
            given = take_arrays(predictions, data, Hints(**hints))
        else:
            given = read_prediction_files(_paths(predictions), data, Hints(**hints), account)
        for note in (note for predictions in given for note in predictions.notes):
            warnings.warn(note, stacklevel=3)
        return given


def _paths(predictions: Predictions) -> list[Path]:
    if isinstance(predictions, Mapping):
        return []
    listed = [predictions] if isinstance(predictions, str | Path) else predictions
    return [Path(path) for path in listed]


def _frame(rows: list[Row], columns: Sequence[str]) -> pd.DataFrame:
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(columns))
