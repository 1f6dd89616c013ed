"""Finding a lab's label tables, and the classes that they use."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from natsort import natsorted

from surgboard.errors import InputError, first_few
from surgboard.files.names import SurgeryNames, folded, whole_number
from surgboard.files.tables import TABLES, VIDEO, Table, files_in, read_table
from surgboard.tasks import FRAME_TASKS, Task

Tables = dict[str, dict[str, Table]]
"""By surgery, then by task."""


def read_label_tables(path: Path, recorded: Sequence[str]) -> Tables:
    """One table with a Video column, or a folder with tables named after their surgeries."""
    names = SurgeryNames(recorded)
    found: Tables = {}
    for file in files_in(path, TABLES) if path.is_dir() else [path]:
        for surgery, table in _by_surgery(read_table(file, FRAME_TASKS), names).items():
            for task in (task for task in FRAME_TASKS if table.find(task) is not None):
                if (other := found.setdefault(surgery, {}).setdefault(task, table)) is not table:
                    raise InputError(f"{other.path} and {file} both give {surgery}'s {task}s.")
    if not found:
        raise InputError(f"{path} holds no labelled row.")
    return found


def _by_surgery(table: Table, names: SurgeryNames) -> dict[str, Table]:
    column = table.find(*VIDEO)
    if column is None:
        stem = table.path.stem
        plain = re.sub(r"[-_ ](phase|step|label|annotation)s?$", "", stem, flags=re.IGNORECASE)
        return {names.in_file_name(stem) or plain: table}
    rows: dict[str, list[int]] = {}
    for cell, group in table.groups(column).items():
        if not cell:
            raise table.fault(group[0], f"{table.header[column]} is empty. Fill it in on each row.")
        if names.names and not names.find(cell):
            known = first_few(natsorted(names.names))
            raise table.fault(group[0], f"there is no video named {cell!r}, only {known}.")
        rows.setdefault(names.find(cell) or cell, []).extend(group)
    return {surgery: table.rows(group) for surgery, group in rows.items()}


def frame_tasks(tables: Tables, classes: Mapping[str, list[str]], first_class: int) -> list[Task]:
    tasks = []
    for name in FRAME_TASKS:
        having = [of[name] for of in tables.values() if name in of]
        cells = {cell for table in having for cell in table.text(table.require(name)) if cell}
        if cells and name in classes:
            ids = range(first_class, first_class + len(classes[name]))
            tasks.append(Task(name, tuple(classes[name]), tuple(ids)))
        elif cells:
            tasks.append(_task_from_cells(name, cells))
    return tasks


def _task_from_cells(name: str, cells: set[str]) -> Task:
    numbers = sorted({number for cell in cells if (number := whole_number(cell)) is not None})
    if all(whole_number(cell) is not None for cell in cells):
        return Task(name, tuple(map(str, numbers)), tuple(numbers))
    if numbers:
        raise InputError(
            f"the {name} labels mix names and numbers. List the names in order as classes.{name}."
        )
    spellings = {folded(cell): cell for cell in sorted(cells, reverse=True)}
    return Task(name, tuple(spellings[key] for key in natsorted(spellings)))
