"""A trained recogniser, applied to whole videos."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from surgboard import Boxes, Run, Task, Video
from surgboard_baselines.training.compiling import compile_module
from surgboard_baselines.training.precision import reduced_precision, without_overflow
from surgboard_baselines.video.clips import Numbers, test_clips
from surgboard_baselines.video.heads import Recogniser


class Predictor:
    def __init__(self, model: Recogniser, run: Run, boxes_of: Callable[[Video], Boxes]) -> None:
        self.model, self.run, self.boxes_of = model.to(run.device).eval(), run, boxes_of
        self.features: dict[tuple[str, str, int], dict[int, Tensor]] = {}
        speed_up(self.model, run)

    @torch.no_grad()
    def predict(self, video: Video, task: Task) -> NDArray[np.float64] | Boxes:
        if not task.has_boxes:
            return self._probabilities(task, self._features(video, video.keyframes(task))[:, 0])
        boxes = self.boxes_of(video)
        if not len(boxes):
            return Boxes.none()
        features = torch.tensor(boxes.features, dtype=torch.float32)
        scores = self._probabilities(task, self._features(video, boxes.frame)[:, 1], features)
        return Boxes(boxes.frame, boxes.xyxy, scores)

    def _probabilities(self, task: Task, *features: Tensor) -> NDArray[np.float64]:
        """In float64, where confident scores do not all round to 1."""
        on_device = [feature.to(self.run.device) for feature in features]
        logits = self.model.logits(task, *on_device).double()
        return (logits.sigmoid() if task.name == "action" else logits.softmax(dim=1)).cpu().numpy()

    def _features(self, video: Video, keyframes: Numbers) -> Tensor:
        """[keyframes, 2, width]. A joint model's tasks share them, so each clip is seen once."""
        run, key = self.run, (video.name, video.footage.stamp, len(video.numbers))
        known = self.features.setdefault(key, {}) if len(run.tasks) > 1 else {}
        new = np.array(sorted(set(keyframes.tolist()) - known.keys()), dtype=np.int64)
        batch = 4 * run.params["micro_batch"]
        if run.device == "cpu" and run.params["side"] > 128:
            batch = 1  # one full-size clip stays in the processor's cache
        parts: list[Tensor] = []
        with reduced_precision(run):  # outside the loop, so weights are converted only once
            for clips in test_clips(video, new, run.params["side"], batch, run.device):
                run.progress(len(parts) * batch, len(new), f"predicting {video.name}")
                given = _in_one_shape(clips, batch) if _compiles(run) else clips
                features = without_overflow(run, self.model, partial(self.model, given))
                parts.append(torch.stack(features, dim=1)[: len(clips)])
        if parts:
            known.update(zip(new.tolist(), torch.cat(parts).cpu(), strict=True))
        return torch.stack([known[number] for number in keyframes.tolist()])


def _in_one_shape(clips: Tensor, batch: int) -> Tensor:
    """Pads to a whole batch in one memory layout. Any other would compile the model again."""
    rows = torch.arange(batch, device=clips.device).clamp(max=len(clips) - 1)
    return clips[rows].contiguous(memory_format=torch.channels_last_3d)


def _compiles(run: Run) -> bool:
    return run.device != "cpu" and run.params["compile"]


def speed_up(model: Recogniser, run: Run) -> None:
    if run.device != "cpu":
        torch.backends.cudnn.benchmark = True
    if _compiles(run):
        compile_module(model.backbone, run)
