"""How long a plan will take and how much disk it needs, from a short measurement."""

import shutil
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from surgboard.data.dataset import Surgery
from surgboard.data.frames.footage import FrameSource
from surgboard.data.frames.video_file import VideoFile
from surgboard.errors import InputError, JobFailed
from surgboard.execution.devices import Device
from surgboard.execution.untrained import untrained_outcome
from surgboard.files.atomic import size_of
from surgboard.methods.video import Video, resized
from surgboard.planning.plan import Job, Plan
from surgboard.planning.recipes import Fit
from surgboard.records.manifest import Pace

_START_SECONDS = 5
_TRAINING_PASSES = 3
"""A backward pass costs about two forward ones."""


@dataclass(frozen=True)
class Estimate:
    seconds: dict[Job, float | None]
    """None where a method offers no modules to time."""
    decoding_seconds: float
    cache_bytes: int
    """At most, beyond what is cached already."""
    run_bytes: int
    free_bytes: int


def estimate(plan: Plan, device: Device) -> Estimate:
    paces: dict[object, Pace | None] = {}
    seconds: dict[Job, float | None] = {}
    run_bytes = 0
    for job in plan.todo:
        fit = job.fit
        alike = (fit.variant.name, fit.dataset.name)
        if alike not in paces:
            paces[alike] = _pace(fit, device)
        pace = paces[alike]
        seconds[job] = _START_SECONDS + pace.seconds * _passes(job) if pace else None
        if fit.variant.method.floor:
            seconds[job] = 1.0
        columns = sum(len(fit.dataset.task(task).classes) for task in fit.tasks)
        run_bytes += 8 * columns * _keyframes(job, _tested(job))
        run_bytes += 4 * pace.parameters if pace else 0
    uncached = [_uncached(*resized_video) for resized_video in dict(_resized_videos(plan)).values()]
    folder = plan.todo[0].fit.workspace.frame_cache
    existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
    decoding = sum(own_seconds for own_seconds, _ in uncached)
    cache_bytes = sum(own_bytes for _, own_bytes in uncached)
    return Estimate(seconds, decoding, cache_bytes, run_bytes, shutil.disk_usage(existing).free)


def _pace(fit: Fit, device: Device) -> Pace | None:
    try:
        return untrained_outcome(fit, device, "pace").pace if fit.variant.method.stages else None
    except (JobFailed, InputError):
        return None


def _trained(job: Job) -> list[Surgery]:
    return [job.fit.training.by_name[name] for name in job.fold.train]


def _tested(job: Job) -> list[Surgery]:
    return [job.fit.dataset.by_name[name] for name in job.fold.test]


def _keyframes(job: Job, surgeries: Sequence[Surgery]) -> int:
    return sum(
        max(len(surgery.labels[task].keyframes) for task in job.fit.tasks) for surgery in surgeries
    )


def _passes(job: Job) -> float:
    """Forward passes. With no `epochs`, or with frozen `features`, each frame is seen once."""
    fit, tested = job.fit, _keyframes(job, _tested(job))
    params, seen = fit.params, _keyframes(job, _trained(job))
    if "epochs" not in params or "features" in params:
        return (seen + tested) / len(fit.dataset.folds)
    seen_before = 0
    for other in map(fit.workspace.dataset, fit.pretrain_on):
        labels = [other.by_name[name].labels.get(fit.tasks[0]) for name in other.trained_surgeries]
        seen_before += sum(len(label.keyframes) for label in labels if label)
    most = params.get("max_steps", 0) * params.get("batch", 1) or float("inf")
    trained = min(params["epochs"] * (seen + seen_before), most)
    predicted = tested + seen if fit.variant.method.shares_predictions else tested
    return _TRAINING_PASSES * trained + predicted


def _resized_videos(plan: Plan) -> Iterator[tuple[object, tuple[Surgery, Video, int]]]:
    for job in plan.todo:
        fit = job.fit
        for side in fit.declares(fit.variant.method.short_sides) if fit.needs_frames else ():
            for surgery in [*_trained(job), *_tested(job)]:
                video = Video(surgery.footage, {}, fit.workspace.frame_cache)
                yield (fit.dataset.name, surgery.name, side), (surgery, video, side)


def _uncached(surgery: Surgery, video: Video, side: int) -> tuple[float, int]:
    """Seconds of decoding on one core, and bytes, that this video's cache still lacks."""
    cache = video.cache_at(resized(video.size, side))
    if cache is None or surgery.frames is None:
        return 0.0, 0
    keyframes = max(len(labels.keyframes) for labels in surgery.labels.values())
    frames = min(len(video.numbers), max(keyframes, int(video.footage.times[-1]) + 1))
    missing = max(0, frames - size_of(cache.folder) // cache.slot_bytes)
    # A video file is decoded through the frames that are not wanted too.
    between = len(video.numbers) / frames if isinstance(surgery.frames, VideoFile) else 1
    return missing * between * _decoding_seconds(surgery.frames, video), missing * cache.slot_bytes


def _decoding_seconds(source: FrameSource, video: Video) -> float:
    """For one frame. The first is not timed, since it opens the file."""
    moments = [time.perf_counter() for _ in source.read(video.numbers[:4])]
    return (moments[-1] - moments[0]) / max(1, len(moments) - 1)
