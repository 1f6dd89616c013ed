"""Memory and time for 10,000 label maps of 1280×1024."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import peer_masks
from support.workspace import Workspace
from test_commands import measured

SURGERIES, KEYFRAMES, DRAWN = 4, 2500, 20
SETTINGS = """
[datasets.lab]
path = "lab"
fps = 1
folds.test = ["op0", "op1", "op2", "op3"]
tasks.organ = { kind = "masks", path = "masks", classes = ["a", "b", "c", "d", "e", "f", "g"] }
"""


def blobs(seed, shift):
    """Three ellipses. Predictions are the true ones, a little to the side."""
    rng, (y, x) = np.random.default_rng(seed), np.ogrid[:1024, :1280]
    pixels = np.zeros((1024, 1280), dtype=np.uint8)
    for value in rng.choice(7, size=3, replace=False) + 1:
        left, top, width, height = rng.uniform([200, 200, 100, 60], [1000, 800, 400, 200])
        pixels[((x - left - shift) / width) ** 2 + ((y - top) / height) ** 2 < 1] = value
    return pixels


def with_masks(tmp_path, keyframes):
    workspace = Workspace(tmp_path, SETTINGS)
    del workspace.environment["OMP_NUM_THREADS"]
    for folder, shift in (("lab/masks", 0), ("predicted", 25)):
        drawn = [tmp_path / f"drawn-{shift}-{seed}.png" for seed in range(DRAWN)]
        for seed, path in enumerate(drawn):
            Image.fromarray(blobs(seed, shift)).save(path)
        for surgery in range(SURGERIES):
            (tmp_path / folder / f"op{surgery}").mkdir(parents=True)
            for frame in range(keyframes):
                os.link(drawn[frame % DRAWN], tmp_path / folder / f"op{surgery}/{frame:05d}.png")
    return workspace


@pytest.mark.parametrize("command", [["score"], ["submit", "--method=m"]])
def test_ten_thousand_masks_stay_under_a_gigabyte(tmp_path, note, command):
    seconds, kilobytes = measured(with_masks(tmp_path, KEYFRAMES), *command, "predicted", rounds=1)
    what = f"`bench {command[0]}`, 10,000 masks of 1280×1024"
    note(f"{what}: peak memory", f"{kilobytes / 1e3:,.0f} MB", "1 GB")
    note(f"{what}: time", f"{seconds:,.0f} s")
    assert kilobytes < 1e6


@pytest.mark.parametrize("side", ["ours", "OpenCV and `np.bincount`"])
def test_scoring_png_files(race, tmp_path, side):
    workspace = with_masks(tmp_path, 500)

    def ours():
        rows = json.loads(workspace.start("score", "predicted", "--json").communicate()[0])
        return next(row["value"] for row in rows if row["metric"] == "pooled_class_iou")

    def peer():
        command = [sys.executable, peer_masks.__file__, "lab/masks", "predicted"]
        return float(subprocess.check_output(command, cwd=workspace.root))

    row = "`bench score`, 2,000 masks of 1280×1024, whole process"
    score = race(row, "2×", side, ours if side == "ours" else peer, rounds=3, warm_up=0)
    assert score == pytest.approx(peer() if side == "ours" else ours(), abs=1e-12)
