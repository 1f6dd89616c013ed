"""Reading a lab's own dataset, from its settings to its surgeries and folds."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from natsort import natsorted

from surgboard.data.custom.classes import table_tasks
from surgboard.data.custom.declared_tasks import DeclaredTask, declared_tasks, wanted_columns
from surgboard.data.custom.folds import find_groups, make_folds
from surgboard.data.custom.image_labels import ImageLabels, declared_labels, usual_boxes
from surgboard.data.custom.label_files import LabelTables, read_label_tables
from surgboard.data.custom.label_rates import numbered_at_another_rate
from surgboard.data.custom.layout import no_labels
from surgboard.data.custom.options import Options, as_list, given_path
from surgboard.data.custom.recordings import (
    account_for_recordings,
    find_recordings,
    match_recordings,
)
from surgboard.data.custom.sense import check_sense
from surgboard.data.custom.surgeries import Draft, finish, renumber
from surgboard.data.dataset import Dataset, Fold, folds_digest
from surgboard.data.frames.footage import FrameSource
from surgboard.data.reader import DatasetReader, DatasetSource, index_videos
from surgboard.data.timelines import Clock
from surgboard.errors import InputError, counted, first_few
from surgboard.files.account import setting
from surgboard.files.coco import ImageIds
from surgboard.files.surgery_names import SurgeryNames
from surgboard.tasks.labels import BoxLabels
from surgboard.tasks.task import Task

Spellings = Mapping[str, str]
"""For each surgery as one file spells it, its name in the dataset."""


def read(source: DatasetSource) -> Dataset:
    options, account = source.options(Options), source.account
    account.ignore = options.ignored
    declared = declared_tasks(source.path, options, source.kinds)
    recordings = find_recordings(source, options)
    tables, on_images = _labels(source, options, declared, recordings)
    in_tables = table_tasks(tables, declared, options, account)
    spellings = _spellings(on_images, tables, recordings)
    names = natsorted({*tables.by_surgery, *(name for own in spellings for name in own.values())})
    matched = match_recordings(names, recordings)
    account_for_recordings(recordings, matched, account)
    drafts = {name: Draft(name, recordings.get(matched.get(name, ""))) for name in names}
    for labels, spelt in zip(on_images, spellings, strict=True):
        _add_image_labels(drafts, labels, spelt)
    _add_tables(drafts, in_tables, tables, options)

    unrecorded = [name for name in names if name not in matched] if recordings else []
    left_out = unrecorded if source.partial else []
    groups = find_groups(options, [name for name in names if name not in left_out], tables.groups)
    folds = _folds(source, options, groups)
    in_folds = {name for fold in folds for name in (*fold.train, *fold.test)}
    used = [draft for name, draft in drafts.items() if name in in_folds and name in groups]
    for name in set(groups) - in_folds:
        account.leave_out("surgeries in no fold", name)
    _doubt_unrecorded([draft for draft in used if draft.name in unrecorded], recordings, source)

    index_videos(draft.frames for draft in used)
    accepted = as_list(options.accept)
    clocks = numbered_at_another_rate(used, options.fps, accepted, account) if options.fps else {}
    for name, clock in clocks.items():
        renumber(drafts[name], clock, options.fps or 1)
    check_sense(used, options, account)
    ids = _image_ids(on_images, spellings, clocks, options)
    return Dataset(
        tasks=[*in_tables, *(task for labels in on_images for task in labels.tasks)],
        surgeries=[finish(draft, options, groups[draft.name]) for draft in used],
        folds=folds,
        metric=options.metric,
        description=options.description,
        terms=options.terms,
        citation=options.citation,
        edition={"rate": f"{options.rate:g} fps"} if options.rate else {},
        lacks=f"{counted(len(left_out), 'surgery', 'surgeries')} lack frames" if left_out else "",
        image_ids={
            fold.name: {id: place for id, place in ids.items() if place[0] in fold.test}
            for fold in folds
        },
    )


def _labels(
    source: DatasetSource,
    options: Options,
    declared: list[DeclaredTask],
    recordings: Mapping[str, FrameSource],
) -> tuple[LabelTables, list[ImageLabels]]:
    table_path = given_path(source.path, options.labels, "labels")
    box_path = given_path(source.path, options.boxes, "boxes.json")
    on_images = [own for own in declared if not own.task.rules.has_rows]
    if table_path in (box_path, *(own.path for own in on_images)):
        table_path = None
    by_path: dict[Path | None, list[DeclaredTask]] = {table_path: []} if table_path else {}
    for own in (own for own in declared if own.task.rules.has_rows):
        by_path.setdefault(own.path or table_path, []).append(own)
    tables = LabelTables()
    for path, tasks in by_path.items():
        if path is None:
            raise InputError(no_labels(source.path, None))
        wanted = wanted_columns(options, tasks, usual=path == table_path)
        others = [other for other in by_path if other and other != path]
        read_label_tables(path, source, options, wanted, list(recordings), tables, others)
    if not (tables.by_surgery or box_path or on_images):
        raise InputError(no_labels(source.path, table_path))
    found = [declared_labels(own, source, options, recordings) for own in on_images]
    # A file that merely has the usual name, and that a task has taken, is that task's alone.
    if box_path and (options.boxes or box_path not in (own.path for own in _box_tasks(on_images))):
        found.insert(0, usual_boxes(box_path, source, options, recordings))
    return tables, found


def _box_tasks(declared: Sequence[DeclaredTask]) -> list[DeclaredTask]:
    return [own for own in declared if own.task.rules.holder is BoxLabels]


def _spellings(
    on_images: Sequence[ImageLabels], tables: LabelTables, recordings: Mapping[str, FrameSource]
) -> list[Spellings]:
    known, recorded = list(tables.by_surgery), SurgeryNames(recordings)
    spellings: list[Spellings] = []
    for labels in on_images:
        earlier, names = SurgeryNames(known), dict[str, str]()
        for own in labels.sizes:
            name = earlier.find(own) or recorded.same_name(own) or own
            if name in names.values():
                raise InputError(f"{labels.path} spells {name} in two ways, one of them {own!r}.")
            names[own] = name
        spellings.append(names)
        known = list(dict.fromkeys([*known, *names.values()]))
    return spellings


def _add_image_labels(drafts: Mapping[str, Draft], labels: ImageLabels, spelt: Spellings) -> None:
    for own, by_task in labels.labels.items():
        draft, size = drafts[spelt[own]], labels.sizes[own]
        if draft.size not in (None, size):
            assert draft.size
            raise InputError(
                f"{labels.path} gives {draft.name} a size of {size[0]}×{size[1]}, and its other "
                f"labels {draft.size[0]}×{draft.size[1]}. Give all at the size of the frames."
            )
        draft.labels |= by_task
        draft.size = size


def _add_tables(
    drafts: Mapping[str, Draft], tasks: list[Task], tables: LabelTables, options: Options
) -> None:
    by_name = {task.name: task for task in tasks}
    for surgery, task, table in tables.all():
        if task in by_name:
            drafts[surgery].add_table(by_name[task], table, options.first_frame)


def _folds(source: DatasetSource, options: Options, groups: Mapping[str, str]) -> list[Fold]:
    """If results are stored for folds that were drawn without the groups, those folds are kept."""
    some_share_a_group = len(set(groups.values())) < len(groups)
    if isinstance(options.folds, int) and options.folds <= len(groups) and some_share_a_group:
        ungrouped = make_folds(options, {name: name for name in groups})
        if folds_digest(ungrouped) in source.folds_with_results():
            return ungrouped
    return make_folds(options, groups)


def _doubt_unrecorded(
    drafts: list[Draft], recordings: Mapping[str, FrameSource], source: DatasetSource
) -> None:
    if not drafts:
        return
    message = (
        f"there is no video named {drafts[0].name!r}, only {first_few(natsorted(recordings))}. "
        f"To leave out the {counted(len(drafts), 'surgery', 'surgeries')} without a recording, use "
        f"{setting('partial', True)}. Where a surgery has two recordings, ignore one."
    )
    for table in drafts[0].tables.values():
        if table.has_spans or "video" in table.roles:
            raise table.table.fault(0, message)
    source.account.doubt("recordings", message)


def _image_ids(
    on_images: Sequence[ImageLabels],
    spellings: Sequence[Spellings],
    clocks: Mapping[str, Clock],
    options: Options,
) -> ImageIds:
    """The ids of all COCO files. Empty if two of them give one id to different frames."""
    ids: dict[int | str, tuple[str, int]] = {}
    for labels, spelt in zip(on_images, spellings, strict=True):
        for id, (own, number) in labels.image_ids.items():
            name = spelt[own]
            if name in clocks:
                number = int(clocks[name].frames_at(np.array([number / (options.fps or 1)]))[0])
            if ids.setdefault(id, (name, number)) != (name, number):
                return {}
    return ids


READER = DatasetReader(
    name="custom",
    read=read,
    description="Your own frames or videos, with tables, COCO, YOLO or PNG labels",
)
