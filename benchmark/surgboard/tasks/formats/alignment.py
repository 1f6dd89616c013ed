"""From the rows of some files to one checked prediction for each test surgery of a fold."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from surgboard.arrays import positions_in
from surgboard.errors import InputError, counted, first_few
from surgboard.tasks.formats.labelled import TestedFold, describe_rate
from surgboard.tasks.formats.named_orders import review_class_order
from surgboard.tasks.formats.numbering import Numbering, Numbers, number_rows
from surgboard.tasks.formats.numbering_review import NumberedRows
from surgboard.tasks.formats.parsed import Parsed, Rows
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.true_labels import refuse_true_labels
from surgboard.tasks.kind import Prediction
from surgboard.tasks.labels import Labels
from surgboard.tasks.task import Task


@dataclass(frozen=True)
class FoldPredictions:
    """One task's checked predictions for one fold. `truth` and `surgeries` go by surgery."""

    fold: str
    task: Task
    truth: dict[str, Labels]
    surgeries: dict[str, Prediction]
    notes: list[str]
    shares_a_file: bool
    """Whether one of its files also holds the test surgeries of another fold."""


def align(files: list[Parsed], fold: TestedFold, reading: Reading) -> FoldPredictions:
    task = files[0].task
    kind, intake = task.rules, task.rules.intake
    rows, truth = _merged(files, fold), reading.dataset.truth(fold, task.name)
    try:
        given, expected = _numbers(rows, task, reading)
        if intake.needs_every_keyframe:
            _refuse_gaps(given, {name: expected.get(name, truth[name].keyframes) for name in truth})
        found: dict[str, Prediction] = dict.fromkeys(truth, kind.nothing(task))
        for name in rows:
            try:
                found[name] = intake.on_keyframes(
                    rows[name], given[name], expected[name], truth[name].keyframes, task
                )
            except InputError as error:
                raise InputError(f"in {name}, {error}") from None
        labels = [held.values for held in truth.values()]
        predictions = list(found.values())
        kind.check_together(predictions, task)
        notes = intake.review(labels, predictions)
        _review_order(files, truth, found, reading)
        if reading.rivals and intake.equal_the_truth(labels, predictions):
            refuse_true_labels(reading)
    except InputError as error:
        place = first_few(dict.fromkeys(file.place for file in files), 2)
        error.args = (f"{place} ({task.name}, {fold.name}): {error}",)
        raise
    if ignored := sum(map(len, given.values())) - sum(map(len, found.values())):
        notes.append(f"ignored {counted(ignored, 'prediction')} on frames that are not evaluated.")
    if empty := [name for name in truth if len(truth[name].keyframes) and not len(found[name])]:
        notes.append(f"no detections in {first_few(empty, 10)}; every true box there is missed.")
    shares_a_file = any(file.surgeries.keys() - set(fold.test) for file in files)
    if shares_a_file and not reading.hints.fold:
        notes.append("one file covers several folds; each fold needs a model that never saw it.")
    notes = [f"{task.name}, {fold.name}: {note}" for note in notes]
    return FoldPredictions(fold.name, task, truth, found, notes, shares_a_file)


def _merged(files: list[Parsed], fold: TestedFold) -> dict[str, Rows]:
    """Each test surgery's rows. Refuses two files that predict the same surgery."""
    owners: dict[str, Parsed] = {}
    for file in files:
        for name in (name for name in file.surgeries if name in fold.test):
            if owners.setdefault(name, file) is not file:
                raise InputError(
                    f"{owners[name].place} and {file.place} both predict the {file.task.name} of "
                    f"{name}. Give one, or leave the other out by its name with --ignore."
                )
    rows = {name: file.surgeries[name] for name, file in owners.items()}
    for if_absent in filter(None, (file.if_absent for file in files)):
        rows |= {name: if_absent(name) for name in fold.test if name not in rows}
    return rows


def _numbers(rows: Mapping[str, Rows], task: Task, reading: Reading) -> tuple[Numbers, Numbers]:
    """By surgery, the numbers of its rows and of its keyframes, both as the files count."""
    stated = Numbering.parse(reading.hints.numbering) if reading.hints.numbering else None
    given = {}
    for name, surgery_rows in rows.items():
        if surgery_rows.frame is not None:
            given[name] = surgery_rows.frame
            how = f"numbered {(stated or Numbering()).described()}"
        else:
            surgery = reading.dataset.by_name[name]
            given[name] = number_rows(surgery, task, len(surgery_rows), stated)
            if len(given[name]) == len(surgery.labels[task.name].keyframes):
                how = "not numbered; there is a row for each keyframe, in order"
            else:
                how = f"not numbered; the rows count {(stated or Numbering()).described()}"
        reading.account.say(f"Frames: {how}.")
    reading.account.say(describe_rate(reading.dataset, task))
    return given, NumberedRows(reading.dataset, task, given, rows).expected(stated)


def _refuse_gaps(given: Numbers, expected: Numbers) -> None:
    missing = []
    for name, wanted in expected.items():
        numbers = np.sort(given.get(name, wanted[:0]))
        if len(twice := numbers[1:][np.diff(numbers) == 0]):
            raise InputError(f"{name} has two rows for frame {first_few(twice)}. Keep one.")
        missing += [f"{name}/{number}" for number in wanted[~positions_in(numbers, wanted)[1]]]
    if missing:
        raise InputError(
            f"no prediction for {counted(len(missing), 'keyframe')}: {first_few(missing)}. "
            "Every keyframe needs one, since leaving out hard frames would raise the score."
        )


def _review_order(
    files: list[Parsed],
    truth: Mapping[str, Labels],
    found: Mapping[str, Prediction],
    reading: Reading,
) -> None:
    """Checks the class order, unless the files name their classes or the user stated it."""
    numbered = [file for file in files if file.order and not file.order.is_stated]
    names = {name for file in numbered for name in file.surgeries if name in truth}
    if names and (order := numbered[0].order):
        task = order.task
        has_gaps = order.numbers[-1] - order.numbers[0] >= len(order.numbers)
        covered = {name: labels for name, labels in truth.items() if name in names}
        with_numbers = has_gaps or task.name in reading.first_numbers
        review_class_order(reading.dataset, order, covered, found, with_numbers=with_numbers)
