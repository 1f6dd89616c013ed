"""`fit`, `load` and `stages` of every detector.

A detector follows torchvision: it takes images [3, height, width] from 0 to 1, in training also
targets with `boxes` and `labels` (from 1), and returns a dict of losses or, for each image,
`boxes`, `scores`, `labels` and, if it has them, `features`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from surgboard import Boxes, InputError, Params, Run, Stage, Task, TrainingVideo, Video
from surgboard_baselines.pixels import Pixels, floats_on
from surgboard_baselines.training.loop import train
from surgboard_baselines.training.precision import chosen_precision, without_overflow
from surgboard_baselines.training.prefetch import batches_of, prefetched
from surgboard_baselines.training.steps import Rows
from surgboard_baselines.weights import MODEL_FILE, load_model, start_pretrained

Build = Callable[[Params, int], nn.Module]
Image = tuple[Pixels, NDArray[np.float64], NDArray[np.int64]]
"""Pixels, the corners of the true boxes in them, and their labels."""


@dataclass(frozen=True)
class _Keyframe:
    video: TrainingVideo
    number: int
    labels: NDArray[np.int64]
    """The detector's label for each of the dataset's classes."""

    def load(self, short_side: int, rng: np.random.Generator) -> Image:
        pixels = self.video.frames([self.number], short_side)[0]
        truth = self.video.box_labels("instrument")
        rows = truth.frame == self.number
        xyxy = truth.xyxy[rows] * _scale(self.video, pixels)
        if rng.random() < 0.5:
            pixels = np.ascontiguousarray(pixels[:, ::-1])
            xyxy[:, [0, 2]] = pixels.shape[1] - xyxy[:, [2, 0]]
        return pixels, xyxy, self.labels[truth.classes[rows].argmax(axis=1)]


def fit(build: Build, videos: list[TrainingVideo], run: Run) -> None:
    (task,) = run.tasks
    torch.manual_seed(run.seed)
    model = build(run.params, len(task.classes))
    if run.pretraining:
        earlier, fresh = _pretrained(build, run).state_dict(), model.state_dict()
        # The classifier starts anew, even where the other datasets have just as many classes.
        # Its weights are those whose shape changes in a model with one more class.
        wider = build(run.params, len(task.classes) + 1).state_dict()
        shared = {key: earlier[key] for key in fresh if wider[key].shape == fresh[key].shape}
        model.load_state_dict(fresh | shared)
    else:
        start_pretrained(model, run.params["weights"])
    _train(model, run, _keyframes(videos, task, task.classes), MODEL_FILE)


def _pretrained(build: Build, run: Run) -> nn.Module:
    """Classes are joined by name, since their ids differ between datasets."""
    sets = []
    for other in run.pretraining:
        tasks = [task for task in other.tasks if task.name == "instrument"]
        if not tasks:
            raise InputError(f"{other.dataset} has no instruments to pre-train on.")
        sets.append(([video for video in other.videos if "instrument" in video.tasks], tasks[0]))
    classes = list(dict.fromkeys(name for _, task in sets for name in task.classes))
    model = build(run.params, len(classes))
    start_pretrained(model, run.params["weights"])
    keyframes = [
        keyframe for videos, task in sets for keyframe in _keyframes(videos, task, classes)
    ]
    _train(model, run, keyframes, "pretrained.safetensors")
    return model.cpu()


def _keyframes(
    videos: Sequence[TrainingVideo], task: Task, classes: Sequence[str]
) -> list[_Keyframe]:
    labels = np.array([classes.index(name) + 1 for name in task.classes])
    return [
        _Keyframe(video, number, labels) for video in videos for number in video.keyframes(task)
    ]


def _train(model: nn.Module, run: Run, keyframes: list[_Keyframe], saved_as: str) -> None:
    def load_batch(rows: Rows, generators: list[np.random.Generator]) -> list[Image]:
        side = run.params["short_side"]
        return [keyframes[row].load(side, rng) for row, rng in zip(rows, generators, strict=True)]

    def loss(batch: list[Image]) -> Tensor:
        targets = [
            {
                "boxes": torch.tensor(xyxy, dtype=torch.float32, device=run.device),
                "labels": torch.tensor(labels, device=run.device),
            }
            for _, xyxy, labels in batch
        ]
        losses = model([_image(pixels, run.device) for pixels, _, _ in batch], targets)
        return torch.stack([value.float() for value in losses.values()]).sum()

    train(model, run, len(keyframes), load_batch, loss, saved_as=saved_as)


@dataclass(frozen=True)
class Detector:
    model: nn.Module
    run: Run

    @torch.inference_mode()
    def predict(self, video: Video, task: Task) -> Boxes:
        run, side = self.run, self.run.params["short_side"]
        batches = batches_of(video.keyframes(task), run.params["micro_batch"])
        loaded = prefetched(lambda numbers: video.frames(numbers, side), batches, video)
        parts = []
        for done, (numbers, frames) in enumerate(zip(batches, loaded, strict=True)):
            run.progress(done, len(batches), f"detecting in {video.name}")
            images = [_image(pixels, run.device) for pixels in frames]
            outputs = without_overflow(run, self.model, partial(self.model, images))
            scale = _scale(video, frames[0])
            parts += [self._boxes(*pair, scale) for pair in zip(numbers, outputs, strict=True)]
        return Boxes.join(parts)

    def _boxes(self, number: int, output: dict[str, Tensor], scale: NDArray[np.float64]) -> Boxes:
        order = output["scores"].argsort(descending=True, stable=True)
        best = order[: self.run.params["detections"]]
        given = {name: values[best].float().cpu().numpy() for name, values in output.items()}
        labels = given["labels"].astype(np.int64) - 1
        frame = np.full(len(best), number)
        return Boxes(frame, given["boxes"] / scale, given["scores"], labels, given.get("features"))


def load(build: Build, run: Run) -> Detector:
    model = build(run.params, len(run.tasks[0].classes))
    load_model(model, run)
    return Detector(model.to(run.device).eval(), run)


def stages(build: Build, run: Run) -> list[Stage]:
    assert run.frame_size is not None
    width, height = (
        side * run.params["short_side"] // min(run.frame_size) for side in run.frame_size
    )
    torch.manual_seed(0)
    model = build(run.params, len(run.tasks[0].classes))
    return [
        Stage(
            "detector", _Batched(model), (torch.rand(1, 3, height, width),), chosen_precision(run)
        )
    ]


class _Batched(nn.Module):
    def __init__(self, detector: nn.Module) -> None:
        super().__init__()
        self.detector = detector

    def forward(self, images: Tensor) -> object:
        return self.detector(list(images))


def _image(pixels: Pixels, device: str) -> Tensor:
    return floats_on(device, pixels).div_(255).permute(2, 0, 1)


def _scale(video: Video, pixels: Pixels) -> NDArray[np.float64]:
    """From corners in the full frame to corners in these pixels."""
    return np.tile(np.divide(pixels.shape[1::-1], video.size), 2)
