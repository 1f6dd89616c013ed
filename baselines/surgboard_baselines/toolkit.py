"""The parts of the baselines that a plugin's job can use. Importing this imports torch."""

from surgboard_baselines.encoders.features import frozen_features, frozen_patches, frozen_stage
from surgboard_baselines.training.loop import train
from surgboard_baselines.training.losses import frame_loss, frame_scores
from surgboard_baselines.video.clips import test_clips, training_clips
from surgboard_baselines.weights import (
    fetch_weights,
    load_model,
    load_weights,
    read_weights,
    save_model,
)

__all__ = [
    "fetch_weights",
    "frame_loss",
    "frame_scores",
    "frozen_features",
    "frozen_patches",
    "frozen_stage",
    "load_model",
    "load_weights",
    "read_weights",
    "save_model",
    "test_clips",
    "train",
    "training_clips",
]
