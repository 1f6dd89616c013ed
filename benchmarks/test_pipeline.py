"""Loading clips and running `tapir`, beside the plain recipe, on generated 1280×800 JPEG frames."""

import copy
import functools
import multiprocessing
import os
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch
from torchvision.models.video import mvit_v1_b

import plain_recipe
from surgboard import FrameLabels, ImageFiles, Run, Surgery, Task, TrainingVideo
from surgboard.execution.process import ALLOCATOR
from surgboard_baselines import recipes, toolkit
from surgboard_baselines.video import fitting, mvit
from surgboard_baselines.video.heads import Recogniser
from surgboard_baselines.video.predictor import Predictor

FRAMES = 1024
PHASE = Task("phase", tuple("ABCDEFGHIJK"))
SIDES = pytest.mark.parametrize("side", ["ours", "the plain recipe"])
NO_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
DEVICES = pytest.mark.parametrize(
    "device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, NO_GPU])]
)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Smooth colour with fine grain, which compresses about as a surgical frame does."""
    folder, rng = tmp_path_factory.mktemp("frames"), np.random.default_rng(0)
    scene = cv2.resize(
        rng.integers(40, 220, (30, 70, 3), dtype=np.uint8),
        (1280 + FRAMES, 800),
        interpolation=cv2.INTER_CUBIC,
    )
    scene = cv2.add(
        scene, rng.integers(6, size=(*scene.shape[:2], 1), dtype=np.uint8).repeat(3, axis=2)
    )
    paths = [str(folder / f"{number:05d}.jpg") for number in range(FRAMES)]
    for number, path in enumerate(paths):
        cv2.imwrite(path, scene[:, number : number + 1280], [cv2.IMWRITE_JPEG_QUALITY, 90])
    return paths


@pytest.fixture
def footage(files):

    numbers, frames = np.arange(FRAMES), ImageFiles.in_folder(Path(files[0]).parent)
    return Surgery(name="v", numbers=numbers, times=numbers / 1, labels={}, frames=frames).footage


@pytest.fixture
def video(footage, tmp_path):
    """Makes the video with these keyframes."""
    return lambda keyframes: TrainingVideo(
        footage, {"phase": FrameLabels(keyframes, keyframes * 0)}, tmp_path / "cache"
    )


@pytest.fixture
def forget(tmp_path):
    return lambda: shutil.rmtree(tmp_path / "cache", ignore_errors=True)


@pytest.fixture
def one_core():

    cores, threads = os.sched_getaffinity(0), torch.get_num_threads()
    os.sched_setaffinity(0, {min(cores)}), torch.set_num_threads(1), cv2.setNumThreads(1)
    yield
    os.sched_setaffinity(0, cores), torch.set_num_threads(threads), cv2.setNumThreads(-1)


def run_on(device, folder, **params):
    given = recipes.VIDEO | {"weights": "none", "drop_path": 0.2} | params
    return Run(
        dataset="",
        fold="",
        tasks=[PHASE],
        seed=0,
        device=device,
        params=given,
        workdir=folder,
        _cache=folder,
    )


@SIDES
def test_test_clips(race, one_core, files, video, forget, side):
    keyframes = np.arange(FRAMES) if side == "ours" else np.arange(FRAMES - 32, FRAMES)
    plain = plain_recipe.Clips(files, keyframes)

    def deliver():
        clips = (
            toolkit.test_clips(video(keyframes), keyframes, 224, 1, "cpu")
            if side == "ours"
            else (plain[at][None] for at in range(32))
        )
        for clip in clips:  # noqa: B007
            pass
        return clip[0]

    last = race(
        "A test clip on one core, first pass",
        "none",
        side,
        deliver,
        rounds=5,
        per=len(keyframes),
        setup=forget,
    )
    assert torch.equal(last, plain[len(plain) - 1])


def test_test_clips_against_decoding_alone(note, one_core, files, video, forget):
    def seconds(work):
        forget()
        began = time.perf_counter()
        for _ in work():
            pass
        return time.perf_counter() - began

    keyframes = np.arange(FRAMES)
    ours, alone = np.median(
        [
            (
                seconds(lambda: toolkit.test_clips(video(keyframes), keyframes, 224, 1, "cpu")),
                seconds(lambda: map(cv2.imread, files)),
            )
            for _ in range(5)
        ],
        axis=0,
    )
    note(
        "Test clips on one core, first pass, against decoding their JPEG files alone",
        f"{ours / alone:.2f}×",
        "1.15×",
    )


@SIDES
def test_training_clips(race, one_core, files, video, side):
    keyframes = np.random.default_rng(0).integers(256, size=240 if side == "ours" else 24)
    source, plain = video(np.arange(256)), plain_recipe.Clips(files, keyframes, augment=True)

    def deliver():
        for rows in np.arange(len(keyframes)).reshape(-1, 6):
            if side == "ours":
                samples, generators = (
                    [(source, keyframes[at]) for at in rows],
                    list(map(np.random.default_rng, rows)),
                )
                batch = toolkit.training_clips(samples, generators, 224, True).on("cpu")
            else:
                batch = torch.stack([plain[at] for at in rows])
        return batch

    batch = race(
        "A training clip on one core, after the first epoch",
        "10×",
        side,
        deliver,
        rounds=5,
        per=len(keyframes),
    )
    assert batch.shape == (6, 3, 16, 224, 224) and 0.3 < batch.std() < 1.5


@pytest.fixture
def apart(side, monkeypatch):
    """Calls a function in a process of its own, which for ours is set up as a job's is."""
    for name, value in ALLOCATOR.items() if side == "ours" else ():
        monkeypatch.setenv(name, value)
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as process:
        yield lambda *call: process.submit(*call).result()


