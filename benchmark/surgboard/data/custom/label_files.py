"""Finding a lab's label tables, in files and sheets, and the surgery that each row is about."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from surgboard.data.custom.options import Options, as_list
from surgboard.data.custom.unused_columns import (
    doubt_columns_about_surgeries,
    doubt_unused_columns,
)
from surgboard.data.label_table import (
    ROLES,
    LabelTable,
    WantedColumns,
    as_label_table,
    holds_times,
    label_columns,
    read_label_sheets,
)
from surgboard.data.reader import DatasetSource
from surgboard.errors import InputError, Unrecognised, first_few
from surgboard.files import yolo
from surgboard.files.account import setting
from surgboard.files.columns import Columns
from surgboard.files.folders import files_in, is_ignored, shown
from surgboard.files.foreign import refuse_foreign
from surgboard.files.names import matches, words
from surgboard.files.sheets import TABLES
from surgboard.files.surgery_names import SurgeryNames
from surgboard.files.tables import Table

_NOT_LABELS = {"readme", "license", "licence", "classes", "mapping", "log", "notes", "citation"}


@dataclass
class LabelTables:
    by_surgery: dict[str, dict[str, LabelTable]] = field(default_factory=dict)
    """By surgery, then by task."""
    groups: dict[str, str] = field(default_factory=dict)
    """From a `group` column."""

    def all(self) -> Iterator[tuple[str, str, LabelTable]]:
        for surgery, tables in self.by_surgery.items():
            for task, table in tables.items():
                yield surgery, task, table


def read_label_tables(
    path: Path,
    source: DatasetSource,
    options: Options,
    wanted: WantedColumns,
    recorded: Sequence[str],
    found: LabelTables,
    others: Sequence[Path],
) -> None:
    """Adds one table with a Video column, or a folder of tables named after their surgeries.

    `others` are the tables of other tasks, which may lie in the same folder.
    """
    options.naming.check_roles([*ROLES, *options.tasks, "rotation"])
    refuse_foreign(path)
    names = SurgeryNames(recorded or found.by_surgery)
    reader = _Reader(source, options, wanted, names, bool(recorded), path.is_dir(), found)
    for file in files_in(path, TABLES) if path.is_dir() else [path]:
        if not is_ignored(file, source.path, options.ignored) and file not in others:
            reader.read_file(file)
    if not reader.tasks and reader.skipped:
        raise reader.skipped[0]
    for role, title in wanted.naming.columns.items():
        if reader.tasks and role not in reader.stated_roles and wanted.usual:
            raise InputError(
                f"{setting(f'columns.{role}', title)} names no column of {path}. {reader.seen}"
            )
    if missing := [task for task in wanted.declared if task not in reader.tasks]:
        task = missing[0]
        raise InputError(
            f"no table in {path} has a column for {task}, such as {wanted.declared[task][0]}. "
            f"{reader.seen} Name it, as in {setting(f'tasks.{task}.column', 'Title')}."
        )
    reader.doubt_unread()
    doubt_columns_about_surgeries(reader.unused_values, options, source.account)


@dataclass
class _Reader:
    source: DatasetSource
    options: Options
    wanted: WantedColumns
    recorded: SurgeryNames
    """The recordings, or without any, the surgeries that other tables have named."""
    has_recordings: bool
    in_folder: bool
    found: LabelTables
    tasks: set[str] = field(default_factory=set)
    skipped: list[InputError] = field(default_factory=list)
    stated_roles: set[str] = field(default_factory=set)
    seen: str = ""
    unused_values: dict[str, dict[str, set[str]]] = field(default_factory=dict)
    """By title, then by surgery."""
    unread: list[tuple[Table, InputError]] = field(default_factory=list)

    def read_file(self, file: Path) -> None:
        if yolo.looks_like_yolo(file) and not self.wanted.naming.columns:
            folder = shown(file.parent, self.source.path)
            raise InputError(f"{file} is YOLO text. Read it with {setting('boxes', folder)}.")
        try:
            tables = read_label_sheets(file, self.wanted)
        except Unrecognised as error:
            self._skip_file(file, error, looks_like_labels=False)
            return
        readable, unread = self._sort_sheets(tables)
        self.unread += unread
        if not readable:
            # A sheet with labels and a fault says more than a sheet of notes.
            if unread:
                table, fault = min(unread, key=lambda pair: isinstance(pair[1], Unrecognised))
                self._skip_file(file, fault, looks_like_labels=_looks_like_timeline(table))
            return
        self.source.account.used.add(file)
        chosen = readable if self.options.sheets else readable[:1]
        for columns in chosen:
            self._add(columns, by_sheet=bool(self.options.sheets) and len(readable) > 1)
        if others := [columns.table for columns in readable[len(chosen) :]]:
            self._doubt_sheets(chosen[0].table, others)
        for table in tables:
            if table.sheet and all(table is not columns.table for columns in chosen):
                self.source.account.leave_out("sheets", table.sheet)

    def _sort_sheets(
        self, tables: list[Table]
    ) -> tuple[list[Columns], list[tuple[Table, InputError]]]:
        """Those that read as labels, and the others with the reason. The user's choice holds."""
        readable, unread = [], []
        listed = as_list(self.options.sheets)
        for table in tables:
            if table.sheet and (
                matches(table.sheet, self.options.ignored)
                or (listed and not matches(table.sheet, listed))
            ):
                continue
            try:
                columns = label_columns(table, self.wanted, needs_video=not self.in_folder)
            except InputError as error:
                if not isinstance(error, Unrecognised) and (listed or len(tables) == 1):
                    raise
                unread.append((table, error))
                continue
            if _is_no_timeline(columns) or (
                len(tables) > 1 and not listed and not table.has_header
            ):
                unread.append((table, Unrecognised(f"{table.place} holds no table of labels.")))
            else:
                readable.append(columns)
        if listed and tables[0].sheet and not readable and not unread:
            sheets = first_few((table.sheet for table in tables), 12)
            raise InputError(f"{tables[0].path} has no sheet named {listed[0]}, only {sheets}.")
        return readable, unread

    def _skip_file(self, file: Path, error: InputError, *, looks_like_labels: bool) -> None:
        if not self.in_folder:
            raise error
        self.skipped.append(error)
        if _NOT_LABELS & set(words(file.stem)) and isinstance(error, Unrecognised):
            return
        if looks_like_labels or self.recorded.find_within(file.stem):
            ignore = setting("ignore", self.options.also_ignore(file.name))
            self.source.account.used.add(file)
            self.source.account.doubt("files", f"{error} If it holds no labels, use {ignore}.")

    def doubt_unread(self) -> None:
        """A sheet or file that was not understood may hold labels under other titles."""
        if not self.unread:
            return
        classes: set[str] = set()
        for _, task, labels in self.found.all():
            classes |= labels.table.values(labels.roles[task])
        for table, error in self.unread:
            if _has_timed_classes(table, classes) or (table.sheet and _looks_like_timeline(table)):
                ignore = setting("ignore", self.options.also_ignore(table.sheet or table.path.name))
                topic = "unread sheets" if table.sheet else "files"
                self.source.account.doubt(topic, f"{error} If it holds no labels, use {ignore}.")

    def _doubt_sheets(self, read: Table, others: list[Table]) -> None:
        names = [str(table.sheet) for table in others]
        self.source.account.doubt(
            "sheets",
            f"{read.path}: the sheet {read.sheet} is read, but {first_few(names)} may hold labels "
            f"too. To read all of them, use {setting('sheets', [read.sheet, *names])}. To leave "
            f"the others out, use {setting('ignore', [*self.options.ignored, *names])}.",
        )

    def _add(self, columns: Columns, by_sheet: bool) -> None:
        account, labels = self.source.account, as_label_table(columns)
        self.stated_roles |= columns.stated
        self.tasks |= labels.tasks.keys()
        self.seen = columns.seen()
        columns.report(account)
        unused = columns.unused()
        doubt_unused_columns(columns, self.options, account)
        for surgery, own in self._by_surgery(labels, by_sheet).items():
            for column in unused:
                by_surgery = self.unused_values.setdefault(own.table.header[column], {})
                by_surgery.setdefault(surgery, set()).update(own.table.values(column))
            tables = self.found.by_surgery.setdefault(surgery, {})
            for task in own.tasks:
                if (other := tables.setdefault(task, own)) is not own:
                    name = own.table.sheet if by_sheet else own.table.path.name
                    raise InputError(
                        f"{other.table.place} and {own.table.place} both give {surgery}'s "
                        f"{task}. Leave one out, as with "
                        f"{setting('ignore', self.options.also_ignore(str(name)))}."
                    )
            for group in own.table.values(own.roles["group"]) if "group" in own.roles else ():
                if (earlier := self.found.groups.setdefault(surgery, group)) != group:
                    raise InputError(
                        f"{own.table.place}: {surgery} is in the groups {earlier} and {group}. "
                        "Give all its rows the same group."
                    )

    def _by_surgery(self, labels: LabelTable, by_sheet: bool) -> dict[str, LabelTable]:
        table = labels.table
        if "video" not in labels.roles:
            name = self._surgery_in(table.path.stem)
            is_surgery = name in self.recorded.names or (self.in_folder and not self.has_recordings)
            if by_sheet and not is_surgery:
                name = self._surgery_in(str(table.sheet))
            return {name: labels}
        column, rows = labels.roles["video"], dict[str, list[int]]()
        for cell, group in table.groups(column).items():
            if not cell:
                raise table.fault(group[0], f"{table.header[column]} is empty. Fill in each row.")
            rows.setdefault(self.recorded.same_name(cell) or cell, []).extend(group)
        return {surgery: labels.rows(sorted(group)) for surgery, group in rows.items()}

    def _surgery_in(self, name: str) -> str:
        endings = "|".join(map(re.escape, [*self.wanted.tasks, "label", "annotation"]))
        plain = re.sub(rf"[-_ ]({endings})s?$", "", name, flags=re.IGNORECASE)
        return self.recorded.same_name_within(name) or plain


def _is_no_timeline(columns: Columns) -> bool:
    """Prose, or a list of the classes. Where rows are frames, some repeat their label."""
    labels = as_label_table(columns)
    distinct = max(len(labels.table.values(labels.roles[task])) for task in labels.tasks)
    is_named_as_list = not labels.table.has_header and _NOT_LABELS & set(
        words(labels.table.path.stem)
    )
    return bool(is_named_as_list) or (labels.is_unnumbered and distinct >= len(labels.table))


def _looks_like_timeline(table: Table) -> bool:
    """Whether a table has a column of frames or times."""
    columns = Columns(table, ROLES)
    if not table.has_header:
        return len(table.columns) > 1 and len(table) > 1
    try:
        return any(columns.find(role) is not None for role in ("frame", "start", "start_frame"))
    except InputError:
        return True


def _has_timed_classes(table: Table, classes: set[str]) -> bool:
    """Whether it has the dataset's classes, and more beside them than a list of them would."""
    columns = range(len(table.columns))
    timed = [column for column in columns if holds_times(table, column)]
    for column in columns:
        values = table.values(column)
        others = len(set(timed) - {column})
        if values and values <= classes and others >= (1 if len(table) > len(values) else 2):
            return True
    return False
