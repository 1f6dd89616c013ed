"""The training loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from surgboard import Run
from surgboard_baselines.training.checkpoint import Checkpoint
from surgboard_baselines.training.optimiser import Stepper, learning_rate
from surgboard_baselines.training.precision import tensor_cores, without_overflow
from surgboard_baselines.training.prefetch import prefetched
from surgboard_baselines.training.steps import Piece, Rows, Steps
from surgboard_baselines.weights import MODEL_FILE, load_model, save_model

Batch = TypeVar("Batch")
_CURVE_POINTS = 500


def train(
    model: nn.Module,
    run: Run,
    samples: int | NDArray[np.float64],
    load: Callable[[Rows, list[np.random.Generator]], Batch],
    loss: Callable[[Batch], Tensor],
    *,
    saved_as: str = MODEL_FILE,
) -> None:
    """Trains `model` on `run.device`, and saves its last weights as `saved_as` in `run.workdir`.

    `run.params` must have every key of `LOOP`. The model is left in training mode.

    - `samples`: the number of training samples. Or an array `[samples]` that says how much each
      counts in the loss of a batch, such as its number of boxes.
    - `load(rows, generators)`: returns one micro-batch, in any form. `rows` are the indices of its
      samples, and `generators` has a NumPy random generator for each. It runs in several threads
      at once, so use only those generators for augmentation, and leave the data on the CPU.
    - `loss(batch)`: gets what `load` returned, moves it to `run.device`, runs the model, and
      returns the mean loss. If `samples` is an array, it must be the mean with those weights.
    - `saved_as`: give each model its own name if one job trains several. Only the loss of the model
      with the default name is logged.

    An interrupted job goes on from its last checkpoint. If `saved_as` exists already, it is loaded
    and nothing is trained. If the model has an attribute `slow_parameters`, a regular expression,
    the parameters whose names match it learn at a tenth of the rate.
    """
    model.to(run.device).train()
    if (run.workdir / saved_as).exists():
        load_model(model, run, saved_as)
        return
    weights = np.ones(samples) if isinstance(samples, int | np.integer) else samples
    steps, stepper = Steps(weights, run, saved_as), Stepper(model, run)
    checkpoint = Checkpoint(run.workdir / f"{saved_as}.checkpoint", stepper.parts())
    pieces = steps.pieces(checkpoint.restore())
    log_every = min(50, math.ceil(steps.count / _CURVE_POINTS))

    def load_piece(piece: Piece) -> tuple[Piece, Batch]:
        return piece, load(piece.rows, steps.generators(piece))

    losses = []
    for piece, batch in prefetched(load_piece, pieces):
        torch.manual_seed(steps.torch_seed(piece))
        with tensor_cores(run):
            value = without_overflow(run, model, partial(loss, batch)) * piece.share
            stepper.scaler.scale(value).backward()
        losses.append(value.detach().float())
        if not piece.ends_step:
            continue
        stepper.step(learning_rate(run.params, piece.step / steps.per_epoch))
        done = piece.step + 1
        # Reading the loss waits for the device, so it is done only now and then.
        if done % log_every == 0 or done == steps.count:
            mean = torch.stack(losses).mean().item() * steps.pieces_each
            # Pre-training has no curve, but logging a NaN loss is what stops the job.
            if saved_as == MODEL_FILE or not math.isfinite(mean):
                run.log(done, loss=mean)
            losses.clear()
            checkpoint.save_if_due(done)
        run.progress(done, steps.count, "training" if saved_as == MODEL_FILE else "pre-training")
    save_model(model, run, saved_as)
    checkpoint.path.unlink(missing_ok=True)
