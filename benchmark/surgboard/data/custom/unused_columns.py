"""Which unused columns of a label table could change what it means."""

import re
from collections import Counter
from collections.abc import Mapping

from surgboard.data.custom.options import Options
from surgboard.data.label_table import as_label_table, holds_times
from surgboard.files.account import Account, setting
from surgboard.files.columns import Columns
from surgboard.files.names import folded, spelling, words
from surgboard.files.tables import as_number
from surgboard.tasks.classes import is_no_label

_SIDES = {"train", "training", "val", "valid", "validation", "test", "testing"}
_ONE_OPERATION = {"patient", "case", "operation", "surgery", "subject", "mrn", "pat", "op"}
_NOTHING = {"idle", "none", "other", "background", "na", "unknown"}
_UNIT_WORDS = {"frame", "time", "s", "sec", "seconds", "ms", "min", "hms", "clock", "date"}


def doubt_unused_columns(columns: Columns, options: Options, account: Account) -> None:
    table = columns.table
    for column in columns.unused():
        if reading := other_reading(columns, column):
            _doubt(table.place, table.header[column], reading, options, account)


def other_reading(columns: Columns, column: int) -> str | None:
    """How an unused column could change what the used ones mean, with the setting for that."""
    if not columns.table.values(column):
        return None
    tests = (_as_end, _as_other_time, _as_labels)
    return next(filter(None, (test(columns, column) for test in tests)), None)


def _as_end(columns: Columns, column: int) -> str | None:
    labels, title = as_label_table(columns), columns.table.header[column]
    if not labels.has_spans or {"end", "end_frame", "duration"} & labels.roles.keys():
        return None
    names_a_class = any(
        columns.say_the_same(column, labels.roles[task]) and _repeats(columns, column)
        for task in labels.tasks
    )
    if not holds_times(columns.table, column) or (names_a_class and "id" in words(title)):
        return None
    end, unit = ("end_frame", "frames") if "start_frame" in labels.roles else ("end", "seconds")
    return (
        f"without an end each row lasts until the next. If it is the end, use "
        f"{setting(f'columns.{end}', title)}. If it is the length in {unit}, use "
        f"{setting('columns.duration', title)}."
    )


def _repeats(columns: Columns, column: int) -> bool:
    return len(columns.table.values(column)) < len(columns.table)


def _as_labels(columns: Columns, column: int) -> str | None:
    """A second rater's or a corrected version of the labels."""
    table, title = columns.table, columns.table.header[column]
    for task, own_columns in as_label_table(columns).tasks.items():
        if task in columns.stated or len(own_columns) > 1:
            continue
        used = columns.taken[task][0]
        pairs = Counter(zip(table.text(used), table.text(column), strict=True))
        agreeing = sum(
            rows for (own, other), rows in pairs.items() if spelling(own) == spelling(other)
        )
        classes = {spelling(own) for own, _ in pairs}
        cells = {spelling(other) for _, other in pairs if not is_no_label(other)}
        names = {cell for cell in cells & classes if as_number(cell) is None}
        # Two tasks may well share a class for "nothing happens".
        has_class_names = bool(names - _NOTHING) or (bool(names) and cells <= classes)
        # Small numbers could be anything, unless they mostly agree with the labels.
        mostly_agrees = cells <= classes and len(cells) > 1 and agreeing >= 0.6 * len(table)
        is_named_so = task in words(title) and not holds_times(table, column)
        is_other_wording = is_named_so and not columns.say_the_same(used, column)
        if agreeing < len(table) and (has_class_names or mostly_agrees or is_other_wording):
            return (
                f"holds {task} labels that differ from those in {table.header[used]}. If those "
                f"are the right ones, use {setting(f'columns.{task}', title)}."
            )
    return None


def _as_other_time(columns: Columns, column: int) -> str | None:
    """Such as "Start corrected" beside Start."""
    table = columns.table
    title = table.header[column]
    for role in ("start", "end", "start_frame", "end_frame"):
        if role not in columns.taken or role in columns.stated:
            continue
        used = columns.taken[role][0]
        added = set(words(title)) - set(words(table.header[used]))
        is_variant = set(words(title)) > set(words(table.header[used])) and not added & _UNIT_WORDS
        if is_variant and holds_times(table, column) and table.text(column) != table.text(used):
            return (
                f"differs from {table.header[used]}. If it is the right one, use "
                f"{setting(f'columns.{role}', title)}."
            )
    return None


def doubt_columns_about_surgeries(
    values: Mapping[str, Mapping[str, set[str]]], options: Options, account: Account
) -> None:
    """`values` has what each unused column holds for each surgery, whichever file that is in."""
    for title, by_surgery in values.items():
        if any(len(own) > 1 for own in by_surgery.values()):
            continue
        cells = [cell.casefold() for own in by_surgery.values() for cell in own]
        core = re.sub(r"(study|id|no|nr|number|code|name)+$", "", folded(title))
        if len(set(cells)) < 2:
            continue
        if set(cells) <= _SIDES or core in ("fold", "split"):
            reading = (
                "seems to say which surgeries to test on. To follow it, list them under folds."
            )
            if isinstance(options.folds, dict):
                continue
        elif (
            core in _ONE_OPERATION
            and len(set(cells)) < len(cells)
            and "group" not in options.columns
        ):
            reading = (
                "gives several videos the same value. To keep those on one side of every split, "
                f"use {setting('columns.group', title)}."
            )
        else:
            continue
        _doubt("in the label tables", title, reading, options, account)


def _doubt(place: str, title: str, reading: str, options: Options, account: Account) -> None:
    ignore = setting("ignore", options.also_ignore(title))
    message = f"{place}: {title} is not used, and {reading} If it means nothing here, use {ignore}."
    account.doubt(f"column {title}", message)
