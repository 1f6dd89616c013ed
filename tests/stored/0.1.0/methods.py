import os

import numpy as np

from surgboard import Boxes, Method, hookimpl


@hookimpl
def surgboard_methods():
    common = {"needs_frames": False, "pretraining": "none", "lookahead": 0}
    return [
        Method(name="shares", tasks=["phase", "instrument"], fit=Shares, params={"floor": 0.1}, **common),
        Method(name="follower", tasks=["phase"], fit=Follower, needs=[("shares", "phase")], **common),
        Method(name="broken", tasks=["phase"], fit=lambda train, run: os._exit(3), **common),
    ]


class Shares:
    def __init__(self, train, run):
        self.floor = run.params["floor"]
        run.log_loss(1, 2.0)
        run.log_loss(2, 1.0)

    def predict(self, video, task):
        frames = video.keyframes(task)
        if task.has_boxes:
            return Boxes(frames, np.tile([10, 10, 50, 50], (len(frames), 1)), self.floor + frames, frames % 2)
        return np.column_stack([self.floor - frames, frames % 3, frames])


class Follower:
    def __init__(self, train, run):
        self.needed = run.needs["shares", "phase"]

    def predict(self, video, task):
        return self.needed.predictions(video) ** 2
