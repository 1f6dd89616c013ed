"""A table of labels: which of its columns say what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from surgboard.arrays import FloatArray
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files.account import setting
from surgboard.files.columns import FRAME, VIDEO, Columns, Naming, is_similar_title, is_usual_title
from surgboard.files.names import words
from surgboard.files.sheets import read_sheets, with_first_row_as_header
from surgboard.files.tables import Table, as_seconds

USUAL_TASKS = ("phase", "step")
"""Their columns are found by title, without being declared."""
PLACE_ROLES = {
    "video": VIDEO,
    "group": (),
    "frame": FRAME,
    "start": ("start", "start time", "begin", "from", "start s", "start seconds"),
    "end": ("end", "end time", "stop", "to", "end s", "end seconds"),
    "start_frame": ("start frame", "first frame"),
    "end_frame": ("end frame", "last frame"),
    "duration": (),
}
"""The columns that say where a row belongs."""
ROLES = {**PLACE_ROLES, **{task: (task,) for task in USUAL_TASKS}}
_UNITS = {"ms": 0.001, "msec": 0.001, "milliseconds": 0.001, "min": 60, "minutes": 60}
_GENERAL_TITLES = ("label", "labels", "class")
_PLACES = ("start", "start_frame", "frame")
"""The roles that say where a row's label belongs, in order of preference."""


@dataclass(frozen=True)
class WantedColumns:
    naming: Naming = field(default_factory=Naming)
    usual: Sequence[str] = USUAL_TASKS
    declared: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each task that the user declared, the titles of its columns."""
    untitled: Sequence[str] = ()
    """The task of a table that has no header, if that is not the first."""

    @property
    def tasks(self) -> list[str]:
        return [*self.usual, *self.declared]

    @property
    def titles(self) -> list[str]:
        return [*self.usual, *(title for own in self.declared.values() for title in own)]


@dataclass(frozen=True)
class LabelTable:
    table: Table
    roles: Mapping[str, int]
    """The column of each role that it has, or the first of a task that has several."""
    tasks: Mapping[str, list[int]]
    """The columns of each task."""

    @property
    def has_spans(self) -> bool:
        return "start" in self.roles or "start_frame" in self.roles

    @property
    def is_unnumbered(self) -> bool:
        """Whether its rows are simply the frames, in order."""
        return not self.has_spans and "frame" not in self.roles

    def seconds(self, role: str) -> FloatArray:
        """A title such as "Start (ms)" gives the unit of plain numbers."""
        column = self.roles[role]
        is_clock = any(":" in cell for cell in self.table.values(column))
        return self.table.seconds(column) * (1 if is_clock else _unit_of(self.table.header[column]))

    def rows(self, chosen: list[int]) -> "LabelTable":
        return replace(self, table=self.table.rows(chosen))


def read_label_sheets(path: Path, wanted: WantedColumns) -> list[Table]:
    def is_usual(title: str) -> bool:
        return wanted.naming.names(title) or is_usual_title(title, wanted.titles)

    def is_similar(title: str) -> bool:
        return is_similar_title(title, [*wanted.titles, *FRAME, *ROLES["start"], "start frame"])

    tables = []
    for table in read_sheets(path, [is_usual, is_similar]):
        first = table.columns[0][0].strip() if len(table) and len(table.columns) == 1 else ""
        is_title = (
            is_usual(first) or is_similar_title(first, wanted.titles) or _is_lone_title(table)
        )
        tables.append(with_first_row_as_header(table) if first and is_title else table)
    return tables


def _is_lone_title(table: Table) -> bool:
    """Whether a single column starts with a title: "Label", or the 0 that pandas writes."""
    first, *others = table.text(0) or [""]
    is_pandas = first == "0" and "0" not in others
    return is_pandas or is_usual_title(first, _GENERAL_TITLES)


def label_columns(
    table: Table, wanted: WantedColumns, *, needs_video: bool = False, needs_labels: bool = True
) -> Columns:
    """Gives roles to a table's columns. Raises Unrecognised if none holds labels."""
    columns = Columns(table, {**ROLES, **wanted.declared}, wanted.naming)
    if not columns.taken and (not table.has_header or _has_only_a_general_title(table)):
        _assign_by_position(columns, wanted)
    for task, titles in wanted.declared.items():
        _find_declared(columns, task, titles)
    for similar in (False, True):
        # A StepName beside a Phase stays unused: the dataset would gain a task unasked.
        found = [columns.find(task, similar=similar) for task in wanted.usual]
        if any(column is not None for column in found):
            break
    if needs_labels and not columns.taken.keys() & set(wanted.tasks):
        raise Unrecognised(_no_labels(columns, wanted))
    _find_video(columns, needs_video)
    columns.find("group")
    _find_places(columns)
    return columns


def as_label_table(columns: Columns) -> LabelTable:
    roles = {role: found[0] for role, found in columns.taken.items()}
    tasks = {role: found for role, found in columns.taken.items() if role not in PLACE_ROLES}
    return LabelTable(columns.table, roles, tasks)


