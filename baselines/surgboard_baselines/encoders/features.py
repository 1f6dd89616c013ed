"""Features of a frozen encoder, computed once for each frame."""

import hashlib
import sys
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from surgboard import InputError, Params, Run, Stage, Task, Video
from surgboard_baselines.encoders.building import build_encoder, is_own_code
from surgboard_baselines.encoders.encoder import Encoder, EncoderSettings
from surgboard_baselines.pixels import Pixels, centre_crop, normalised_on, squeezed
from surgboard_baselines.training.precision import chosen_precision, without_overflow
from surgboard_baselines.training.prefetch import batches_of, frames_at_once, prefetched
from surgboard_baselines.weights import MODEL_FILE, load_weights, read_weights

Floats = NDArray[np.float32]
Numbers = NDArray[np.int64]
ENCODER = "encoder."
"""What the keys of the encoder start with in a fine-tuned model."""


def frozen_features(run: Run, video: Video, numbers: Numbers, task: Task | None = None) -> Floats:
    """[frames, width], of each frame's centre. `task` says whose fine-tuned encoder, if any."""
    if video.footage.features:
        return video.features(numbers)
    return _cached(run, video, numbers, _source(run, task), by_patch=False)


def frozen_patches(run: Run, video: Video, numbers: Numbers) -> Floats:
    """[frames, rows, columns, width], of each whole frame squeezed into a square."""
    return _cached(run, video, numbers, _source(run, None), by_patch=True)


def frozen_stage(run: Run) -> Stage:
    """The encoder, for a method's `stages`."""
    params = _source(run, None).params
    image = torch.randn(1, 3, params["side"], params["side"])
    return Stage("video", build_encoder(params, loaded=False), (image,), chosen_precision(run))


@dataclass(frozen=True)
class _Source:
    """Where a run's features come from. The encoder is built only if some must be computed."""

    settings: EncoderSettings
    trained: Path | None
    """The model of the run that fine-tuned it."""
    workdir: Path
    """Of the run that uses it, so that a later job in this process builds its own."""
    params: Params = field(compare=False)

    @cached_property
    def encoder(self) -> Encoder:
        with torch.random.fork_rng(devices=[]):
            # Features are shared across seeds, also those of random weights.
            torch.default_generator.manual_seed(0)
            encoder = build_encoder(self.params, loaded=not self.trained)
        if self.trained:
            state = read_weights(str(self.trained))
            own = {
                key.removeprefix(ENCODER): state[key] for key in state if key.startswith(ENCODER)
            }
            load_weights(encoder, own, str(self.trained))
        return encoder

    @cached_property
    def key(self) -> list[object]:
        """All that its features depend on, apart from the files that parameters name."""
        key: list[object] = [asdict(self.settings), str(self.trained)]
        if is_own_code(self.settings.backbone):
            key.append(_fingerprint(self.encoder, self.settings.side))
        return key


def _source(run: Run, task: Task | None) -> _Source:
    if run.params.get("features") and "encoder" in run.params:
        raise InputError(f"{run.name} reads feature files, so it has no encoder for a new video.")
    params, trained = run.params, None
    if tuned := run.needs.get((str(params.get("encoder")), (task or run.tasks[0]).name)):
        params, trained = tuned.params, tuned.workdir / MODEL_FILE
        if not trained.is_file():
            raise InputError(
                f"{run.params['encoder']} has trained no encoder. Name a fine-tune row."
            )
    return _kept(_Source(EncoderSettings.from_params(params), trained, run.workdir, params))


@lru_cache(maxsize=4)
def _kept(source: _Source) -> _Source:
    """The first of equal sources, which may have built its encoder already."""
    return source


def _fingerprint(encoder: Encoder, side: int) -> str:
    """Of the user's network: its weights, its code, and what it makes of two fixed images.

    Unlike the files that a job has read, this is the same for every head.
    """
    images = torch.randn(2, 3, side, side, generator=torch.Generator().manual_seed(0))
    with torch.no_grad():
        output, again = encoder(images), encoder(images)
    if not torch.allclose(output, again, rtol=1e-4, atol=1e-5, equal_nan=True):
        raise InputError("The backbone gives other features each time, even in eval mode.")
    digest = hashlib.sha256()
    for tensor in (*encoder.parameters(), *encoder.buffers(), output):
        digest.update(tensor.detach().float().numpy().tobytes())
    for kind in dict.fromkeys(map(type, encoder.network.modules())):
        if file := getattr(sys.modules.get(kind.__module__), "__file__", None):
            digest.update(Path(file).read_bytes())
    return digest.hexdigest()


def _cached(run: Run, video: Video, numbers: Numbers, source: _Source, *, by_patch: bool) -> Floats:
    def compute(missing: Numbers) -> Floats:
        encoder, side = source.encoder.to(run.device), source.settings.side
        return encoded(run, video, missing, encoder, side, by_patch=by_patch)

    key = [source.key, chosen_precision(run), by_patch]
    return run.cached_frames(video, key, numbers, compute, own_code=False)


def encoded(
    run: Run, video: Video, numbers: Numbers, encoder: Encoder, side: int, *, by_patch: bool = False
) -> Floats:
    """The encoder's features of these frames, with no cache."""
    to_square = squeezed if by_patch else centre_crop
    batch, forward = 16 if run.device == "cpu" else 256, encoder.patches if by_patch else encoder
    features: list[Tensor] = []
    reads = batches_of(numbers, frames_at_once(video, batch))
    frames = prefetched(lambda read: to_square(video.frames(read, side), side), reads, video)
    for pixels in (own for read in frames for own in batches_of(read, batch)):
        run.progress(len(features) * batch, len(numbers), f"computing features of {video.name}")
        images = model_input(run, encoder, pixels)
        with torch.inference_mode():
            features.append(without_overflow(run, encoder, partial(forward, images)).float().cpu())
    found = torch.cat(features)
    if not found.isfinite().all():
        raise InputError(
            f"The features of {video.name} hold NaN or infinity, in {chosen_precision(run)}."
        )
    return found.numpy()


def model_input(run: Run, encoder: Encoder, pixels: Pixels) -> Tensor:
    return normalised_on(run.device, pixels, encoder.mean, encoder.deviation).permute(0, 3, 1, 2)
