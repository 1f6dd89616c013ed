"""The tasks that a lab declares under `tasks` in `bench.toml`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from surgboard.data.custom.options import Options, TaskOptions, given_path
from surgboard.data.label_table import PLACE_ROLES, USUAL_TASKS, WantedColumns
from surgboard.errors import InputError, first_few, look_up
from surgboard.files.account import setting
from surgboard.files.columns import Naming
from surgboard.tasks.kind import TaskKind
from surgboard.tasks.task import USUAL_KINDS, Task


@dataclass(frozen=True)
class DeclaredTask:
    task: Task
    """Its classes are empty if the user listed none. They are then taken from the labels."""
    options: TaskOptions
    path: Path | None
    """None for the dataset's usual tables."""


def declared_tasks(
    root: Path, options: Options, kinds: Mapping[str, TaskKind]
) -> list[DeclaredTask]:
    declared = []
    for name, own in options.tasks.items():
        if not (kind_name := own.kind or USUAL_KINDS.get(name)):
            example = setting(f"tasks.{name}.kind", "multi-class")
            raise InputError(
                f"the task {name} needs a kind, as in {example}. The kinds are {', '.join(kinds)}."
            )
        kind = look_up(kind_name, kinds, f"kind of task (for {name})")
        classes = own.classes or options.classes.get(name, [])
        if twice := [label for label in dict.fromkeys(classes) if classes.count(label) > 1]:
            raise InputError(f"the task {name} lists {first_few(twice)} more than once.")
        if kind.has_rows and name in PLACE_ROLES:
            raise InputError(
                f"{name!r} cannot name a task, since it says where a table's row belongs. Choose "
                "another name, and give its column as `column`."
            )
        if not kind.has_rows and not own.path:
            raise InputError(
                f"the task {name} needs a path. Set tasks.{name}.path to the file or folder that "
                f"holds its {kind.name}."
            )
        path = given_path(root, own.path, "") if own.path else None
        declared.append(DeclaredTask(Task(name, classes, kind=kind), own, path))
    return declared


def wanted_columns(options: Options, declared: list[DeclaredTask], *, usual: bool) -> WantedColumns:
    """The columns to look for in the tables of these tasks.

    `usual` is true for the dataset's main tables. There, phases and steps need not be declared.
    """
    stated = dict(options.naming.columns)
    own_names = {own.task.name for own in declared}
    for name in (*USUAL_TASKS, *options.tasks):
        if name not in own_names and (not usual or name in options.tasks):
            stated.pop(name, None)
    titles = {}
    for own in declared:
        name, column = own.task.name, own.options.column
        titles[name] = own.task.rules.label_columns(own.task, str(column or name))
        if column is not None and titles[name] == [str(column)]:
            stated[name] = str(column)
    undeclared = [name for name in USUAL_TASKS if usual and name not in options.tasks]
    # A table with no header holds phases, unless the lab speaks only of a task of its own.
    single = [name for name, own_titles in titles.items() if len(own_titles) == 1]
    speaks_of_usual = options.classes.keys() & set(undeclared)
    untitled = single if len(single) == 1 and not speaks_of_usual else []
    return WantedColumns(Naming(stated, options.ignored), undeclared, titles, untitled)
