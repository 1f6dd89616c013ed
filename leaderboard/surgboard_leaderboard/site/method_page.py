"""What a method's page shows of one task."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

import tomlkit
from markupsafe import Markup, escape

from surgboard import Dataset, Metric, Task
from surgboard.results.interface import LOSS, Manifest, Results, Standing, Summary
from surgboard_leaderboard.boards import Entry, Row
from surgboard_leaderboard.breakdown import class_scores, surgery_scores
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.site.charts import Curves, curves
from surgboard_leaderboard.site.panels import ShownPanel, shown_panels

_MOST_CURVES = 12


@dataclass(frozen=True)
class Breakdown:
    """A table with a row for each class or surgery, and a column for each metric that has any."""

    metrics: list[Metric]
    rows: dict[str, list[float | None]]

    def bar(self, value: float | None) -> float:
        """For the first column, from 0 to 1."""
        longest = max(abs(values[0] or 0) for values in self.rows.values())
        return abs(value or 0) / (1 if self.metrics[0].is_share else longest or 1)


@dataclass(frozen=True)
class TaskDetail:
    entry: Entry
    standing: Standing
    gate: Gate

    @property
    def task(self) -> Task:
        return self.standing.dataset.task(self.standing.task)

    def metrics(self) -> list[tuple[Metric, dict[str, float], Summary | None]]:
        """Those that its predictions have, each with its score in each fold, and their mean."""
        standing = self.standing
        return [
            (metric, folds, standing.summary(name))
            for name, metric in standing.metrics.items()
            if (folds := standing.fold_scores(name))
        ]

    def classes(self) -> Breakdown:
        return self._breakdown(lambda metric: class_scores(self.standing, metric))

    def instances(self) -> list[int]:
        """How often each class is true."""
        dataset = self.standing.dataset
        tested = [name for fold in self.standing.folds for name in dataset.fold(fold).test]
        return dataset.class_counts(self.task, tested)

    def surgeries(self) -> Breakdown:
        names = surgery_names(self.gate, self.standing.dataset)

        def scores(metric: str) -> dict[str, float | None]:
            return {names[name]: own for name, own in surgery_scores(self.standing, metric).items()}

        return self._breakdown(scores)

    def _breakdown(self, scores: Callable[[str], dict[str, float | None]]) -> Breakdown:
        """The ranking metric comes first."""
        metrics = self.standing.metrics
        columns = {name: scores(name) for name in dict.fromkeys([self.standing.metric, *metrics])}
        names = list(columns[self.standing.metric])
        known = {
            metric: column
            for metric, column in columns.items()
            if any(value is not None for value in column.values())
        }
        rows = {name: [column[name] for column in known.values()] for name in names}
        return Breakdown([metrics[metric] for metric in known], rows)

    def panels(self) -> list[ShownPanel]:
        dataset = self.standing.dataset
        names = surgery_names(self.gate, dataset)
        return shown_panels(self.standing.panels(), names, with_truth=dataset.public_labels)

    def curves(self) -> list[Curves]:
        """A chart for each figure that was logged, with a line for each fold."""
        charts = []
        for logged, lines in list(self.standing.curves().items())[:_MOST_CURVES]:
            drawn: dict[str, list[tuple[int, float]]] = {}
            for number, (fold, line) in enumerate(lines.items(), 1):
                name = self.gate.name(fold, "the name of a fold")
                drawn[f"{name} ({number})" if name in drawn else name] = line
            label = "Training loss" if logged == LOSS else self.gate.name(logged, "a logged figure")
            title = self.gate.approve(f"{label} on {self.gate.text(self.task.name)}")
            charts.append(curves(title, label, drawn))
        return charts

    def settings(self) -> dict[str, Markup]:
        recipe = self.standing.results[0].run.recipe
        return {
            key: escape(json.dumps(self.gate.value(key, value), ensure_ascii=False))
            for key, value in (recipe.set_params if recipe else {}).items()
        }


def surgery_names(gate: Gate, dataset: Dataset) -> dict[str, str]:
    return {name: escape(public) for name, public in gate.cases.names(dataset).items()}


def details(row: Row, gate: Gate) -> list[TaskDetail]:
    entries = row.entries.values()
    return [TaskDetail(entry, entry.standing, gate) for entry in entries if entry.standing]


def runs_of(row: Row) -> list[Manifest]:
    runs = [result.run for standing in row.standings for result in standing.results]
    return list({run.id: run for run in runs}.values())


def vouched_changes(row: Row, gate: Gate) -> list[str]:
    """Those across which the user kept its runs, or the runs that they need."""
    changes = []
    for method, change in (
        pair for standing in row.standings for pair in standing.vouched_changes()
    ):
        where = "" if method == row.first.method else f", for {gate.row(method)}"
        changes.append(gate.approve(gate.change(change) + where))
    return list(dict.fromkeys(changes))


def reproduction(results: Results, row: Row, gate: Gate) -> Markup:
    name, runs = row.first.public_method, runs_of(row)
    words = ["--dataset", gate.text(runs[0].dataset)]
    if row.first.origin == "submitted":
        return escape(shlex.join(["bench", "submit", "FILES", *words, f"--method={name}"]))
    for seed in sorted({run.seed for run in runs}):
        words += ["--seed", str(seed)]
    if name.startswith("-"):
        words.append("--")
    command = shlex.join(["bench", "run", *words, name])
    return escape("\n".join([*_own_settings(results, row.standings[0], gate), command]))


def _own_settings(results: Results, standing: Standing, gate: Gate) -> list[str]:
    """The parameters in `bench.toml` without which the command would run something else."""
    name, base, table = results.own_settings(standing)
    public = gate.value("methods", table)
    if base:
        public = {"base": gate.row(base), **public}
    if not public:
        return []
    text = tomlkit.dumps({"methods": {gate.row(name): public}})
    return ["# In bench.toml:", *(f"#   {line}" for line in text.strip().splitlines())]
