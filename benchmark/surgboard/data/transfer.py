"""One dataset's training surgeries, labelled with the classes of another."""

from dataclasses import replace

import numpy as np

from surgboard.arrays import IntArray
from surgboard.data.dataset import Dataset, Fold, Surgery
from surgboard.errors import InputError, first_few
from surgboard.files.names import spelling
from surgboard.tasks.task import Task


def check_transfer(source: Dataset, task: Task) -> None:
    """Raises InputError, with the reason, if the source cannot teach this task."""
    if task.name not in source.task_names:
        raise InputError(f"{source.name} has no {task.name} task.")
    theirs = source.task(task.name)
    if theirs.kind != task.kind or bool(theirs.classes) != bool(task.classes):
        raise InputError(f"{task.name} is {task.kind} here, and {theirs.kind} in {source.name}.")
    # With one class of several to choose from, nothing is left to learn.
    fewest = min(2 if task.rules.labels_name_classes else 1, len(task.classes))
    if (class_positions(theirs, task) >= 0).sum() < fewest:
        raise InputError(
            f"the {task.name} classes are joined by name, and too few agree. {source.name} has "
            f"{first_few(theirs.classes)}, and this dataset has {first_few(task.classes)}."
        )


def can_teach(source: Dataset, task: Task) -> bool:
    try:
        check_transfer(source, task)
    except InputError:
        return False
    return True


def class_positions(source: Task, target: Task) -> IntArray:
    """For each of the source's classes, its position among the target's, or -1."""
    exact = {name: at for at, name in enumerate(target.classes)}
    alike = {spelling(name): at for name, at in exact.items()}
    found = [exact.get(name, alike.get(spelling(name), -1)) for name in source.classes]
    return np.array(found, dtype=np.int64)


def class_notes(source: Dataset, task: Task) -> list[str]:
    """What a reader must know where the classes differ."""
    theirs = source.task(task.name)
    positions, notes = class_positions(theirs, task).tolist(), []
    if untaught := [name for at, name in enumerate(task.classes) if at not in positions]:
        notes.append(
            f"{source.name} lacks the {task.name} classes {first_few(untaught, 20)}. They had no "
            "training examples, and are scored all the same."
        )
    if unused := [name for name, at in zip(theirs.classes, positions, strict=True) if at < 0]:
        notes.append(
            f"Only {source.name} has the {task.name} classes {first_few(unused, 20)}. Their "
            "labels were left out of the training."
        )
    return notes


def training_for(target: Dataset, source: Dataset) -> Dataset:
    """All that any of the source's folds trains on, as one fold with no test set."""
    tasks = [task for task in target.tasks if can_teach(source, task)]
    trained = source.trained_surgeries
    tuned = [name for fold in source.folds for name in fold.validation if name not in trained]
    surgeries = {
        name: _relabelled(source.by_name[name], source, target, tasks)
        for name in dict.fromkeys([*trained, *tuned])
    }

    def names(side: list[str]) -> list[str]:
        return [surgeries[name].name for name in dict.fromkeys(side)]

    fold = Fold(source.name, names(trained), [], names(tuned))
    return replace(
        source, tasks=tasks, surgeries=list(surgeries.values()), folds=[fold], whole=None
    )


def _relabelled(surgery: Surgery, source: Dataset, target: Dataset, tasks: list[Task]) -> Surgery:
    labels = {}
    for task in (task for task in tasks if task.name in surgery.labels):
        theirs, own = source.task(task.name), surgery.labels[task.name]
        if theirs.classes != task.classes:
            own = task.rules.relabelled(own, class_positions(theirs, task), task)
        if len(own.keyframes):
            labels[task.name] = own
    name = name_beside(target, source, surgery.name)
    return replace(surgery, name=name, labels=labels, group=source.groups[surgery.name])


def name_beside(target: Dataset, source: Dataset, name: str) -> str:
    """A job tells videos apart by name, and two hospitals may each have a video01."""
    return f"{source.name}/{name}" if name in (target.whole or target).by_name else name
