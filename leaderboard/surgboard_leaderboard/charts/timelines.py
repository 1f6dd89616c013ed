"""Each surgery's classes over time: every segment, and the time that has no label."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from surgboard import Dataset, Timelines
from surgboard.arrays import FloatArray, IntArray
from surgboard.results.interface import Segments

TRUTH = "True"
_GAP = 1.6
"""Keyframes that are this many usual steps apart have unlabelled time between them."""


@dataclass(frozen=True)
class Track:
    name: str
    classes: IntArray
    starts: FloatArray
    ends: FloatArray
    """Seconds since the recording began."""


@dataclass(frozen=True)
class Timeline:
    surgery: str
    step: float
    """The usual seconds between two keyframes."""
    tracks: list[Track]

    @property
    def duration(self) -> float:
        return max(float(track.ends[-1]) for track in self.tracks)

    @property
    def unit(self) -> tuple[str, int]:
        """For its axis: a name, and the seconds in one."""
        return ("min", 60) if self.duration > 180 else ("s", 1)

    @property
    def has_gaps(self) -> bool:
        return any(
            track.starts[0] > 0 or (track.starts[1:] > track.ends[:-1]).any()
            for track in self.tracks
        )


def timelines(
    dataset: Dataset, task: str, methods: Mapping[str, Sequence[Timelines]], *, with_truth: bool
) -> dict[str, Timeline]:
    """By surgery. `methods` has each method's panels, one for each fold.

    Gaps in the labels are shown only `with_truth`, since they reveal where the true class changes.
    """
    sequences: dict[str, list[tuple[str, Segments]]] = {}
    for method, panels in methods.items():
        for panel in panels:
            for name, segments in panel.predicted.items():
                if name not in sequences:
                    is_shown = with_truth and panel.true.get(name)
                    sequences[name] = [(TRUTH, panel.true[name])] if is_shown else []
                sequences[name].append((method, segments))
    found = {}
    for name, labelled in sequences.items():
        times, ends, step = _keyframe_spans(dataset, name, task, with_truth)
        tracks = [_track(label, segments, times, ends) for label, segments in labelled if segments]
        found[name] = Timeline(name, step, tracks)
    return {name: timeline for name, timeline in found.items() if timeline.tracks}


def _keyframe_spans(
    dataset: Dataset, name: str, task: str, with_gaps: bool
) -> tuple[FloatArray, FloatArray, float]:
    """The start and end of each keyframe in seconds, and the usual step between two."""
    surgery = dataset.by_name[name]
    times = surgery.seconds(surgery.labels[task].keyframes)
    step = float(np.median(np.diff(times))) if len(times) > 1 else 1.0
    ends = np.append(times[1:], times[-1] + step)
    if with_gaps:
        ends = np.where(ends - times > _GAP * step, times + step, ends)
    return times, ends, step


def _track(name: str, segments: Segments, starts: FloatArray, ends: FloatArray) -> Track:
    """`starts` and `ends` are those of each keyframe."""
    flat = np.fromiter(itertools.chain.from_iterable(segments), np.int64, 2 * len(segments))
    classes = np.repeat(flat[::2], flat[1::2])
    if len(classes) != len(starts):  # a plugin's kind may give its lengths in another unit
        classes = classes[np.arange(len(starts)) * len(classes) // len(starts)]
    changes = np.flatnonzero((classes[1:] != classes[:-1]) | (starts[1:] > ends[:-1]))
    firsts, lasts = np.append(0, changes + 1), np.append(changes, len(classes) - 1)
    return Track(name, classes[firsts], starts[firsts], ends[lasts])
