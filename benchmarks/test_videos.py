"""Datasets that come as video files: the first pass over them, and the start of a later job."""

import functools
import shutil
import subprocess
import sys
import time

import cv2
import numpy as np
import pytest

from drawn_video import RATE, ffmpeg, write_video
from support.workspace import Workspace

VIDEOS, SECONDS = 4, 300
LAB = '[datasets.lab]\npath = "lab"\nvideos = "."\nlabels = "labels.csv"\nfps = 25\n'
READING = """
for part in np.array_split(keyframes, max(1, len(keyframes) // 128)):
    last = video.frames(part, 224)[-1]
np.save(f"{video.name}.npy", last)
"""
PLAIN = """
import pathlib, subprocess, sys
from concurrent.futures import ThreadPoolExecutor
import cv2, numpy as np

def read(path):
    image = cv2.imread(path, cv2.IMREAD_COLOR_RGB)
    return cv2.resize(image, (224 * image.shape[1] // image.shape[0], 224))

for video in sorted(pathlib.Path("lab").glob("op*.mp4"))[1:]:
    folder = pathlib.Path("extracted", video.stem)
    folder.mkdir(parents=True)
    each_second = ["-vf", "select=not(mod(n\\\\,25))", "-vsync", "0", "-q:v", "2"]
    command = ["ffmpeg", "-v", "error", "-i", video, *each_second, folder / "%05d.jpg"]
    subprocess.run(command, check=True)
    with ThreadPoolExecutor() as threads:
        np.save(f"{video.stem}.npy", list(threads.map(read, sorted(folder.iterdir())))[-1])
"""


def lab_of(folder, videos, seconds):
    """The first video is for training, and the others are tested."""
    names = [f"op{number:02d}" for number in range(len(videos))]
    settings = f"{LAB}folds.test = {names[1:]}"
    workspace = Workspace(folder, settings)
    del workspace.environment["OMP_NUM_THREADS"]
    rows = [
        f"{name},{at * RATE},{'ab'[at > 9 + number]}"
        for number, name in enumerate(names)
        for at in range(seconds)
    ]
    workspace.write("lab/labels.csv", "\n".join(["video,frame,phase", *rows]))
    for name, video in zip(names, videos, strict=True):
        # The title makes each file a recording of its own.
        ffmpeg("-i", video, "-c", "copy", "-metadata", f"title={name}", folder / f"lab/{name}.mp4")
    return workspace


@pytest.fixture(scope="module", params=[(854, 480), (1920, 1080)], ids=["480p", "1080p"])
def recordings(request, tmp_path_factory):
    folder, size = tmp_path_factory.mktemp("recordings"), request.param
    seconds = SECONDS if size[1] < 1000 else SECONDS // 5
    write_video(folder / "drawn.mp4", seconds, size)
    workspace = lab_of(folder / "workspace", [folder / "drawn.mp4"] * (1 + VIDEOS), seconds)
    workspace.add_plugin("reader", declared="needs_frames=True", predict=READING)
    return workspace, size, seconds


def forget(workspace):
    for folder in ("results", "extracted"):
        shutil.rmtree(workspace.root / folder, ignore_errors=True)


@pytest.mark.parametrize("side", ["ours", "ffmpeg to JPEG files, and reading them"])
def test_the_first_pass(race, recordings, side):
    workspace, size, seconds = recordings
    command = (
        [workspace.command, "run", "reader"] if side == "ours" else [sys.executable, "-c", PLAIN]
    )
    work = functools.partial(subprocess.check_output, command, cwd=workspace.root)
    row = f"H.264 at {size[1]}p to frames at 1 fps, first pass, whole command, per frame"
    race(
        row,
        "2×",
        side,
        work,
        rounds=3,
        warm_up=0,
        per=VIDEOS * seconds,
        setup=lambda: forget(workspace),
    )

    plain = cv2.VideoCapture(workspace.root / "lab/op01.mp4")
    plain.set(cv2.CAP_PROP_POS_FRAMES, (seconds - 1) * RATE)
    found = np.load(workspace.root / "op01.npy").astype(float)
    last = cv2.resize(plain.read()[1][..., ::-1], found.shape[1::-1])
    assert np.abs(found - last).mean() < 2.5  # JPEG loses that much, and the next frame is further


