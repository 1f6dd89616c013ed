"""The tasks that `bench data add` proposes, from columns and folders that nothing else explains."""

import contextlib
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from surgboard.data.custom.declared_tasks import declared_tasks, wanted_columns
from surgboard.data.custom.image_labels import map_files, written_value
from surgboard.data.custom.options import Options, given_path
from surgboard.data.custom.unused_columns import other_reading
from surgboard.data.label_table import (
    PLACE_ROLES,
    WantedColumns,
    as_label_table,
    label_columns,
    read_label_sheets,
)
from surgboard.errors import InputError
from surgboard.files.columns import Columns, core_words
from surgboard.files.folders import entries_of, files_in, is_ignored
from surgboard.files.names import folded, whole_number, words
from surgboard.files.sheets import TABLES
from surgboard.files.tables import as_seconds
from surgboard.tasks.classes import is_no_label
from surgboard.tasks.kind import TaskKind
from surgboard.tasks.label_cells import presence
from surgboard.tasks.label_maps import IGNORED, in_threads, values_and_size

Proposal = dict[str, Any]
"""A task's table in `bench.toml`."""
_NOT_LABELS = {
    *("comment", "comments", "note", "notes", "remark", "remarks", "description", "unnamed"),
    *("annotator", "rater", "reviewer", "author", "user", "surgeon", "patient", "status"),
    *("checked", "reviewed", "verified", "valid", "confidence", "score", "pred", "predicted"),
    *("train", "test", "val", "validation"),
    *("split", "fold", "file", "path", "date", "time", "timestamp", "fps", "version", "row"),
    *("second", "seconds", "minute", "minutes", "start", "end", "frame", "duration", "length"),
}
_TOOLS = ("grasp", "forceps", "scissor", "hook", "needle", "clip", "bipolar", "irrigat", "suction")
_ABOUT_A_TOOL = _NOT_LABELS - {"second", "start", "end"}
_MASK_FOLDERS = {"masks", "mask", "segmentation", "segmentations", "labelmaps", "semseg"}
_MOST_CLASSES, _MOST_NUMBERED_CLASSES, _LONGEST_NAME = 100, 30, 60


@dataclass
class _Column:
    """What one title holds in all the tables."""

    values: Counter[str] = field(default_factory=Counter)
    rows: int = 0
    filled: int = 0
    changes: int = 0
    """From one row to the next, within a surgery."""
    in_spans: bool = False

    def is_presence(self) -> bool:
        return bool(self.values) and all(presence(value) is not None for value in self.values)

    def is_nearly_presence(self) -> bool:
        """Allows a few other values, such as typing errors. Reading the dataset reports them."""
        strays = sum(count for value, count in self.values.items() if presence(value) is None)
        return strays <= max(1, self.filled / 200) and strays < self.filled / 4

    def holds_lists(self) -> bool:
        """Such as "Grasper;Hook" beside "Hook". Each combination is no class of its own."""
        lists = [re.split(r"\s*[;,|+]\s*", value) for value in self.values]
        return any(len(parts) > 1 and set(parts) <= self.values.keys() for parts in lists)

    def is_classes(self) -> bool:
        if not self.changes or self.filled < self.rows / 2 or len(self.values) >= self.filled:
            return False
        if self.holds_lists():
            return False
        if all(whole_number(value) is not None for value in self.values):
            # Unlike a counter or a measurement, a class lasts for a while.
            lasts = self.changes < self.rows / 2 and not self.in_spans
            return lasts and 1 < len(self.values) <= _MOST_NUMBERED_CLASSES
        are_names = all(
            len(value) <= _LONGEST_NAME and as_seconds(value) is None for value in self.values
        )
        return are_names and 1 < len(self.values) <= _MOST_CLASSES


def propose_tasks(
    root: Path, options: Options, kinds: Mapping[str, TaskKind]
) -> dict[str, Proposal]:
    found: dict[str, _Column] = {}
    has_a_task = False
    declared = [own for own in declared_tasks(root, options, kinds) if own.path is None]
    for columns in _tables(root, options, wanted_columns(options, declared, usual=True)):
        has_a_task |= bool(as_label_table(columns).tasks)
        _note_unused_columns(columns, found)
    present = [title for title, column in found.items() if column.is_nearly_presence()]
    if len(present) == 1 and not found[present[0]].is_presence():
        present = []  # alone, it may as well have a rare third class
    proposals = dict(_presence_tasks({title: found[title] for title in present}))
    named = [title for title in found if title not in present and found[title].is_classes()]
    for title in named:
        # A lone column named "Label" does not say what task it is, so the user is asked.
        if core_words(title) or has_a_task or proposals or len(named) > 1:
            name = "-".join(core_words(title) or words(title))
            own = {} if folded(title) == folded(name) else {"column": title}
            proposals.setdefault(name, {"kind": "multi-class", **own})
    proposals |= _mask_tasks(root, options)
    taken = {*PLACE_ROLES, *options.tasks, ""}
    return {name: proposal for name, proposal in proposals.items() if name not in taken}


