"""Which columns of a table are the prediction. True labels must never be taken for it."""

from collections.abc import Sequence

import numpy as np

from surgboard.errors import InputError
from surgboard.files.columns import Columns
from surgboard.tasks.formats.label_columns import (
    LabelColumn,
    find_label_columns,
    label_column,
    one_for_each_task,
    taking_labels,
)
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.rival_columns import refuse_rivals_of_labels, refuse_rivals_of_scores
from surgboard.tasks.formats.score_columns import ScoreColumns, find_score_columns


def find_contents(
    columns: Columns, reading: Reading, possible: Sequence[str], surgeries: Sequence[str]
) -> Sequence[ScoreColumns | LabelColumn]:
    """For each task, its scores or its labels. Refuses where another column could be those."""
    table = columns.table
    if "scores" in columns.taken:
        return _stated_scores(columns, reading, possible)
    if stated := [role for role in ("prediction", *possible) if role in columns.taken]:
        named = [
            label_column(columns, reading, possible, columns.taken[role][0], role)
            for role in stated
        ]
        return one_for_each_task(columns, reading, named)
    scores, faults = find_score_columns(table, columns.unused(), reading, possible)
    if scores := [found for found in scores if not reading.titles.names_truth(found.affix)]:
        chosen = _choose_scores(columns, reading, scores)
        for found in chosen:
            columns.take(f"{found.task.name} scores", *found.columns)
        others = [task for task in possible if all(found.task.name != task for found in chosen)]
        labels = _labels_beside_scores(columns, reading, others)
        for found in chosen:
            refuse_rivals_of_scores(columns, reading, found, surgeries)
        return [*chosen, *labels]
    if faults:
        raise InputError(f"{table.place}: {faults[0]} To leave such columns out, use --ignore.")
    labels = _take_labels(columns, reading, find_label_columns(columns, reading, possible))
    for label in labels:
        refuse_rivals_of_labels(columns, reading, label, surgeries)
    return labels


def _labels_beside_scores(
    columns: Columns, reading: Reading, tasks: Sequence[str]
) -> list[LabelColumn]:
    """For the tasks that have no scores, a column such as `pred_phase`."""
    found = []
    for column in columns.unused():
        title = columns.table.header[column]
        task = reading.titles.task_in(title)
        if task in taking_labels(reading, tasks) and reading.titles.names_prediction(title):
            found.append(label_column(columns, reading, tasks, column, str(task)))
    return _take_labels(columns, reading, found)


def _take_labels(columns: Columns, reading: Reading, found: list[LabelColumn]) -> list[LabelColumn]:
    labels = one_for_each_task(columns, reading, found)
    for label in labels:
        columns.take(label.task.name, label.column)
    return labels


def _stated_scores(
    columns: Columns, reading: Reading, possible: Sequence[str]
) -> list[ScoreColumns]:
    table, stated = columns.table, columns.taken["scores"]
    found, _ = find_score_columns(table, stated, reading, possible)
    is_listed = "," in reading.naming.columns.get("scores", "")
    if is_listed and any(scores.order and scores.columns != stated for scores in found):
        found = []  # the order of the user's list holds, whatever numbers the titles have
    if found and len(found) == len({scores.task for scores in found}):
        # A pattern such as p* may also fit a column of another kind.
        columns.take("scores", *(column for scores in found for column in scores.columns))
        return found
    task = reading.task_with(table.path, possible, len(stated))
    return [ScoreColumns(task, stated, "*", reading.order(task, first=0))]


def _choose_scores(
    columns: Columns, reading: Reading, scores: list[ScoreColumns]
) -> list[ScoreColumns]:
    table, chosen = columns.table, []
    for task in dict.fromkeys(found.task for found in scores):
        sets = [found for found in scores if found.task == task]
        usual = [found for found in sets if reading.titles.is_usual_for_scores(found.affix)]
        # Such as probabilities beside their logits. Columns of 0 and 1 may be the true labels.
        if len(sets) > 1 and len(usual) == 1 and not usual[0].is_one_hot(table):
            top = [found.read(table).argmax(axis=1) for found in sets]
            if all(np.array_equal(top[0], other) for other in top):
                sets = usual
        if len(sets) > 1:
            likely = [found for found in sets if not found.is_one_hot(table)] or sets
            raise InputError(
                f"{table.place}: {len(sets)} sets of columns could be the {task.name} scores. "
                f"{columns.seen()} Say which, with "
                f"{' or '.join(found.as_option(table) for found in likely)}."
            )
        chosen += sets
    return chosen
