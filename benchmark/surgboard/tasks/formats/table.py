"""Predictions as a table, for a whole fold or for the one video that the file is named after."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from surgboard.arrays import IntArray
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files.account import option
from surgboard.files.columns import FRAME, VIDEO, Columns, Roles, is_similar_title, is_usual_title
from surgboard.files.csv_text import as_csv
from surgboard.files.names import frame_number, matches, whole_number
from surgboard.files.sheets import TABLES, read_sheets, with_first_row_as_header
from surgboard.files.tables import Table, as_seconds
from surgboard.files.text import TABLE_LIMIT, check_size
from surgboard.tasks.archive import Keyed
from surgboard.tasks.classes import class_index
from surgboard.tasks.formats.coco_files import refuse_proposals
from surgboard.tasks.formats.format import Destination, Format, NamedFile
from surgboard.tasks.formats.parsed import Parsed
from surgboard.tasks.formats.reading import Reading
from surgboard.tasks.formats.rival_columns import unexplained_columns
from surgboard.tasks.formats.table_layout import Content, TableLayout, score_titles
from surgboard.tasks.formats.true_labels import has_a_row_for_each_keyframe
from surgboard.tasks.task import USUAL_KINDS

_PROPOSAL_ROW = re.compile(rb"(\xef\xbb\xbf)?CASE\d{3}(,[-\d.e]+){13}\s")


def table_format(layout: TableLayout) -> Format:
    """All kinds share one reader of tables, since a table may hold several tasks."""
    return Format(
        suffixes=TABLES,
        claims=_claims,
        read=_read,
        write=partial(_write, layout),
        template=partial(_template, layout),
        layout=layout,
    )


def table_roles(reading: Reading) -> Roles:
    """What `--column` can name."""
    roles: dict[str, Sequence[str]] = dict.fromkeys([*USUAL_KINDS, *reading.dataset.task_names], ())
    roles |= {"video": VIDEO, "frame": FRAME, "prediction": (), "scores": ()}
    for layout, _ in _layouts(reading):
        roles |= layout.roles
    return roles


def _layouts(reading: Reading) -> list[tuple[TableLayout, list[str]]]:
    """The table layouts of the dataset's tasks, each with its tasks, in the order to try them."""
    found: dict[type, tuple[TableLayout, list[str]]] = {}
    for task, formats in reading.formats_of.items():
        for layout in filter(None, (format.layout for format in formats.values())):
            found.setdefault(type(layout), (layout, []))[1].append(task)
    return sorted(found.values(), key=lambda pair: pair[0].turn)


def _write(layout: TableLayout, predictions: Keyed, to: Destination) -> Iterator[NamedFile]:
    found = [prediction for _, prediction in predictions.values()]
    header = layout.header(to.task, max(found, key=len))
    rows = (
        [name, *cells]
        for name, (keyframes, prediction) in predictions.items()
        for cells in layout.cells(to.task, keyframes, prediction)
    )
    yield f"{to.stem}.csv", as_csv(["video", "frame", *header], rows).encode()


def _template(layout: TableLayout, to: Destination) -> Iterator[NamedFile]:
    """A table with each keyframe and column that is expected, and no values."""
    header = layout.header(to.task, None)
    blanks = [""] * len(header)
    rows = [
        [name, number, *blanks]
        for name, keyframes in to.keyframes.items()
        for number in keyframes.tolist()
    ]
    yield f"{to.stem}.csv", as_csv(["video", "frame", *header], rows).encode()


def _claims(path: Path, reading: Reading) -> bool:
    suffix = path.suffix.lower()
    return suffix in TABLES or (not suffix and bool(reading.names.find_within(path.name)))


def _read(paths: Sequence[Path], reading: Reading) -> list[Parsed]:
    """Reads a text file, or each sheet of a workbook that holds predictions."""
    (path,) = paths
    check_size(path, TABLE_LIMIT)
    with path.open("rb") as file:
        if _PROPOSAL_ROW.match(file.read(1000)):
            raise refuse_proposals(path)
    parsed: list[Parsed] = []
    skipped: list[Unrecognised] = []
    tables = _sheets(path, reading)
    for table in tables:
        is_ignored = table.sheet and matches(table.sheet, reading.naming.ignore)
        try:
            if is_ignored:
                raise Unrecognised(f"{table.place} is ignored.")
            if len(tables) > 1 and reading.titles.names_truth(str(table.sheet)):
                raise Unrecognised(f"{table.place} is named as true labels.")
            parsed += _read_table(table, reading, len(tables) > 1)
        except Unrecognised as error:
            skipped.append(error)
            if table.sheet:
                reading.account.leave_out("sheets", table.sheet)
                is_known = is_ignored or reading.titles.names_truth(table.sheet)
                if not is_known and has_a_row_for_each_keyframe(len(table), reading):
                    reading.rivals.append(table.sheet)
    if not parsed:
        raise skipped[0]
    return parsed


