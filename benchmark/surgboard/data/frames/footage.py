"""A surgery's frames and their times, without any label."""

from msgspec import Struct

from surgboard.arrays import FloatArray, IntArray
from surgboard.data.frames.feature_file import FeatureFile
from surgboard.data.frames.images import ImageFiles
from surgboard.data.frames.video_file import VideoFile

FrameSource = ImageFiles | VideoFile


class Footage(Struct, frozen=True):
    """All that is known of a surgery without its labels."""

    name: str
    size: tuple[int, int] | None
    numbers: IntArray
    times: FloatArray
    source: FrameSource | None = None
    stamp: str = ""
    group: str = ""
    images: IntArray | None = None
    """The number of the image that each frame shows, if some frames have none of their own."""
    features: FeatureFile | None = None
