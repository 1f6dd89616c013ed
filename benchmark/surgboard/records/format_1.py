"""Run folders of format 1 have one fingerprint for all of a dataset's tasks together.

While that still matches, it is translated into a fingerprint for each task. The dataset may have
gained tasks since, so each set of tasks that it can have had is tried.
"""

from collections.abc import Sequence
from functools import cache
from itertools import combinations

from msgspec.structs import replace

from surgboard.data.dataset import Dataset, folds_digest
from surgboard.files.digests import digest
from surgboard.records.manifest import Amendments, Manifest
from surgboard.tasks.task import USUAL_KINDS


def usual_tasks(dataset: Dataset) -> tuple[str, ...]:
    """Those of PSI-AVA's four tasks that the dataset has. Format 1 knew no others."""
    return tuple(task.name for task in dataset.tasks if USUAL_KINDS.get(task.name) == task.kind)


def joint_fingerprint(dataset: Dataset, tasks: Sequence[str]) -> dict[str, str]:
    """As format 1 took it, of a dataset that has only these tasks."""
    others = set(dataset.task_names) - set(tasks)
    part = dataset.for_task(tasks[0]) if tasks else dataset
    labels = {
        surgery.name: {task: own for task, own in surgery.labels.items() if task not in others}
        for surgery in dataset.surgeries
        if surgery.labels.keys() & set(tasks)
    }
    keyframes = {
        name: {task: own.keyframes for task, own in by_task.items()}
        for name, by_task in labels.items()
    }
    classes = {task: list(dataset.task(task).classes) for task in tasks}
    return {
        "keyframes": digest(keyframes),
        "labels": digest(classes, labels),
        "folds": folds_digest(part.folds),
    }


def has_joint_fingerprint(run: Manifest) -> bool:
    return not run.dataset_tasks


class Translator:
    """For the runs on one dataset."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.usual = dataset, usual_tasks(dataset)
        self.fingerprint = cache(lambda tasks: joint_fingerprint(dataset, tasks))

    def amendments(self, run: Manifest, known: Amendments) -> Amendments:
        """With what the run's fingerprint says of each task, if it matches."""
        for count in range(len(self.usual), 0, -1):
            for tasks in combinations(self.usual, count):
                if (
                    set(run.tasks) <= set(tasks)
                    and self.fingerprint(tasks).items() <= run.data.items()
                ):
                    # Format 1 does not say which other tasks' labels a job has read.
                    read = tasks if run.origin == "run" else run.tasks
                    data = self.dataset.fingerprint(read) | known.data
                    return replace(known, data=data, dataset_tasks=list(tasks))
        return known
