"""Generated H.264 files with a surgical video's size, rate and bitrate, and x264's defaults."""

import subprocess

import cv2
import numpy as np

RATE = 25


def scene(width, height, seed=0):
    """Smooth colour with fine grain, which compresses about as a surgical frame does."""
    rng = np.random.default_rng(seed)
    blotches = rng.integers(40, 220, (30, 70, 3), dtype=np.uint8)
    smooth = cv2.resize(blotches, (width, height), interpolation=cv2.INTER_CUBIC)
    grain = rng.integers(6, size=(height, width, 1), dtype=np.uint8)
    return cv2.add(smooth, grain.repeat(3, axis=2))


def ffmpeg(*arguments):
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def write_video(path, seconds, size=(854, 480), seed=0):
    """A swaying, turning view with sensor noise. Twenty seconds are encoded, and then repeated."""
    (width, height), still, clip = size, path.with_suffix(".png"), path.with_suffix(".clip")
    cv2.imwrite(still, scene(2 * width, 2 * height, seed))
    view = f"rotate=sin(t)/9,crop={width}:{height}:ow/2+ow/5*sin(t*1.3):oh/2+oh/5*cos(t)"
    source = ["-loop", 1, "-framerate", RATE, "-t", 20, "-i", still]
    ffmpeg(
        *source,
        "-vf",
        f"{view},noise=alls=6:allf=t,format=yuv420p",
        "-c:v",
        "libx264",
        "-f",
        "mp4",
        clip,
    )
    ffmpeg("-stream_loop", seconds // 20 - 1, "-i", clip, "-c", "copy", path)
    still.unlink(), clip.unlink()