@functools.cache
def models(device):
    """Stock MViT, and ours with the same weights."""
    torch.manual_seed(0)
    stock, run = mvit_v1_b(num_classes=11).eval().to(device), run_on(device, None)
    model = Recogniser(mvit.Backbone(copy.deepcopy(stock)), [PHASE], run.params, 0)
    model.heads["phase"].classify = stock.head[1]
    return stock, Predictor(model, run, None)


def predict(side, device, files, video):
    stock, ours = models(device)
    if side == "ours":
        return ours.predict(video, PHASE)
    clips = plain_recipe.Clips(files, video.keyframes(PHASE))
    return plain_recipe.predict(stock, clips, 8 if device == "cuda" else 1, device)


@DEVICES
@SIDES
def test_inference(race, apart, files, video, forget, side, device):
    count, where, target = (FRAMES, "a GPU", "10×") if device == "cuda" else (32, "the CPU", "2.5×")
    work = functools.partial(apart, predict, side, device, files, video(np.arange(count)))
    row = f"`tapir` inference on {where}, disk to scores, per clip"
    scores = race(row, target, side, work, rounds=2, per=count, setup=forget)
    plain = apart(predict, "the plain recipe", device, files, video(np.arange(2)))
    np.testing.assert_allclose(scores[:2], plain, atol=5e-3)


def train(side, device, files, video, folder):
    """Ours is a whole `fit`, which also builds and saves the model."""
    batch = 6 if device == "cuda" else 2
    if side != "ours":
        clips = plain_recipe.Clips(files, video.keyframes(PHASE), augment=True)
        return plain_recipe.train(models(device)[0].train(), clips, batch, device)
    (folder / "model.safetensors").unlink(missing_ok=True)
    fitting.fit(mvit.mvit_b, [video], run_on(device, folder, epochs=1, batch=batch))
    return np.loadtxt(folder / "loss.csv", delimiter=",")[-1, 1]


@DEVICES
@SIDES
def test_training(race, apart, files, video, tmp_path, side, device):
    count, where, target = (1020, "a GPU", "5×") if device == "cuda" else (6, "the CPU", "none")
    work = functools.partial(apart, train, side, device, files, video(np.arange(count)), tmp_path)
    row = f"`tapir` training on {where}, after the first epoch, per clip"
    assert np.isfinite(race(row, target, side, work, rounds=1, per=count))