def test_a_later_job_on_80_hours(tmp_path, note):
    write_video(tmp_path / "drawn.mp4", 3600, (64, 48))
    workspace = lab_of(tmp_path / "workspace", [tmp_path / "drawn.mp4"] * 80, 3600)
    for name in ("frames", "labels"):
        declared = f"needs_frames={name == 'frames'}"
        workspace.add_plugin(name, declared=declared, fit="open('started', 'w')")
    workspace.bench("run", "frames", "labels")

    def until_fit(name):
        for run in workspace.runs():
            shutil.rmtree(run)
        began = time.time()
        workspace.start("run", name).communicate()
        return (workspace.root / "started").stat().st_mtime - began

    frames, labels = np.median(
        [(until_fit("frames"), until_fit("labels")) for _ in range(5)], axis=0
    )
    note("From `bench run` to `fit`, a later job on 80 one-hour videos", f"{frames:.2f} s")
    note("The same, against a job that needs only labels", f"{frames / labels:.2f}×", "1.2×")
    assert labels > 0


ON_A_GPU = {
    "ours": """
from surgboard_baselines.toolkit import frozen_features
np.save(f"{video.name}.npy", frozen_features(run, video, keyframes))
""",
    "ffmpeg, a DataLoader and float32": """
import pathlib, subprocess
import cv2, numpy as np, timm, torch

class Frames(list):
    def __getitem__(self, at):
        image = cv2.imread(super().__getitem__(at), cv2.IMREAD_COLOR_RGB)
        image = cv2.resize(image, (224 * image.shape[1] // image.shape[0], 224))
        left = (image.shape[1] - 223) // 2
        pixels = (image[:, left : left + 224] / 255 - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)
        return pixels.transpose(2, 0, 1).astype(np.float32)

model = timm.create_model("vit_base_patch16_224", num_classes=0)
model.load_state_dict(torch.load("weights.pt"))
model.to(DEVICE).eval()
for video in sorted(pathlib.Path("lab").glob("op*.mp4"))[1:]:
    folder = pathlib.Path("extracted", video.stem)
    folder.mkdir(parents=True)
    each_second = ["-vf", "select=not(mod(n\\\\,25))", "-vsync", "0", "-q:v", "2"]
    command = ["ffmpeg", "-v", "error", "-i", video, *each_second, folder / "%05d.jpg"]
    subprocess.run(command, check=True)
    loader = torch.utils.data.DataLoader(Frames(sorted(folder.iterdir())), 64, num_workers=5)
    with torch.no_grad():
        np.save(f"{video.stem}.npy", torch.cat([model(own.to(DEVICE)).cpu() for own in loader]))
""",
}


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def encoder_on(request, tmp_path_factory):
    """On the CPU it is short, and shows that both sides work and agree."""
    import timm
    import torch

    device, folder = request.param, tmp_path_factory.mktemp("encoder")
    seconds = 1800 if device == "cuda" else 20
    write_video(folder / "drawn.mp4", seconds)
    workspace = lab_of(folder / "workspace", [folder / "drawn.mp4"] * 3, seconds)
    torch.manual_seed(0)
    model = timm.create_model("vit_base_patch16_224", num_classes=0)
    torch.save(model.state_dict(), workspace.root / "weights.pt")
    params = {"backbone": "vit_base_patch16_224", "weights": "weights.pt"}
    params |= {"pixel_mean": [0.485, 0.456, 0.406], "pixel_deviation": [0.229, 0.224, 0.225]}
    declared = f"needs_frames=True, params=FROZEN_BACKBONE | {params}"
    top = "from surgboard_baselines.recipes import FROZEN_BACKBONE"
    workspace.add_plugin("encoder", top=top, declared=declared, predict=ON_A_GPU["ours"])
    return workspace, device, seconds, []


@pytest.mark.parametrize("side", ON_A_GPU)
def test_from_video_files_to_features(race, encoder_on, side):
    workspace, device, seconds, found = encoder_on
    command = [sys.executable, "-c", f"DEVICE = {device!r}\n{ON_A_GPU[side]}"]
    if side == "ours":
        command = [workspace.command, "run", "encoder", f"--device={device}"]
    work = functools.partial(subprocess.check_output, command, cwd=workspace.root)
    where, target = ("a GPU", "5×") if device == "cuda" else ("the CPU", "none")
    row = f"Video files to ViT-B's features on {where}, whole command, per frame"
    race(
        row,
        target,
        side,
        work,
        rounds=1,
        warm_up=0,
        per=2 * seconds,
        setup=lambda: forget(workspace),
    )
    found.append(np.load(workspace.root / "op01.npy"))
    assert np.corrcoef(found[0].ravel(), found[-1].ravel())[0, 1] > 0.99
