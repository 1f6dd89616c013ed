"""Methods that see no pixels. A model that does not beat them has learnt nothing from the video."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from surgboard import Boxes, Method, Run, Task, TrainingVideo, Video

Floats = NDArray[np.float64]
Clock = Callable[[Video, Task], Floats]
_GRID = 400


@dataclass(frozen=True)
class Prior:
    shares: dict[str, Floats]
    boxes: dict[str, Floats]
    """Each class's mean box, with corners from 0 to 1."""

    def predict(self, video: Video, task: Task) -> Floats | Boxes:
        keyframes, shares = video.keyframes(task), self.shares[task.name]
        if not task.has_boxes:
            return np.tile(shares, (len(keyframes), 1))
        seen = np.flatnonzero(shares)
        labels = np.tile(seen, len(keyframes))
        return Boxes(
            frame=np.repeat(keyframes, len(seen)),
            xyxy=self.boxes[task.name][labels] * (video.size * 2),
            scores=shares[labels],
            labels=labels,
        )


def fit_prior(train: list[TrainingVideo], run: Run) -> Prior:
    shares, boxes = {}, {}
    for task in run.tasks:
        if task.has_boxes:
            truth = [(video.box_labels(task), video.size) for video in train]
            member = np.concatenate([labels.classes for labels, _ in truth])
            xyxy = np.concatenate([labels.xyxy / (size * 2) for labels, size in truth])
            counts, total = member.sum(axis=0), len(member)
            boxes[task.name] = member.T @ xyxy / np.maximum(counts, 1)[:, None]
        else:
            labels = np.concatenate([video.frame_labels(task) for video in train])
            counts, total = np.bincount(labels, minlength=len(task.classes)), len(labels)
        shares[task.name] = counts / max(total, 1)
    return Prior(shares, boxes)


def elapsed(video: Video, task: Task) -> Floats:
    return np.asarray(video.seconds(video.keyframes(task)), dtype=np.float64)


def share_gone_by(video: Video, task: Task) -> Floats:
    return elapsed(video, task) / max(float(video.seconds(video.numbers[-1])), 1e-9)


def fit_clock(clock: Clock, train: list[TrainingVideo], run: Run) -> None:
    """Each class's share among the training keyframes near each time, with a Gaussian window."""
    for task in run.tasks:
        times = np.concatenate([clock(video, task) for video in train])
        labels = np.concatenate([video.frame_labels(task) for video in train])
        grid = np.linspace(0, max(times.max(), 1e-9), _GRID)
        counts = np.zeros((_GRID, len(task.classes)))
        np.add.at(counts, (np.round(times / grid[1]).astype(int), labels), 1)
        distance = (grid[:, None] - grid) / (run.params["bandwidth"] * grid[-1])
        near = np.exp(-(distance**2) / 2) @ counts + 1e-12
        shares = near / near.sum(axis=1, keepdims=True)
        np.savez(run.workdir / f"{task.name}.npz", grid=grid, shares=shares)


@dataclass(frozen=True)
class Timetable:
    clock: Clock
    run: Run

    def predict(self, video: Video, task: Task) -> Floats:
        with np.load(self.run.workdir / f"{task.name}.npz") as fitted:
            times, grid = self.clock(video, task), fitted["grid"]
            return np.column_stack([np.interp(times, grid, of) for of in fitted["shares"].T])


def _clock_method(name: str, clock: Clock, lookahead: float, description: str) -> Method:
    return Method(
        name=name,
        tasks=["phase", "step"],
        fit=partial(fit_clock, clock),
        load=partial(Timetable, clock),
        params={"bandwidth": 0.03},
        description=description,
        pretraining="none",
        lookahead=lookahead,
        floor=True,
        needs_frames=False,
    )


METHODS = [
    Method(
        name="class-prior",
        tasks=["phase", "step", "instrument", "action"],
        fit=fit_prior,
        description="The training set's class shares, and each class's mean box",
        pretraining="none",
        lookahead=0,
        floor=True,
        needs_frames=False,
    ),
    _clock_method("elapsed-time", elapsed, 0, "From the time since the surgery began"),
    _clock_method(
        "relative-time", share_gone_by, float("inf"), "From the share of the surgery gone by"
    ),
]
