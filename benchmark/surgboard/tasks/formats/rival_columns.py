"""Refusing a table in which a column that is not used could be the real prediction."""

from collections.abc import Sequence

import numpy as np

from surgboard.arrays import IntArray, positions_in
from surgboard.errors import InputError, first_few
from surgboard.files.account import option
from surgboard.files.columns import Columns
from surgboard.files.names import IMAGE_SUFFIXES, whole_number, words
from surgboard.files.tables import Table, as_number
from surgboard.tasks.classes import class_index, class_named
from surgboard.tasks.formats.label_columns import (
    LabelColumn,
    holds_classes,
    label_column,
    which_of_two,
)
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.score_columns import ScoreColumns
from surgboard.tasks.task import Task

_ABOUT_THE_RUN = {"fold", "seed", "epoch", "fps"}
_FREE_TEXT = {"comment", "comments", "note", "notes", "remark", "remarks"}


def refuse_rivals_of_scores(
    columns: Columns, reading: Reading, scores: ScoreColumns, surgeries: Sequence[str]
) -> None:
    """Labels beside the scores may be the truth, the top class, or the real prediction."""
    table, task = columns.table, scores.task
    if not task.rules.intake.takes_labels:
        return
    is_usual = reading.titles.is_usual_for_scores(scores.affix) and len(scores.columns) > 1
    for column in columns.unused():
        title = table.header[column]
        is_output = reading.titles.suggests_model_output(title)
        if not (is_output or reading.titles.names_label(title)):
            continue
        if _is_for_another_task(reading, title, task) or not holds_classes(table, column, task):
            continue
        labels = label_column(columns, reading, [task.name], column, task.name).read(table)
        values = scores.read(table)
        is_top = values[np.arange(len(labels)), labels] == values.max(axis=1)
        if is_top.all() and np.mean(labels != values.argmax(axis=1)) < 0.02:
            continue  # they are the top classes, except for a few ties in rounded scores
        is_truth = not task.rules.has_rows or _are_true_labels(
            columns, reading, task, labels, surgeries
        )
        if is_usual and is_truth and not is_output:
            continue
        advice = []
        if is_truth or not scores.is_one_hot(table):
            advice.append(f"To score the numbers, add {scores.as_option(table)}.")
        named_as_scores = is_usual or reading.titles.suggests_model_output(scores.affix)
        if is_output or not (is_truth and named_as_scores):
            advice.append(f"To score {title}, add {option('--column', f'prediction={title}')}.")
        if is_output and not named_as_scores:
            advice.reverse()
        unused = first_few((table.header[at] for at in scores.columns), 8)
        raise InputError(
            f"{table.place}: cannot tell which of {title} and the numbers in {unused} is the "
            f"prediction, and they disagree. True labels must not be scored. {' '.join(advice)}"
        )


def refuse_rivals_of_labels(
    columns: Columns, reading: Reading, labels: LabelColumn, surgeries: Sequence[str]
) -> None:
    """Refuses a table whose chosen labels may be the truth, beside the real prediction."""
    table = columns.table
    is_sure = reading.titles.names_prediction(table.header[labels.column])
    numbers = []
    for column in columns.unused():
        title, cells = table.header[column], table.values(column)
        is_about_the_run = words(title) and set(words(title)) <= _ABOUT_THE_RUN
        if not cells or reading.titles.names_truth(title) or is_about_the_run:
            continue
        if holds_classes(table, column, labels.task):
            if _repeats_labels(columns, column, labels):
                continue
            if not is_sure or _is_another_prediction(columns, reading, column, labels, surgeries):
                raise InputError(which_of_two(columns, reading, labels.column, column))
        elif any(cell[0] in "[(" or as_number(cell.split()[0]) is not None for cell in cells):
            if not _only_counts_rows(columns, reading, column):
                numbers.append(column)
        elif not is_sure and _may_be_other_labels(reading, table, column, labels.task):
            raise InputError(which_of_two(columns, reading, labels.column, column))
    _refuse_numbers(columns, reading, labels, numbers, is_sure)


def unexplained_columns(
    columns: Columns, reading: Reading, label_columns: Sequence[int]
) -> list[str]:
    """The unused columns that could be a prediction in a form that is not known."""
    table, names = columns.table, []
    if {"prediction", "scores", *reading.dataset.task_names} & columns.stated:
        return []
    if any(reading.titles.names_prediction(table.header[column]) for column in label_columns):
        return []
    for column in columns.unused():
        title, cells = table.header[column], table.values(column)
        is_aside = bool(set(words(title)) & {*_ABOUT_THE_RUN, *_FREE_TEXT})
        is_known = is_aside or reading.titles.names_truth(title)
        is_known = is_known or title.lower() in ("score", "confidence", "area", "id")
        is_file = any(cell.lower().endswith(IMAGE_SUFFIXES) for cell in cells)
        if is_known or is_file or len(cells) < 2 or _only_counts_rows(columns, reading, column):
            continue
        if not any(columns.say_the_same(column, used) for used in label_columns):
            names.append(title)
    return names


