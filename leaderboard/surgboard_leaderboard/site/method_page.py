"""What a method's page shows of one task."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from markupsafe import Markup, escape

from surgboard import Dataset, Metric, Task, Timelines
from surgboard.results.interface import Panel, Standing, Summary
from surgboard_leaderboard.boards import Entry, Row
from surgboard_leaderboard.breakdown import class_scores, surgery_scores
from surgboard_leaderboard.charts.panels import (
    BarChart,
    Confusion,
    bar_charts,
    by_title,
    confusions,
)
from surgboard_leaderboard.charts.timelines import Timeline, timelines
from surgboard_leaderboard.privacy.gate import Gate


@dataclass(frozen=True)
class Breakdown:
    """A table with a row for each class or surgery, and a column for each metric that has any."""

    metrics: list[Metric]
    rows: dict[str, list[float | None]]

    def cells(self, name: str) -> Markup:
        """A row's cells, the first with a bar. A template is too slow for thousands of cells."""
        values = self.rows[name]
        if not values:
            return Markup()
        first, *others = (
            metric.shown(value) for metric, value in zip(self.metrics, values, strict=True)
        )
        length = 100 * abs(values[0] or 0) / self._full_bar
        bar = (
            f'<span class="bar" aria-hidden="true"><span style="width:{length:.1f}%"></span></span>'
        )
        return Markup(f"<td>{first} {bar}</td>" + "".join(f"<td>{text}</td>" for text in others))

    @cached_property
    def _full_bar(self) -> float:
        if self.metrics[0].is_share:
            return 1
        return max(abs(values[0] or 0) for values in self.rows.values()) or 1


@dataclass(frozen=True)
class TaskDetail:
    entry: Entry
    standing: Standing
    gate: Gate

    @property
    def task(self) -> Task:
        return self.standing.dataset.task(self.standing.task)

    @cached_property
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
        counts = [first.evaluation.scores.instances for first, *_ in self.standing.folds.values()]
        return [sum(by_fold) for by_fold in zip(*counts, strict=True)] or [0] * len(
            self.task.classes
        )

    def surgeries(self) -> Breakdown:
        names = surgery_names(self.gate, self.standing.dataset)

        def scores(metric: str) -> dict[str, float | None]:
            by_surgery = surgery_scores(self.standing, metric)
            return {names[name]: score for name, score in by_surgery.items()}

        return self._breakdown(scores)

    def _breakdown(self, scores: Callable[[str], dict[str, float | None]]) -> Breakdown:
        """The ranking metric comes first. A metric that repeats an earlier one is left out."""
        metrics = self.standing.metrics
        ranking = [name for name, metric in metrics.items() if metric.can_rank]
        columns = {name: scores(name) for name in dict.fromkeys([self.standing.metric, *ranking])}
        names = list(columns[self.standing.metric])
        known: dict[str, dict[str, float | None]] = {}
        for metric, column in columns.items():
            is_repeated = any(
                metric.endswith(f"_{earlier}") and known[earlier] == column for earlier in known
            )
            if not is_repeated and any(value is not None for value in column.values()):
                known[metric] = column
        rows = {name: [column[name] for column in known.values()] for name in names}
        return Breakdown([metrics[metric] for metric in known], rows)

    @cached_property
    def _panels(self) -> list[Panel]:
        return self.standing.panels()

    def bars(self) -> list[BarChart]:
        return bar_charts(self._panels)

    def confusions(self) -> list[Confusion]:
        return confusions(self._panels)

    def timelines(self) -> list[tuple[Timelines, dict[str, Timeline]]]:
        """Each with its surgeries, by their public names."""
        dataset, found = self.standing.dataset, []
        names = surgery_names(self.gate, dataset)
        for folds in by_title(self._panels, Timelines).values():
            by_name = timelines(
                dataset, self.task.name, {"Predicted": folds}, with_truth=dataset.public_labels
            )
            found.append((folds[0], {names[name]: timeline for name, timeline in by_name.items()}))
        return found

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


def vouched_changes(row: Row, gate: Gate) -> list[str]:
    """The edits that the user declared harmless, to keep this row's runs or those it needs."""
    changes = []
    for standing in row.standings:
        for method, change in standing.vouched_changes():
            where = "" if method == row.first.method else f", for {gate.row(method)}"
            changes.append(gate.approve(gate.change(change) + where))
    return list(dict.fromkeys(changes))
