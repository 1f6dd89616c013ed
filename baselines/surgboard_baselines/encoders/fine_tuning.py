"""`fine-tune`: an encoder and a linear classifier, trained together on single frames."""

from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from surgboard import Run, Stage, Task, TrainingVideo, Video
from surgboard_baselines.encoders.building import build_encoder
from surgboard_baselines.encoders.features import ENCODER, encoded, model_input
from surgboard_baselines.pixels import Pixels, centre_crop
from surgboard_baselines.training.loop import train
from surgboard_baselines.training.losses import frame_loss, frame_scores
from surgboard_baselines.training.precision import chosen_precision
from surgboard_baselines.training.prefetch import batches_of, frames_at_once, prefetched
from surgboard_baselines.training.steps import Rows
from surgboard_baselines.weights import load_model


class Classifier(nn.Module):
    slow_parameters = f"^{ENCODER}"

    def __init__(self, run: Run, *, loaded: bool) -> None:
        super().__init__()
        self.encoder = build_encoder(run.params, loaded=loaded).requires_grad_(True)
        self.classify = nn.Linear(self.encoder.head_hidden_size, len(run.tasks[0].classes))

    def forward(self, images: Tensor) -> Tensor:
        return self.classify(self.encoder(images))


def fit(videos: list[TrainingVideo], run: Run) -> None:
    (task,), side = run.tasks, run.params["side"]
    model = Classifier(run, loaded=True)
    frames = [(video, number) for video in videos for number in video.keyframes(task)]
    labels = np.concatenate([video.frame_labels(task) for video in videos])
    for video in videos:
        _fill_cache(run, video, task)

    def load(rows: Rows, generators: list[np.random.Generator]) -> tuple[Pixels, Rows]:
        images = []
        for row, generator in zip(rows, generators, strict=True):
            video, number = frames[row]
            (image,) = video.frames([number], side)
            images.append(
                _augmented(image, side, generator)
                if run.params["augment"]
                else centre_crop(image, side)
            )
        return np.stack(images), rows

    def loss(batch: tuple[Pixels, Rows]) -> Tensor:
        logits = model(model_input(run, model.encoder, batch[0])).float()
        return frame_loss(logits, torch.tensor(labels[batch[1]], device=run.device), task)

    train(model, run, len(frames), load, loss)


def _fill_cache(run: Run, video: TrainingVideo, task: Task) -> None:
    """In order, since training asks for frames at random, and seeking in a video is slow."""
    batches = batches_of(video.keyframes(task), frames_at_once(video, 64))
    reading = prefetched(lambda batch: video.frames(batch, run.params["side"]), batches, video)
    for done, _ in enumerate(reading):
        run.progress(done, len(batches), f"reading {video.name}")


def _augmented(image: Pixels, side: int, generator: np.random.Generator) -> Pixels:
    """A square of 75% to 100% of the short side, from anywhere, up to 20% darker or brighter.

    It is never mirrored, since a gesture's class can depend on the hand that makes it.
    """
    size = max(1, round(side * generator.uniform(0.75, 1)))
    top, left = (generator.integers(length - size + 1) for length in image.shape[:2])
    square = cv2.resize(image[top : top + size, left : left + size], (side, side))
    return np.asarray(cv2.convertScaleAbs(square, alpha=generator.uniform(0.8, 1.2)))


@dataclass(frozen=True)
class FineTuned:
    run: Run
    model: Classifier

    @torch.no_grad()
    def predict(self, video: Video, task: Task) -> NDArray[np.float64]:
        run, keyframes = self.run, video.keyframes(task)
        features = encoded(run, video, keyframes, self.model.encoder, run.params["side"])
        logits = self.model.classify(torch.tensor(features, device=run.device))
        return frame_scores(logits.double(), task).cpu().numpy()


def load(run: Run) -> FineTuned:
    model = Classifier(run, loaded=False)
    load_model(model, run)
    return FineTuned(run, model.to(run.device).eval())


def stages(run: Run) -> list[Stage]:
    image = torch.randn(1, 3, run.params["side"], run.params["side"])
    return [Stage("video", Classifier(run, loaded=False), (image,), chosen_precision(run))]
