"""A kind of task from a plugin."""

import numpy as np

from surgboard import Metric, Scores, TaskKind, hookimpl


class Count(TaskKind):
    name = "count"
    metrics = {"mae": Metric("error", "The mean absolute error.", higher_is_better=False)}

    def tally(self, labels, prediction, task):
        return prediction - labels

    def score(self, tallies, task):
        return Scores({"mae": np.abs(np.concatenate(tallies)).mean()})

    def usual_row(self, labels, task):
        return np.median(labels)


@hookimpl
def surgboard_task_kinds():
    return [Count()]
