"""The smallest plugin: every keyframe gets the training set's class shares."""

import numpy as np

from surgboard import Method, Run, Task, TrainingVideo, Video, hookimpl


@hookimpl
def surgboard_methods() -> list[Method]:
    return [Method(name="my-prior", tasks=["phase", "step"], fit=fit, needs_frames=False)]


def fit(train: list[TrainingVideo], run: Run) -> "Prior":
    shares = {}
    for task in run.tasks:
        labels = np.concatenate([video.frame_labels(task) for video in train])
        shares[task.name] = np.bincount(labels, minlength=len(task.classes)) / len(labels)
    return Prior(shares)


class Prior:
    def __init__(self, shares: dict[str, np.ndarray]) -> None:
        self.shares = shares

    def predict(self, video: Video, task: Task) -> np.ndarray:
        return np.tile(self.shares[task.name], (len(video.keyframes(task)), 1))
