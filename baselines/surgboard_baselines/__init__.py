"""The paper's methods, the label-only floors, and one shared training loop.

The names here are for plugins, and import no torch. `surgboard_baselines.toolkit` has those that do.
"""

from surgboard_baselines.declarations import backbone_pretraining, detector_method, video_method
from surgboard_baselines.recipes import FROZEN_BACKBONE, LOOP

__all__ = ["FROZEN_BACKBONE", "LOOP", "backbone_pretraining", "detector_method", "video_method"]
