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
from surgboard_baselines.training.steps import Rows, Steps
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
    """Trains by `run.params` (see `LOOP`), and saves the last weights into the workdir.

    `samples` is their number, or how much each counts in a batch's loss. `load` gets some of
    their indices, with a generator for each, and runs in a thread. `loss` gives a batch's mean.
    """
    model.to(run.device).train()
    if (run.workdir / saved_as).exists():
        load_model(model, run, saved_as)
        return
    weights = np.ones(samples) if isinstance(samples, int) else samples
    steps, stepper = Steps(weights, run, saved_as), Stepper(model, run)
    checkpoint = Checkpoint(run.workdir / f"{saved_as}.checkpoint", stepper.parts())
    pieces = steps.pieces(checkpoint.restore())
    losses = []
    for piece, batch in prefetched(
        lambda step: (step, load(step.rows, steps.generators(step))), pieces
    ):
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
        if done % min(50, math.ceil(steps.count / _CURVE_POINTS)) == 0 or done == steps.count:
            mean = torch.stack(losses).mean().item() * steps.pieces_each
            if saved_as == MODEL_FILE or not math.isfinite(mean):
                run.log(done, loss=mean)
            losses.clear()
            checkpoint.save_if_due(done)
        run.progress(done, steps.count, "training" if saved_as == MODEL_FILE else "pre-training")
    save_model(model, run, saved_as)
    checkpoint.path.unlink(missing_ok=True)
