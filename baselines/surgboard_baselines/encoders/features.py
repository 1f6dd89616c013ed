"""Features of a frozen encoder, computed once for each frame."""

import hashlib
import sys
from dataclasses import asdict, dataclass, field
from functools import cached_property, lru_cache, partial
from itertools import chain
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
    """The frozen encoder's features of the frames `numbers` of `video`: float32 `[frames, width]`.

    The parameters of `FROZEN_BACKBONE` choose the encoder. It sees the centre square of each frame.
    Features are cached on disk, and are shared by all heads, folds and seeds. If the row has
    feature files, the features are read from those instead.

    `task` matters only if the parameter `encoder` names a `fine-tune` row, which has an encoder for
    each task. By default it is the run's first task.
    """
    if video.footage.features:
        return video.features(numbers)
    return _cached(run, video, numbers, _source(run, task), by_patch=False)


def frozen_patches(run: Run, video: Video, numbers: Numbers) -> Floats:
    """As `frozen_features`, but for each patch: float32 `[frames, rows, columns, width]`.

    Use it to predict masks. The whole frame is resized to a square and nothing is cropped, so the
    grid of patches covers all of it. It does not work with feature files.
    """
    return _cached(run, video, numbers, _source(run, None), by_patch=True)


def frozen_stage(run: Run) -> Stage:
    """The frozen encoder as a `Stage` on one frame, so that a method's cost includes it.

    Put it first among the method's `stages`. Its `module.head_hidden_size` is the width of the
    features. Its pretrained weights are not loaded, since they do not change the cost.
    """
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
    """The folder of the run that uses it. With this, two jobs never share a built encoder."""
    params: Params = field(compare=False)

    @cached_property
    def encoder(self) -> Encoder:
        with torch.random.fork_rng(devices=[]):
            # Features are shared across seeds, also those of random weights.
            torch.default_generator.manual_seed(0)
            encoder = build_encoder(self.params, loaded=not self.trained)
        if self.trained:
            state = read_weights(str(self.trained))
            encoder_state = {
                key.removeprefix(ENCODER): state[key] for key in state if key.startswith(ENCODER)
            }
            load_weights(encoder, encoder_state, str(self.trained))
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
    """A digest of the user's network: its weights, its code, and its output for two fixed images.

    The files that a job has read would differ between heads, which then could not share features.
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
    forward = encoder.patches if by_patch else encoder
    batch = 16 if run.device == "cpu" else 256
    features: list[Tensor] = []
    reads = batches_of(numbers, frames_at_once(video, batch))
    frames = prefetched(lambda read: to_square(video.frames(read, side), side), reads, video)
    for pixels in chain.from_iterable(batches_of(read, batch) for read in frames):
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