def _sheets(path: Path, reading: Reading) -> list[Table]:
    def is_usual(title: str) -> bool:
        return is_usual_title(title, FRAME) or reading.naming.names(title)

    def is_similar(title: str) -> bool:
        return is_similar_title(title, FRAME) or reading.titles.names_prediction(title)

    return [_as_column(table, reading) for table in read_sheets(path, [is_usual, is_similar])]


def _as_column(table: Table, reading: Reading) -> Table:
    """Turns labels that are all on one line, or below a few lines of titles, into one column."""
    if table.has_header or not len(table):
        return table

    def is_class(cell: str) -> bool:
        named = (class_index(task, cell) is not None for task in reading.dataset.tasks)
        return whole_number(cell) is not None or any(named)

    first = [cells[0].strip() for cells in table.columns]
    listed = first if len(first) > 2 else re.split(r"[\s,;]+", " ".join(first))
    if len(table) == 1 and len(listed) > 2 and is_class(listed[0]):
        lines = [table.lines[0]] * len(listed)
        return replace(table, header=["1"], columns=[listed], lines=lines, untitled=frozenset({0}))
    if len(first) == 1:
        start = next((row for row, cell in enumerate(table.text(0)[:5]) if is_class(cell)), 0)
        if start:
            return with_first_row_as_header(table.rows(range(start - 1, len(table))))
    return table


def _read_table(table: Table, reading: Reading, among_sheets: bool) -> list[Parsed]:
    columns = Columns(table, table_roles(reading), reading.naming)
    columns.find("video")
    columns.find("frame")
    names = _surgeries(columns, reading, among_sheets)
    is_named_sheet = not among_sheets or reading.names.find_within(str(table.sheet))
    if not is_named_sheet and not columns.taken:
        raise Unrecognised(f"{table.place} has no column of frames. {columns.seen()}")
    lower_titles = {title.lower() for title in table.header}
    if {"start", "end"} <= lower_titles and "frame" not in columns.taken:
        raise Unrecognised(
            f"{table.place} lists spans of time. Predictions need a row for each keyframe."
        )
    _assign_by_position(columns, reading)
    layout, contents = _contents(columns, reading, names)
    frames = _frames(columns, reading, needed=layout.needs_frames)
    parsed = [
        reading.parsed(table.place, content.task, names, content.rows(frames), content.order)
        for content in contents
    ]
    label_columns = [
        content.label_column for content in contents if content.label_column is not None
    ]
    reading.rivals += unexplained_columns(columns, reading, label_columns)
    reading.named_like_labels |= {
        content.task.name
        for content in contents
        if _is_named_like_labels(content, columns, reading)
    }
    reading.stated_roles |= columns.stated
    columns.report(reading.account)
    return parsed


def _is_named_like_labels(content: Content, columns: Columns, reading: Reading) -> bool:
    name = content.task.name
    used = columns.taken.get(f"{name} scores") or columns.taken.get(name, [])
    titles = [columns.table.header[column] for column in used if name not in columns.stated]
    return bool(titles) and not any(
        reading.titles.suggests_model_output(title) or title in score_titles(content.task)
        for title in titles
    )


def _contents(
    columns: Columns, reading: Reading, surgeries: Sequence[str]
) -> tuple[TableLayout, list[Content]]:
    layouts = _layouts(reading)
    for layout, tasks in layouts:
        try:
            found = layout.read(columns, reading, tasks, surgeries, last=layout is layouts[-1][0])
        except Unrecognised as error:
            # A table with surgeries and frames is meant as predictions, so it is not skipped.
            raise InputError(str(error)) if "frame" in columns.taken else error from None
        if found:
            return layout, found
    raise Unrecognised(f"{columns.table.place} holds no predictions. {columns.seen()}")


