"""The plainest temporal model, which the others must beat: a moving average of another's scores."""

from dataclasses import dataclass

import numpy as np

from surgboard import Method, Run, Task, TrainingVideo, Video


@dataclass(frozen=True)
class Smoothed:
    run: Run

    def predict(self, video: Video, task: Task) -> np.ndarray:
        params = self.run.params
        scores = np.asarray(self.run.needs[params["of"], task.name].predictions(video))
        times = video.seconds(video.keyframes(task))
        first = np.searchsorted(times, times - params["before"])
        last = np.searchsorted(times, times + params["after"], side="right")
        sums = np.vstack([np.zeros(scores.shape[1]), scores.cumsum(axis=0, dtype=np.float64)])
        return (sums[last] - sums[first]) / (last - first)[:, None]


def fit(train: list[TrainingVideo], run: Run) -> Smoothed:
    return Smoothed(run)


METHOD = Method(
    name="smoothed-probe",
    kinds=["multi-class", "multi-label"],
    per_task=True,
    fit=fit,
    params={"of": "linear-probe", "before": 60.0, "after": 60.0},
    needs=lambda params: [(params["of"], "*")],
    description="The linear probe's scores, averaged over two minutes",
    pretraining="none",  # beyond the probe's, which it inherits
    lookahead=lambda params: params["after"],
    needs_frames=False,
)
