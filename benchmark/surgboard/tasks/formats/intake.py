"""From other people's files to checked predictions for each fold and task."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from surgboard.errors import InputError, first_few
from surgboard.files.account import Account
from surgboard.tasks.formats.alignment import FoldPredictions as FoldPredictions
from surgboard.tasks.formats.alignment import align
from surgboard.tasks.formats.class_order import OtherFirstNumber
from surgboard.tasks.formats.folders import read_files
from surgboard.tasks.formats.format import Format
from surgboard.tasks.formats.labelled import LabelledData, TestedFold
from surgboard.tasks.formats.named_orders import OtherOrder
from surgboard.tasks.formats.parsed import Hints, Parsed, Rows
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.table import table_roles
from surgboard.tasks.formats.true_labels import refuse_labels_among_predictions


def take_in(
    paths: Sequence[Path],
    dataset: LabelledData,
    hints: Hints,
    account: Account,
    folder_format: Format | None = None,
) -> list[FoldPredictions]:
    """Reads and checks prediction files, and notes in `account` how they were read."""
    reading = Reading(dataset, hints, account)
    reading.naming.check_roles(table_roles(reading))
    try:
        return _take_files(paths, reading, folder_format)
    except OtherFirstNumber as error:
        return _counted_otherwise(paths, reading, folder_format, error)


def _counted_otherwise(
    paths: Sequence[Path], reading: Reading, folder_format: Format | None, error: OtherFirstNumber
) -> list[FoldPredictions]:
    """Reads the files again as if they counted their classes from another number.

    If the user gave the order of the classes, that reading is used. Otherwise it only decides which
    advice the error gives.
    """
    again = Reading(reading.dataset, reading.hints, Account())
    again.first_numbers[error.task.name] = error.first
    try:
        given = _take_files(paths, again, folder_format)
    except OtherOrder as other:
        raise InputError(f"{error} Counted from {error.first} instead: {other}") from None
    except InputError:
        raise error from None
    order = again.order(error.task)
    if not order.is_stated:
        raise InputError(
            f"{error} If the files count these classes from {error.first}, add "
            f"{order.as_option(with_numbers=True)}."
        )
    reading.account.read, reading.account.left_out = again.account.read, again.account.left_out
    return given


def _take_files(
    paths: Sequence[Path], reading: Reading, folder_format: Format | None
) -> list[FoldPredictions]:
    hints, everything = reading.hints, read_files(paths, reading, folder_format)
    if not_found := reading.naming.columns.keys() - reading.stated_roles:
        role = min(not_found)
        raise InputError(
            f"--column {role}={reading.naming.columns[role]}: {first_few(paths)} has no such "
            f"column. {' '.join(reading.account.lines()[1:])}"
        )
    parsed = [file for file in everything if hints.task in (None, file.task.name)]
    if not parsed:
        raise InputError(f"{first_few(paths)}: found no {hints.task or 'such'} predictions.")
    for file in everything:
        if hints.task not in (None, file.task.name):
            reading.account.leave_out("tasks", file.task.name)
        elif file.order:
            reading.account.say(file.order.described())
        elif file.task.classes:
            reading.account.say(f"{file.task.title} classes: by name.")
    try:
        given = _by_fold(parsed, reading)
    except InputError as error:
        if unused := reading.account.left_out.get("files"):
            error.args = (f"{error} Left out files: {first_few(unused)}.",)
        raise
    _review_perfect_tasks(given, reading)
    return given


def _review_perfect_tasks(given: list[FoldPredictions], reading: Reading) -> None:
    """Refuses a task that equals its true labels and is named like them, if others do not."""
    tasks = list(dict.fromkeys(part.task.name for part in given))
    if len(tasks) < 2 or not reading.named_like_labels:
        return
    others = {
        part.task.name
        for part in given
        if not part.task.rules.intake.equal_the_truth(
            [labels.values for labels in part.truth.values()], list(part.surgeries.values())
        )
    }
    if others and (perfect := reading.named_like_labels.intersection(tasks) - others):
        refuse_labels_among_predictions(sorted(perfect), sorted(others))


def take_arrays(
    predictions: Mapping[str, Any], dataset: LabelledData, hints: Hints
) -> list[FoldPredictions]:
    """From what a method's `predict` would return, by surgery."""
    place = Path("the predictions")
    if hints.classes is not None or hints.columns or hints.ignore:
        raise InputError("classes, columns and ignore are for files. Arrays follow task.classes.")
    reading = Reading(dataset, replace(hints, numbering="frame"), Account())
    task = reading.task(
        place, [dataset.task(hints.task).name] if hints.task else dataset.task_names
    )
    rows: dict[str, Rows] = {}
    for name, surgery in reading.tested(place, predictions).items():
        if surgery in rows:
            raise InputError(f"{place} name {surgery} twice, once as {name!r}.")
        if (labels := dataset.by_name[surgery].labels.get(task.name)) is None:
            continue
        size = dataset.by_name[surgery].size
        try:
            checked = task.rules.check(predictions[name], task, labels.keyframes, size)
        except InputError as error:
            raise InputError(f"{surgery}: {error}") from None
        rows[surgery] = task.rules.intake.rows(checked, labels.keyframes)
    return _by_fold([Parsed(str(place), task, rows)], reading)


def _by_fold(parsed: list[Parsed], reading: Reading) -> list[FoldPredictions]:
    groups: dict[tuple[str, str], list[Parsed]] = {}
    for whole in parsed:
        file = _with_labelled_surgeries(whole, reading)
        if whole.surgeries and not file.surgeries:
            continue
        for fold in _folds_of(file, reading):
            groups.setdefault((file.task.name, fold.name), []).append(file)
    if not groups:
        raise InputError(
            f"{parsed[0].place}: none of its surgeries has {parsed[0].task.name} labels, so it "
            "cannot be scored. Give predictions for the test surgeries of that task."
        )
    return [
        align(groups[task.name, fold.name], fold, reading)
        for task in reading.dataset.tasks
        for fold in reading.dataset.for_task(task.name).folds
        if (task.name, fold.name) in groups
    ]


def _with_labelled_surgeries(file: Parsed, reading: Reading) -> Parsed:
    labelled = reading.dataset.for_task(file.task.name).by_name
    for name in file.surgeries.keys() - labelled.keys():
        reading.account.leave_out(f"surgeries that have no {file.task.name} labels", name)
    kept = {name: rows for name, rows in file.surgeries.items() if name in labelled}
    return replace(file, surgeries=kept)


def _folds_of(file: Parsed, reading: Reading) -> list[TestedFold]:
    dataset, stated = reading.dataset.for_task(file.task.name), reading.hints.fold
    folds = [fold for fold in dataset.folds if file.surgeries.keys() & set(fold.test)]
    if stated:
        if folds and dataset.fold(stated) not in folds:
            raise InputError(
                f"{file.place} is for {folds[0].name}: it has {first_few(file.surgeries)}. "
                f"Expected {reading.expected_surgeries(stated)}."
            )
        return [dataset.fold(stated)]
    if not folds and len(dataset.folds) > 1:
        raise InputError(f"{file.place} holds no prediction, so its fold is unknown. Add --fold.")
    return folds or list(dataset.folds)
