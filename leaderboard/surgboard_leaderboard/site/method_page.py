"""What a method's page shows of one task."""

import json
import shlex
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import tomlkit

from surgboard.cost.pipeline import training_seconds
from surgboard.results.standings import Standing, Summary
from surgboard.scoring.fold import METRICS
from surgboard.scoring.surgeries import Mistakes, timeline
from surgboard.store.manifest import Manifest, read_curve
from surgboard.tasks import Task
from surgboard_leaderboard.boards import Entry, Row
from surgboard_leaderboard.breakdown import class_scores, surgery_scores
from surgboard_leaderboard.privacy import public_text, public_value, surgery_names
from surgboard_leaderboard.site.charts import Curves, curves

Segments = list[tuple[int, int]]


@dataclass(frozen=True)
class TaskDetail:
    entry: Entry
    standing: Standing

    @property
    def task(self) -> Task:
        return self.standing.dataset.task(self.standing.task)

    def metrics(self) -> list[tuple[str, dict[str, float], Summary | None]]:
        folds = {metric: self.standing.fold_scores(metric) for metric in METRICS}
        return [(metric, of, self.standing.summary(metric)) for metric, of in folds.items() if of]

    def classes(self) -> list[tuple[str, float | None, int]]:
        """Name, AP and the number of true instances."""
        counts = np.sum(
            [of[0].evaluation.scores.instances for of in self.standing.folds.values()], axis=0
        )
        return [
            (*pair, count)
            for pair, count in zip(
                class_scores(self.standing).items(), counts.tolist(), strict=True
            )
        ]

    def surgeries(self) -> dict[str, float | None]:
        names = surgery_names(self.standing.dataset)
        return {names[name]: score for name, score in surgery_scores(self.standing).items()}

    @cached_property
    def mistakes(self) -> list[Mistakes]:
        """Of each fold's first seed."""
        store = self.standing.freshness.workspace.store
        found = [store.mistakes(of[0].run.id, of[0].cell) for of in self.standing.folds.values()]
        return [of for of in found if of]

    def confusion(self) -> list[list[int]]:
        """Each row in percent of its true class."""
        counts = np.sum([of.confusion for of in self.mistakes], axis=0)
        return (
            np.round(100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1))
            .astype(int)
            .tolist()
        )

    def timelines(self) -> list[tuple[str, Segments | None, Segments]]:
        """Surgery, true timeline if it may be published, and predicted timeline."""
        dataset, names = self.standing.dataset, surgery_names(self.standing.dataset)

        def true(name: str) -> Segments | None:
            labels = dataset.by_name[name].labels[self.task.name]
            return timeline(labels.classes.astype(np.int64)) if dataset.public_labels else None

        return [
            (names[name], true(name), found)
            for of in self.mistakes
            for name, found in of.timelines.items()
        ]

    def loss(self) -> Curves | None:
        runs = self.standing.freshness.workspace.store.runs
        lines = {fold: read_curve(runs / of[0].run.id) for fold, of in self.standing.folds.items()}
        drawn = {fold: line for fold, line in lines.items() if len(line) > 1}
        return (
            curves(f"Training loss of {self.entry.name}, {self.task.name}", drawn)
            if drawn
            else None
        )

    def training_seconds(self) -> float | None:
        """The mean over folds and seeds."""
        seconds = [
            training_seconds(of.run, self.standing.freshness.by_id) for of in self.standing.results
        ]
        return None if None in seconds else float(np.mean([of or 0 for of in seconds]))

    def settings(self) -> dict[str, str]:
        recipe = self.standing.results[0].run.recipe
        params = public_value(recipe.params) if recipe else {}
        return {key: json.dumps(value, ensure_ascii=False) for key, value in params.items()}


def details(row: Row) -> list[TaskDetail]:
    return [TaskDetail(entry, entry.standing) for entry in row.entries.values() if entry.standing]


def runs_of(row: Row) -> list[Manifest]:
    return list(
        {of.run.id: of.run for detail in details(row) for of in detail.standing.results}.values()
    )


def reproduction(row: Row) -> str:
    first, runs = row.first, runs_of(row)
    dataset = ["--dataset", runs[0].dataset]
    if first.origin == "submitted":
        return shlex.join(["bench", "submit", "FILES", *dataset, f"--method={first.name}"])
    seeds = [word for seed in sorted({run.seed for run in runs}) for word in ("--seed", str(seed))]
    command = shlex.join(
        ["bench", "run", *dataset, *seeds, *["--"] * first.name.startswith("-"), first.name]
    )
    return "\n".join([*_own_settings(details(row)[0].standing), command])


def _own_settings(standing: Standing) -> list[str]:
    """The table in `bench.toml` without which the command would run something else."""
    name = standing.method.partition("[")[0]
    table = dict(standing.freshness.workspace.settings.methods.get(name, {}))
    own = {
        key: value
        for key, value in table.pop("datasets", {}).items()
        if key == standing.dataset.name
    }
    table = {key: value for key, value in table.items() if key not in ("python", "slurm", "link")}
    if not table and not own:
        return []
    text = tomlkit.dumps(
        {"methods": {public_text(name): public_value(table | ({"datasets": own} if own else {}))}}
    )
    return ["# In bench.toml:", *(f"#   {line}" for line in text.strip().splitlines())]
