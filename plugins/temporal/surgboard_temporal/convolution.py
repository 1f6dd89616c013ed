"""Stacks of dilated convolutions over a surgery's keyframes."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from surgboard import InputError, Run, Stage, Task, TrainingVideo, Video
from surgboard_baselines.toolkit import (
    frame_loss,
    frame_scores,
    frozen_features,
    frozen_stage,
    load_model,
    train,
)


class Stack(nn.Module):
    """From [keyframes, inputs] to logits. Online, it pads on the left alone."""

    def __init__(self, inputs: int, run: Run) -> None:
        super().__init__()
        width, self.online = run.params["width"], run.params["online"]
        self.dropout, self.reduce = nn.Dropout(0.5), nn.Conv1d(inputs, width, 1)
        depths = range(run.params["layers"])
        self.spread = nn.ModuleList(
            nn.Conv1d(width, width, 3, dilation=2**depth) for depth in depths
        )
        self.mix = nn.ModuleList(nn.Conv1d(width, width, 1) for _ in depths)
        self.classify = nn.Conv1d(width, len(run.tasks[0].classes), 1)

    def forward(self, rows: Tensor) -> Tensor:
        hidden = self.reduce(rows.T)
        for depth, (spread, mix) in enumerate(zip(self.spread, self.mix, strict=True)):
            padding = (2 * 2**depth, 0) if self.online else (2**depth, 2**depth)
            hidden = hidden + self.dropout(mix(spread(F.pad(hidden, padding)).relu()))
        return self.classify(hidden).T


class Network(Stack):
    """From features to logits [stages, keyframes, classes]. A later stage refines the scores."""

    def __init__(self, features: int, run: Run) -> None:
        super().__init__(features, run)
        if run.params["stages"] < 1:
            raise InputError(f"stages is {run.params['stages']}, and must be at least 1.")
        (self.task,) = run.tasks
        self.mean = nn.Parameter(torch.zeros(features), requires_grad=False)
        self.scale = nn.Parameter(torch.ones(features), requires_grad=False)
        later = range(1, run.params["stages"])
        self.refiners = nn.ModuleList(Stack(len(self.task.classes), run) for _ in later)

    def forward(self, rows: Tensor) -> Tensor:
        with torch.autocast(rows.device.type, enabled=False):  # too small to be any faster
            logits = [super().forward(self.dropout((rows - self.mean) / self.scale))]
            for refiner in self.refiners:
                logits.append(refiner(frame_scores(logits[-1], self.task)))
            return torch.stack(logits)


def _features(run: Run, video: Video) -> Tensor:
    return torch.tensor(
        frozen_features(run, video, video.keyframes(run.tasks[0])), device=run.device
    )


def fit(videos: list[TrainingVideo], run: Run) -> None:
    (task,) = run.tasks
    features = [_features(run, video) for video in videos]
    labels = [torch.tensor(video.frame_labels(task), device=run.device) for video in videos]
    torch.manual_seed(run.seed)
    network, pooled = Network(features[0].shape[1], run), torch.cat(features)
    network.mean.copy_(pooled.mean(dim=0))
    network.scale.copy_(pooled.std(dim=0).nan_to_num() + 1e-6)

    def loss(rows: np.ndarray) -> Tensor:
        losses = []
        for row in rows:
            by_stage = network(features[row])
            losses += [frame_loss(logits, labels[row], task) for logits in by_stage]
        return torch.stack(losses).mean()

    train(network, run, len(videos), lambda rows, generators: rows, loss)


@dataclass(frozen=True)
class Recogniser:
    run: Run

    def features(self, video: Video, numbers: np.ndarray) -> np.ndarray:
        return frozen_features(self.run, video, numbers)

    @torch.no_grad()
    def predict(self, video: Video, task: Task) -> np.ndarray:
        features = _features(self.run, video)
        network = Network(features.shape[1], self.run)
        load_model(network, self.run)
        logits = network.to(self.run.device).eval()(features)[-1]
        return frame_scores(logits.double(), task).cpu().numpy()


def stages(run: Run) -> list[Stage]:
    backbone = frozen_stage(run)
    width = backbone.module.head_hidden_size
    return [backbone, Stage("temporal", Network(width, run), (torch.zeros(1, width),))]
