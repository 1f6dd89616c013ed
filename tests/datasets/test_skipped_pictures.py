"""Skipping pictures and decoding in threads give the same pixels as a plain decode."""

from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from support import generated
from surgboard import VideoFile

COUNT = 120


def moving_noise():
    """Each picture is predicted from its neighbours, so a missing reference changes its pixels."""
    rng = np.random.default_rng(0)
    wide = rng.integers(256, size=(16, 24 + COUNT, 3), dtype=np.uint8).repeat(4, 0).repeat(4, 1)
    return [np.ascontiguousarray(wide[:, 3 * n : 3 * n + 96]) for n in range(COUNT)]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize(
    "options",
    [
        "bframes=0",
        "bframes=3:b-pyramid=none",
        "bframes=7:b-pyramid=normal:ref=6",
        "bframes=5:b-pyramid=strict:interlaced=1",
        "bframes=3:intra-refresh=1",
    ],
)
def test_frames_read_far_apart_or_in_threads_equal_a_plain_decode(tmp_path, options, suffix):
    path = tmp_path / f"v.{suffix}"
    generated.write_video(path, moving_noise(), 25, f"keyint=30:b-adapt=0:scenecut=0:{options}")
    with av.open(str(path)) as container:
        expected = np.array([f.to_ndarray(format="rgb24") for f in container.decode(video=0)])
    video, rng = VideoFile(str(path)), np.random.default_rng(1)

    for numbers in (np.arange(2, COUNT, 5), rng.integers(COUNT, size=60)):
        np.testing.assert_array_equal(list(video.read(numbers)), expected[numbers])

    numbers = np.sort(rng.choice(COUNT, 40, replace=False))
    shares = [numbers[part] for part in video.parts(numbers, 4)]
    with ThreadPoolExecutor(4) as threads:
        read = list(threads.map(lambda share: list(video.read(share)), shares))
    np.testing.assert_array_equal(np.concatenate(read), expected[numbers])