def _find_declared(columns: Columns, task: str, titles: Sequence[str]) -> None:
    """A table has all the columns of a task, or none."""
    if len(titles) == 1:
        columns.find(task)
        return
    header, found = columns.table.header, {}
    free = [at for at in columns.unused() if at not in columns.table.untitled]
    for title in titles:
        exact = [at for at in free if header[at] == title]
        alike = [
            at for at in free if header[at] not in titles and is_usual_title(header[at], [title])
        ]
        if len(exact or alike) > 1:
            raise InputError(f"{columns.table.place}: two columns are named {title}. Keep one.")
        if exact or alike:
            found[title] = (exact or alike)[0]
    if found and (missing := [title for title in titles if title not in found]):
        raise InputError(
            f"{columns.table.place}: {task} needs a column for each class, and none is named "
            f"{first_few(missing)}. {columns.seen()}"
        )
    if found:
        columns.take(task, *found.values())


def _has_only_a_general_title(table: Table) -> bool:
    return len(table.header) == 1 and is_usual_title(table.header[0], ["0", *_GENERAL_TITLES])


def _assign_by_position(columns: Columns, wanted: WantedColumns) -> None:
    """A frame or a time and a label on each line, or a label alone."""
    single = [task for task, titles in wanted.declared.items() if len(titles) == 1]
    stem = columns.table.path.stem.lower()
    named = [task for task in [*wanted.usual, *single] if task.lower() in stem]
    if not (tasks := named or wanted.untitled or [*wanted.usual, *single]):
        return
    task = tasks[0]
    free = columns.unused()
    if len(free) == 2:
        is_clock = any(":" in cell for cell in columns.table.values(free[0]))
        columns.take("start" if is_clock else "frame", free[0])
    if len(free) in (1, 2):
        columns.take(task, free[-1])


def _no_labels(columns: Columns, wanted: WantedColumns) -> str:
    table, task = columns.table, next(iter(wanted.declared), "phase")
    if table.has_header:
        named = setting(f"columns.{task}", table.header[-1])
        advice = f"If one holds the labels, name it, as in {named}"
    else:
        advice = "Say what each column is by its position, as in "
        roles = {"start_frame": 1, "end_frame": 2, task: 3}
        advice += " ".join(setting(f"columns.{role}", at) for role, at in roles.items())
    titles = " or ".join(title[0].upper() + title[1:] for title in wanted.titles[:5])
    return (
        f"{table.place}: no column is named {titles}. {columns.seen()} {advice}. The roles are "
        f"{', '.join([*PLACE_ROLES, *wanted.tasks])}."
    )


def _find_video(columns: Columns, needs_video: bool) -> None:
    if columns.find("video", similar=False) is not None:
        return
    found = columns.find("video")
    if found is not None and not needs_video and len(columns.table.values(found)) < 2:
        del columns.taken["video"]  # the file's name already says which surgery this is


def _find_places(columns: Columns) -> None:
    table = columns.table
    stated = [role for role in _PLACES if role in columns.stated]
    if len(stated) > 1:
        raise InputError(f"{table.place}: name a column for only one of {' and '.join(stated)}.")
    for similar in (False, True):
        for role in stated or _PLACES:
            # Start_idx and StartNo are more likely frames than seconds: the user must say.
            if columns.find(role, similar=similar and role != "start") is not None:
                _find_end(columns, role, similar)
                return
    numeric = [at for at in columns.unused() if holds_times(table, at)]
    if numeric or {"end", "end_frame", "duration"} & columns.stated:
        title = table.header[numeric[0]] if numeric else "…"
        if numeric and (
            _unit_of(title) != 1 or any(":" in cell for cell in table.values(numeric[0]))
        ):
            raise InputError(
                f"{table.place}: no column is named Start. {columns.seen()} If {title} is the time "
                f"at which a class begins, use {setting('columns.start', title)}."
            )
        raise InputError(
            f"{table.place}: no column is named Frame or Start. {columns.seen()} If each row is "
            f"one frame, use {setting('columns.frame', title)}. If a row says where a class "
            f"begins, use {setting('columns.start_frame', title)}, or for seconds "
            f"{setting('columns.start', title)}."
        )


def _find_end(columns: Columns, start: str, similar: bool) -> None:
    """An end or a duration that the user names counts in the same unit as the start."""
    ends = [role for role in ("end", "end_frame", "duration") if role in columns.stated]
    if len(ends) > 1 or (start == "frame" and ends) or (start, *ends) == ("start", "end_frame"):
        raise InputError(
            f"{columns.table.place}: {' and '.join(ends)} cannot go with {start}. Use start with "
            "end, start_frame with end_frame, or either start with duration."
        )
    if ends:
        title = columns.table.header[columns.find(ends[0]) or 0]
        if start == "start_frame" and set(words(title)) & {"s", "sec", "seconds", *_UNITS}:
            raise InputError(
                f"{columns.table.place}: {title} is a time, and the start is a frame. Give both in "
                "the same unit."
            )
    elif start != "frame":
        role = "end" if start == "start" else "end_frame"
        columns.find(role, similar=similar or start in columns.stated)


def _unit_of(title: str) -> float:
    """The seconds in the unit that a title names: 0.001 for "Start (ms)", and 1 by default."""
    is_clock = ":" in title
    return next((_UNITS[word] for word in words(title) if word in _UNITS and not is_clock), 1)


def holds_times(table: Table, column: int) -> bool:
    """Whether most of its cells are numbers or clock times, or at least start with a digit."""
    cells = table.values(column)
    times = sum(cell[0].isdecimal() or as_seconds(cell) is not None for cell in cells)
    return times > len(cells) / 2
