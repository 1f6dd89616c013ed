"""Noticing labels that were read without an error, and are almost surely misread."""

from collections.abc import Sequence

import numpy as np

from surgboard.data.custom.label_rates import frames_stop_short, times_in_another_unit
from surgboard.data.custom.options import Options, as_list
from surgboard.data.custom.surgeries import Draft
from surgboard.data.frames.images import ImageFiles
from surgboard.errors import counted, first_few
from surgboard.files.account import Account, setting
from surgboard.files.rates import MOST
from surgboard.tasks.labels import FrameLabels


def check_sense(drafts: Sequence[Draft], options: Options, account: Account) -> None:
    found = {
        "sparse-labels": _only_beginnings(drafts, options),
        "short-labels": frames_stop_short(drafts, options)
        or times_in_another_unit(drafts, options),
        "single-frames": account.doubts.pop("single-frames", None) or _single_frames(drafts),
        "empty-spans": _empty_spans(drafts),
    }
    if message := _frames_without_images(drafts, options):
        account.doubt("images", message)
    accepted = as_list(options.accept)
    for check, message in found.items():
        if message and check not in accepted:
            accept = setting("accept", [*accepted, check])
            account.doubt(check, f"{message} If it is right as it is, use {accept}.")


def _only_beginnings(drafts: Sequence[Draft], options: Options) -> str | None:
    """A message if rows that are read as single frames seem to mark where classes begin."""
    for task in sorted({task for draft in drafts for task in draft.tables}):
        changes: list[bool] = []
        gaps: list[float] = []
        for draft in drafts:
            labels = draft.labels.get(task)
            if not isinstance(labels, FrameLabels) or draft.tables[task].is_unnumbered:
                continue
            if labels.classes.dtype.kind != "i":
                continue  # measurements, and sets of classes, may well differ on every row
            images = draft.frames
            if isinstance(images, ImageFiles) and np.isin(images.numbers, labels.keyframes).all():
                continue  # every image has its label
            steps, changed = np.diff(labels.keyframes), np.diff(labels.classes) != 0
            if len(steps) > 2 and (steps[1::2] <= steps[::2].min() / 10).all():
                # A row for each first and each last frame: the pairs count as one row.
                steps, changed = steps[::2], changed[1::2]
            differs = changed.tolist()
            if len(differs) > 1 and not differs[-1]:
                differs.pop()  # the last row may only say where the last class ends
            rate = clock.rate if (clock := draft.video_clock()) else options.fps or 1
            changes += differs
            gaps += (steps / rate).tolist()
            example = draft.tables[task]
        if changes and np.mean(changes) >= MOST and np.median(gaps) > 1.5:
            title = example.table.header[example.roles["frame"]]
            return (
                f"{example.table.place}: nearly every row has another {task} than the row before, "
                f"about {np.median(gaps):,.0f} s later, and only those frames would be scored. If "
                f"a row marks where a {task} begins, use {setting('columns.start_frame', title)}."
            )
    return None


def _frames_without_images(drafts: Sequence[Draft], options: Options) -> str | None:
    """`first_frame` moves the labels, and not the images."""
    if not options.first_frame:
        return None
    for draft in drafts:
        if isinstance(draft.frames, ImageFiles) and len(draft.labelled):
            images, written = draft.frames.numbers, draft.labelled + options.first_frame
            if np.isin(written, images).all() and not np.isin(draft.labelled, images).all():
                return (
                    f"the images of {draft.name} are numbered as its labels are, so first_frame "
                    "pairs each label with another frame's image. Remove first_frame."
                )
    return None


def _single_frames(drafts: Sequence[Draft]) -> str | None:
    single = [
        draft.name
        for draft in drafts
        if not (draft.frames or draft.spans) and len(draft.labelled) == 1
    ]
    if len(single) < 3 or len(single) < MOST * len(drafts):
        return None
    return (
        f"{counted(len(single), 'surgery', 'surgeries')} have one frame each: "
        f"{first_few(single, 3)}. Frames of one operation would then be both trained and "
        "tested on. Say which part of an "
        f"image's name is the surgery, as in {setting('image_names', '{video}_*_{frame}')}, or "
        f"which column of a table, as in {setting('columns.video', 'Case')}."
    )


def _empty_spans(drafts: Sequence[Draft]) -> str | None:
    for spans in (spans for draft in drafts for spans in draft.spans.values()):
        if spans.ends is None:
            continue
        lengths = spans.ends - spans.starts
        # An end frame is included, so one such span is a frame long; all of them are markers.
        are_markers = spans.in_frames and len(lengths) > 1 and (lengths == 1).all()
        if are_markers or (lengths == 0).any():
            fault = "this span ends where it starts. Give it its end, or remove the row."
            return str(spans.table.fault(int(np.argmin(np.abs(lengths))), fault))
    return None
