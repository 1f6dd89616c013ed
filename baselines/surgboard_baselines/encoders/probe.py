"""`linear-probe`: logistic regression on frozen features, of whole frames or of patches."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from surgboard import InputError, Run, Stage, Task, TrainingVideo, Video
from surgboard_baselines.encoders.features import (
    Floats,
    Numbers,
    frozen_features,
    frozen_patches,
    frozen_stage,
)
from surgboard_baselines.pixels import Pixels
from surgboard_baselines.training.losses import frame_loss, frame_scores

_MOST_PATCHES = 200_000
"""Beyond this many, a mask probe learns from a random sample of them."""


def fit(train: list[TrainingVideo], run: Run) -> None:
    for task in run.tasks:
        videos = [video for video in train if len(video.keyframes(task))]
        examples = _patches if task.kind == "masks" else _frames
        features, labels = map(np.concatenate, zip(*examples(videos, task, run), strict=True))
        if not len(labels):
            raise InputError(f"no training keyframe has a {task.name} label.")
        mean, scale = features.mean(axis=0), features.std(axis=0) + 1e-6
        layer = _regression((features - mean) / scale, labels, task, run)
        weight, bias = (parameter.detach().cpu().numpy() for parameter in layer.parameters())
        np.savez(_fitted_file(run, task), mean=mean, weight=weight / scale, bias=bias)


def _fitted_file(run: Run, task: Task) -> Path:
    return run.workdir / f"{quote(task.name, safe='')}.npz"


def _frames(videos: list[TrainingVideo], task: Task, run: Run) -> Iterator[tuple[Floats, Numbers]]:
    for video in videos:
        yield frozen_features(run, video, video.keyframes(task), task), video.frame_labels(task)


def _patches(videos: list[TrainingVideo], task: Task, run: Run) -> Iterator[tuple[Floats, Floats]]:
    """A patch's label is the share that each class has of its pixels."""
    frames = sum(len(video.keyframes(task)) for video in videos)
    generator = np.random.default_rng(run.seed)
    for video in videos:
        features = frozen_patches(run, video, video.keyframes(task))
        rows, columns = features.shape[1:3]
        areas = np.array(
            [_areas(label_map, task, (columns, rows)) for label_map in video.labels(task)]
        )
        labelled = areas.sum(axis=-1)
        sampled = generator.random(labelled.shape) < _MOST_PATCHES / (frames * rows * columns)
        kept = sampled & (labelled >= 0.5)  # at least half of its pixels have a label
        yield features[kept], areas[kept] / labelled[kept][:, None]


def _areas(label_map: Pixels, task: Task, size: tuple[int, int]) -> Floats:
    """[rows, columns, 1 + classes], with the background first."""
    areas = np.zeros((size[1], size[0], _outputs(task)), dtype=np.float32)
    for value in range(_outputs(task)):
        if (is_value := label_map == value).any():
            pixels = is_value.astype(np.float32)
            areas[..., value] = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return areas


def _outputs(task: Task) -> int:
    return len(task.classes) + (1 if task.kind == "masks" else 0)


def _regression(features: Floats, labels: NDArray[np.generic], task: Task, run: Run) -> nn.Linear:
    inputs = torch.tensor(features, device=run.device)
    targets = torch.tensor(labels, device=run.device)
    layer = nn.Linear(inputs.shape[1], _outputs(task), device=run.device)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=200, line_search_fn="strong_wolfe")

    def objective() -> Tensor:
        optimiser.zero_grad()
        penalty = run.params["weight_decay"] / 2 * layer.weight.square().sum()
        loss = frame_loss(layer(inputs), targets, task) + penalty
        loss.backward()
        return loss

    run.progress(0, 0, f"fitting {task.name}")
    optimiser.step(objective)
    return layer


@dataclass(frozen=True)
class Probe:
    run: Run

    def features(self, video: Video, numbers: Numbers) -> Floats:
        return frozen_features(self.run, video, numbers)

    def predict(self, video: Video, task: Task) -> NDArray[np.float64] | Iterator[Pixels]:
        with np.load(_fitted_file(self.run, task)) as fitted:
            mean, weight, bias = fitted["mean"], fitted["weight"], fitted["bias"]

        def logits(features: Floats) -> Tensor:
            return torch.from_numpy((features.astype(np.float64) - mean) @ weight.T + bias)

        keyframes = video.keyframes(task)
        if task.kind == "masks":
            grids = frozen_patches(self.run, video, keyframes)
            return (_label_map(logits(grid), video.size) for grid in grids)
        features = frozen_features(self.run, video, keyframes, task)
        return frame_scores(logits(features), task).numpy()


def _label_map(logits: Tensor, size: tuple[int, int]) -> Pixels:
    """From the logits [rows, columns, classes] of a frame's patches."""
    grid = logits.float()[None].permute(0, 3, 1, 2)
    enlarged = nn.functional.interpolate(grid, size[::-1], mode="bilinear")[0]
    return enlarged.permute(1, 2, 0).numpy().argmax(axis=-1).astype(np.uint8)


def stages(run: Run) -> list[Stage]:
    """With `encoder`, each task has an encoder of its own, and all of them count."""
    encoders = [frozen_stage(run) for _ in range(max(1, len(run.needs)))]
    found, width = list(encoders), encoders[0].module.head_hidden_size
    for task in run.tasks:
        features = torch.zeros(1, width)
        if task.kind == "masks":
            with torch.no_grad():
                features = encoders[0].module.patches(*encoders[0].inputs)
        found.append(
            Stage("classifier", nn.Linear(features.shape[-1], _outputs(task)), (features,))
        )
    return found
