"""What every dataset must satisfy, whichever reader made it."""

from collections import Counter

import numpy as np

from surgboard.arrays import positions_in
from surgboard.data.dataset import Dataset, Surgery
from surgboard.errors import InputError, first_few, look_up
from surgboard.files.names import words
from surgboard.tasks.checks import check_array, numeric
from surgboard.tasks.scoring import faults_of_kind
from surgboard.tasks.task import USUAL_KINDS, Task


def check_dataset_is_sound(dataset: Dataset) -> None:
    if not dataset.tasks:
        raise InputError("its labels are empty, so it has no task.")
    if len(set(dataset.task_names)) < len(dataset.tasks):
        raise InputError(
            f"two of its tasks have the same name: {', '.join(dataset.task_names)}. Rename one."
        )
    names = Counter(surgery.name for surgery in dataset.surgeries)
    if twice := [name for name, count in names.items() if count > 1]:
        raise InputError(f"more than one surgery is named {first_few(twice)}. Rename one.")
    _check_folds(dataset)
    by_words: dict[object, Task] = {}
    for task in dataset.tasks:
        if len(set(task.ids)) != len(task.classes) or len(task.ids) != len(task.classes):
            raise InputError(f"the {task.name} classes need one id each, and all different.")
        if not dataset.for_task(task.name).surgeries:
            raise InputError(f"no surgery has {task.name} labels.")
        if (other := by_words.setdefault(words(task.name) or task.name, task)) is not task:
            raise InputError(
                f"the tasks {other.name!r} and {task.name!r} differ only in case or punctuation, "
                "so their columns and files could be mixed up. Rename one."
            )
    for surgery in dataset.surgeries:
        if len(surgery.times) != len(surgery.numbers) or (np.diff(surgery.numbers) <= 0).any():
            raise InputError(f"{surgery.name}: frame numbers must rise, and have one time each.")
        if not surgery.labels:
            raise InputError(f"{surgery.name} has no frame with a label.")
        # A reader may keep phase, step, instrument or action labels without listing that task.
        for name in surgery.labels.keys() - USUAL_KINDS.keys():
            look_up(name, dict.fromkeys(dataset.task_names), f"task (in {surgery.name}'s labels)")
        for task in dataset.tasks:
            if task.name in surgery.labels:
                _check_labels(surgery, task)


def _check_folds(dataset: Dataset) -> None:
    # A partial copy with nothing to test on can still serve for pre-training.
    if not dataset.lacks and (empty := [fold.name for fold in dataset.folds if not fold.test]):
        raise InputError(f"{empty[0]} has no test surgery. Give it one, or remove the fold.")
    if not dataset.folds:
        raise InputError("it has no fold with a test surgery.")
    for fold in dataset.folds:
        named = Counter([*fold.train, *fold.validation, *fold.test])
        for name in named:
            look_up(name, dataset.by_name, "labelled surgery")
        if twice := [name for name, count in named.items() if count > 1]:
            raise InputError(
                f"{fold.name} names {first_few(twice)} more than once. A surgery belongs to "
                "either the training set or the test set."
            )
    tested = Counter(name for fold in dataset.folds for name in fold.test)
    if twice := [name for name, count in tested.items() if count > 1]:
        raise InputError(f"more than one fold tests {first_few(twice)}. Test each surgery once.")


def _check_labels(surgery: Surgery, task: Task) -> None:
    labels, kind = surgery.labels[task.name], task.rules
    try:
        if not isinstance(labels, kind.holder):
            raise InputError(f"its labels are {type(labels).__name__}, not {kind.holder.__name__}.")
        keyframes = labels.keyframes
        check_array(keyframes, "iu", (np.size(keyframes),), "keyframes")
        if kind.has_rows and not len(keyframes):
            raise InputError("no frame has a label. Leave the task out of this surgery's labels.")
        if (np.diff(keyframes) <= 0).any():
            raise InputError("keyframes must rise. Sort them, and list each only once.")
        if not positions_in(surgery.numbers, keyframes)[1].all():
            raise InputError("some keyframes are not among its frames. Add them to its `numbers`.")
        if kind.has_rows:
            numeric(labels.values, "its labels")
        with faults_of_kind(task):
            kind.check_labels(labels.values, task, keyframes, surgery.size)
        if not kind.has_rows and len(keyframes) and surgery.size is None:
            raise InputError(f"{task.kind} need the size of the surgery's frames.")
    except InputError as error:
        raise InputError(f"{surgery.name}, {task.name}: {error}") from None


def split_groups(dataset: Dataset) -> list[str]:
    """A message for each group that a fold both trains and tests on."""
    leaks = {}
    for fold in dataset.folds:
        seen = {dataset.groups[name]: name for name in (*fold.train, *fold.validation)}
        for name in fold.test:
            if (group := dataset.groups[name]) in seen and group not in leaks:
                leaks[group] = (
                    f"{fold.name} trains on {seen[group]} and tests on {name}, which are both of "
                    f"{group}. That leak flatters every score: list them in the same fold."
                )
    return list(leaks.values())
