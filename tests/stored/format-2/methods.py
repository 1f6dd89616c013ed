"""A method that reads frames, logs a curve and saves a model."""

import numpy as np

from surgboard import Method, hookimpl


@hookimpl
def surgboard_methods():
    return [Method(name="kept", tasks=["gesture"], params={"power": 1}, fit=fit, load=Model)]


def fit(train, run):
    run.log(0, loss=1.0, val_accuracy=0.5)
    np.save(run.workdir / "mean.npy", np.mean([own.frames(own.numbers) for own in train]))


class Model:
    def __init__(self, run):
        self.mean, self.power = np.load(run.workdir / "mean.npy"), run.params["power"]

    def predict(self, video, task):
        above = video.frames(video.keyframes(task)).mean(axis=(1, 2, 3)) - self.mean
        return np.column_stack([-above, above]) ** self.power