def _is_for_another_task(reading: Reading, title: str, task: Task) -> bool:
    return reading.titles.task_in(title) not in (None, task.name)


def _are_true_labels(
    columns: Columns, reading: Reading, task: Task, labels: IntArray, surgeries: Sequence[str]
) -> bool:
    """Whether these labels agree with the dataset's on 98% of the keyframes or more."""
    table = columns.table
    frames = (
        table.frames(columns.taken["frame"][0])
        if "frame" in columns.taken
        else np.arange(len(table))
    )
    agreeing = []
    for name, rows in reading.rows_by_surgery(table.place, surgeries).items():
        if (true := reading.dataset.by_name[name].labels.get(task.name)) is None:
            continue
        rows = rows[np.argsort(frames[rows])]
        positions, found = positions_in(frames[rows], true.keyframes)
        if not found.all():
            positions = np.linspace(0, len(rows) - 1, len(found)).round().astype(np.int64)
        agreeing.append(labels[rows[positions]] == true.values)
    return bool(agreeing) and bool(np.concatenate(agreeing).mean() >= 0.98)


def _is_another_prediction(
    columns: Columns, reading: Reading, column: int, labels: LabelColumn, surgeries: Sequence[str]
) -> bool:
    """Beside `prediction`, a column such as `phase` or `label` should hold the true labels."""
    task, title = labels.task, columns.table.header[column]
    if (
        not task.rules.has_rows
        or not reading.titles.names_label(title)
        or _is_for_another_task(reading, title, task)
    ):
        return False
    other = label_column(columns, reading, [task.name], column, task.name).read(columns.table)
    return not _are_true_labels(columns, reading, task, other, surgeries)


def _refuse_numbers(
    columns: Columns, reading: Reading, labels: LabelColumn, numbers: list[int], is_sure: bool
) -> None:
    table, classes = columns.table, len(labels.task.classes)
    names = [table.header[column] for column in numbers]
    if not labels.task.rules.has_rows:
        names = [name for name in names if reading.titles.suggests_model_output(name)]
    elif is_sure and len(numbers) < max(classes, 3):
        return  # too few to be scores
    elif names in (["score"], ["confidence"]) and classes > 2 and _is_graded(table, numbers[0]):
        return  # how sure the model is of this label
    if not names:
        return
    advice = "Give a score for each class, and name their columns with --column 'scores=NAME*'."
    if len(names) == classes:
        advice = (
            f"If they follow the classes, add {option('--column', 'scores=' + ','.join(names))}."
        )
    if is_sure or len(names) == 1 or not all(map(reading.titles.suggests_model_output, names)):
        ignored = " ".join(option("--ignore", name) for name in names)
        advice += f" If they mean nothing here, add {ignored}."
    raise InputError(
        f"{table.place}: beside the labels in {columns.title(labels.column)}, it has numbers that "
        f"are not used: {first_few(names, 12)}. If those are the model's scores for the {classes} "
        f"classes, the labels may be the true ones. {advice}"
    )


def _is_graded(table: Table, column: int) -> bool:
    """Whether a column looks like confidences: it is constant, or not all whole numbers."""
    cells = table.values(column)
    return len(cells) == 1 or any(whole_number(cell) is None for cell in cells)


def _repeats_labels(columns: Columns, column: int, labels: LabelColumn) -> bool:
    pairs = set(zip(columns.table.text(column), columns.table.text(labels.column), strict=True))
    return all(class_index(labels.task, a) == class_index(labels.task, b) for a, b in pairs)


def _may_be_other_labels(reading: Reading, table: Table, column: int, task: Task) -> bool:
    """Text that may be the prediction in a spelling of its own."""
    title, cells = table.header[column], table.values(column)
    has_a_class = any(class_named(task, cell) is not None for cell in cells)
    if has_a_class or reading.titles.suggests_model_output(title):
        return True
    is_like_labels = 1 < len(cells) <= len(task.classes) and all(table.text(column))
    return (
        is_like_labels and not _FREE_TEXT & set(words(title)) and not reading.titles.task_in(title)
    )


def _only_counts_rows(columns: Columns, reading: Reading, column: int) -> bool:
    """Whether it is an index or a time: it rises evenly with the row or frame, or is constant."""
    table = columns.table
    if reading.titles.suggests_model_output(table.header[column]) or len(table) < 3:
        return False
    try:
        values = table.seconds(column)
        frames = [table.frames(at) for at in columns.taken.get("frame", [])]
    except InputError:
        return False
    for along in (np.arange(len(table)), *frames):
        if np.ptp(along):
            slope = np.ptp(values) / np.ptp(along)
            expected = values.min() + slope * (along - along.min())
            if np.abs(values - expected).max() <= 0.01 * np.ptp(values):
                return True
    return False
