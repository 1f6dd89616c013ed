"""The paper's methods, the label-only floors, and one shared training loop.

These names are for plugins, and import no torch. Those in `toolkit` do.
"""

from surgboard_baselines.declarations import detector_method, video_method
from surgboard_baselines.encoders.declarations import backbone_pretraining, frozen_method
from surgboard_baselines.recipes import FROZEN_BACKBONE, LOOP

__all__ = [
    "FROZEN_BACKBONE",
    "LOOP",
    "backbone_pretraining",
    "detector_method",
    "frozen_method",
    "video_method",
]