def _surgeries(columns: Columns, reading: Reading, among_sheets: bool) -> list[str]:
    """The surgery's name for each row."""
    table = columns.table
    if not table.has_header and not columns.taken and len(table.columns) > 2:
        cells = table.values(0)
        if all(whole_number(cell) is None and reading.names.find(cell) for cell in cells):
            columns.take("video", 0)
    if "video" in columns.taken:
        return table.text(columns.taken["video"][0])
    images = table.text(columns.taken["frame"][0]) if "frame" in columns.taken else []
    if images and not images[0].isdecimal() and reading.place(images[0]):
        return [reading.locate(table.path, image)[0] for image in images]
    name = reading.names.find_within(str(table.sheet)) if among_sheets else None
    if name := name or reading.surgery_of(table.path):
        return [name] * len(table)
    message = (
        f"{table.place} has no Video column, and is not named after a surgery "
        f"({first_few(reading.dataset.by_name)}). {columns.seen()}"
    )
    for column in columns.unused():
        cells = table.values(column)
        if "frame" in columns.taken and cells and all(map(reading.names.find, cells)):
            advice = option("--column", f"video={table.header[column]}")
            raise InputError(f"{message} If {columns.title(column)} is the surgery, add {advice}.")
    raise Unrecognised(
        f"{message} A table needs the surgery, the frame number, and a label or scores. Say what "
        "its columns are with --column ROLE=NAME."
    )


def _assign_by_position(columns: Columns, reading: Reading) -> None:
    """Without useful titles, takes the first column as frames and the others as predictions."""
    table, free = columns.table, columns.unused()
    if table.has_header and (len(free) != 2 or columns.taken or 0 in table.untitled):
        return
    if "frame" not in columns.taken and len(free) > 1:
        numbers = [frame_number(cell) for cell in table.text(free[0])]
        are_distinct = "video" in columns.taken or len(set(numbers)) == len(numbers)
        if None not in numbers and (are_distinct or (len(free) == 2 and not table.has_header)):
            columns.take("frame", free.pop(0))
    counts = {len(reading.order(task).numbers) for task in reading.dataset.tasks}
    is_unstated = not {"prediction", "scores", *reading.dataset.task_names} & columns.taken.keys()
    if not table.has_header and is_unstated and len(free) > 1 and len(free) in counts:
        cells = [table.values(column) for column in free]
        if all(any(whole_number(cell) is None for cell in values) for values in cells):
            columns.take("scores", *free)


def _frames(columns: Columns, reading: Reading, *, needed: bool) -> IntArray | None:
    """Each row's frame number, or None if the rows simply follow the keyframes."""
    table = columns.table
    if "frame" in columns.taken:
        return table.frames(columns.taken["frame"][0])
    for column in columns.unused():
        numbers = [frame_number(cell) for cell in table.text(column)]
        could_be_frames = None not in numbers and len(set(numbers)) > len(numbers) / 50
        is_row_number = numbers == list(range(len(numbers)))
        title = table.header[column]
        is_label = reading.titles.names_truth(title) or reading.titles.names_label(title)
        if could_be_frames and not is_row_number and not is_label and len(set(numbers)) > 1:
            raise InputError(
                f"{table.place}: no column is named frame. {columns.seen()} If "
                f"{columns.title(column)} is the frame number, add "
                f"{option('--column', f'frame={title}')}. If it means nothing, and the rows follow "
                f"the keyframes, add {option('--ignore', title)}."
            )
        if _is_shuffled_time(table, column):
            raise InputError(
                f"{table.place}: it has no frame numbers, and {columns.title(column)} shows that "
                "its rows are not in order of time. Sort them, or add a column of frames."
            )
    if needed:
        raise InputError(
            f"{table.place}: boxes need a column of frames. {columns.seen()} Name it with "
            "--column frame=NAME."
        )
    return None


def _is_shuffled_time(table: Table, column: int) -> bool:
    times = np.array([as_seconds(cell) for cell in table.text(column)], dtype=np.float64)
    steps = np.diff(np.sort(times))
    is_even = len(steps) > 3 and steps.min() > 0 and np.ptp(steps) <= 0.1 * steps.max()
    return bool(is_even and (np.diff(times) < 0).any())