def _tables(root: Path, options: Options, wanted: WantedColumns) -> Iterator[Columns]:
    path = given_path(root, options.labels, "labels")
    if path is None:
        return
    for file in files_in(path, TABLES) if path.is_dir() else [path]:
        if is_ignored(file, root, options.ignored):
            continue
        with contextlib.suppress(InputError):  # reading the dataset will name the fault
            for table in read_label_sheets(file, wanted):
                columns = label_columns(table, wanted, needs_labels=False)
                labels = as_label_table(columns)
                if table.has_header and (labels.tasks or not labels.is_unnumbered):
                    yield columns


def _note_unused_columns(columns: Columns, found: dict[str, _Column]) -> None:
    table, labels = columns.table, as_label_table(columns)
    videos = table.text(labels.roles["video"]) if "video" in labels.roles else [""] * len(table)
    in_use = [labels.roles[task] for task in labels.tasks]
    for column in columns.unused():
        title = table.header[column]
        is_aside = column in table.untitled or _NOT_LABELS & set(words(title))
        if any(tool in folded(title) for tool in _TOOLS) and len(words(title)) > 1:
            is_aside = _ABOUT_A_TOOL & set(words(title))  # "Second grasper" is no time
        is_same_task = "-".join(core_words(title)) in labels.tasks
        if is_aside or is_same_task or other_reading(columns, column):
            continue
        cells = table.text(column)
        values = {cell for cell in set(cells) if not is_no_label(cell)}
        is_binary = all(presence(value) is not None for value in values)
        is_numbered = all(whole_number(value) is not None for value in values)
        if is_numbered and not is_binary and any(columns.say_the_same(at, column) for at in in_use):
            continue  # the numbers of another column's classes
        own = found.setdefault(title, _Column())
        own.values.update(cell for cell in cells if cell in values)
        own.rows += len(cells)
        own.filled += sum(cell in values for cell in cells)
        own.changes += sum(
            cells[row] != cells[row - 1] and videos[row] == videos[row - 1]
            for row in range(1, len(cells))
        )
        own.in_spans |= labels.has_spans


def _presence_tasks(found: Mapping[str, _Column]) -> Iterator[tuple[str, Proposal]]:
    """Columns of 0 and 1 are the classes of one task, or of one for each prefix that they share."""
    by_prefix: dict[str, list[str]] = {}
    for title in found:
        by_prefix.setdefault(_prefix(title, list(found)), []).append(title)
    for prefix, titles in by_prefix.items():
        if not any(found[title].changes for title in titles):
            continue
        proposal: Proposal = {"kind": "multi-label"}
        proposal["classes"] = [title.removeprefix(prefix) for title in titles]
        if prefix:
            yield "-".join(words(prefix)), proposal | {"column": f"{prefix}*"}
        elif any(tool in folded(title) for title in titles for tool in _TOOLS):
            yield "tool", proposal
        else:
            yield "-".join(words(titles[0])) if len(titles) == 1 else "presence", proposal


def _prefix(title: str, titles: Sequence[str]) -> str:
    """Such as "tool_", if another title starts with it too."""
    match = re.match(r"[^_:]+[_:]", title)
    is_shared = match and sum(other.startswith(match[0]) for other in titles) > 1
    return match[0] if match and is_shared else ""


def _mask_tasks(root: Path, options: Options) -> dict[str, Proposal]:
    """The classes are named after their values, since the files hold no names."""
    in_use = {root / own.path for own in options.tasks.values() if own.path}
    for folder in entries_of(root):
        is_named_so = folder.is_dir() and folded(folder.name) in _MASK_FOLDERS
        if not is_named_so or folder in in_use or is_ignored(folder, root, options.ignored):
            continue
        files = map_files(folder, root, options)
        paths = [str(path) for frames in files.values() for path in frames.values()]
        seen = {value for values, _ in in_threads(values_and_size, paths) for value in values}
        values = sorted(seen - {0, IGNORED})
        if not values or values[-1] > _MOST_NUMBERED_CLASSES:
            values = sorted(seen - {0})  # among colours or shades of grey, white is one more class
        if not 0 < len(values) <= _MOST_CLASSES:
            continue
        proposal: Proposal = {"kind": "masks", "path": folder.name}
        proposal["classes"] = [str(written_value(value)) for value in values]
        if values != list(range(1, len(values) + 1)):
            proposal["values"] = list(map(written_value, values))
        return {"segmentation": proposal}
    return {}
