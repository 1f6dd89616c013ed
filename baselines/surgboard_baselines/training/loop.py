"""Training by steps. Each step's randomness follows from the seed and its number alone, so a job
that goes on from a checkpoint takes exactly the steps that it would have taken."""

import math
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from surgboard import InputError, Run
from surgboard_baselines.training.checkpoint import Checkpoint
from surgboard_baselines.training.optimiser import learning_rate, make_optimiser
from surgboard_baselines.training.precision import autocast, chosen_precision
from surgboard_baselines.training.prefetch import prefetched
from surgboard_baselines.weights import MODEL_FILE, load_model, save_model

Batch = TypeVar("Batch")
Rows = NDArray[np.int64]
_CURVE_POINTS = 500


@dataclass(frozen=True)
class _Piece:
    """One micro-batch."""

    step: int
    rows: Rows
    share: float
    ends_step: bool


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
    params, seed = run.params, [run.seed, zlib.crc32(saved_as.encode())]
    if not len(weights) or min(params["batch"], params["micro_batch"]) < 1:
        raise InputError("Training needs a sample, and a batch and micro_batch of at least 1.")
    per_epoch = math.ceil(len(weights) / params["batch"])
    steps = min(math.ceil(params["epochs"] * per_epoch), params["max_steps"] or 2**62)
    optimiser = make_optimiser(model, params)
    scaler = torch.GradScaler(run.device, enabled=chosen_precision(run) == "float16")
    parts = {"model": model, "optimiser": optimiser, "scaler": scaler}
    checkpoint = Checkpoint(run.workdir / f"{saved_as}.checkpoint", parts)

    def loaded(piece: _Piece) -> tuple[_Piece, Batch]:
        generators = [np.random.default_rng([*seed, piece.step, row]) for row in piece.rows]
        return piece, load(piece.rows, generators)

    losses, seeded = [], -1
    for piece, batch in prefetched(
        loaded, _pieces(weights, run, seed, checkpoint.restore(), steps)
    ):
        if piece.step != seeded:
            seeded = piece.step
            torch.manual_seed(int(np.random.default_rng([*seed, seeded]).integers(2**62)))
        with autocast(run):
            value = loss(batch) * piece.share
        scaler.scale(value).backward()
        losses.append(value.detach().float())
        if not piece.ends_step:
            continue
        done = piece.step + 1
        _update(
            model,
            optimiser,
            scaler,
            learning_rate(params, piece.step / per_epoch),
            params["clip_norm"],
        )
        # Reading the loss waits for the device, so it is done only now and then.
        if done % math.ceil(steps / _CURVE_POINTS) == 0 or done % 50 == 0 or done == steps:
            pieces_a_step = math.ceil(min(params["batch"], len(weights)) / params["micro_batch"])
            mean = torch.stack(losses).mean().item() * pieces_a_step
            if saved_as == MODEL_FILE or not math.isfinite(mean):
                run.log_loss(done, mean)
            losses.clear()
            checkpoint.save_if_due(done)
        run.progress(done, steps, "training" if saved_as == MODEL_FILE else "pre-training")
    save_model(model, run, saved_as)
    checkpoint.path.unlink(missing_ok=True)


def _pieces(
    weights: NDArray[np.float64], run: Run, seed: list[int], first: int, steps: int
) -> Iterator[_Piece]:
    size = run.params["batch"]
    per_epoch, order = math.ceil(len(weights) / size), None
    for step in range(first, steps):
        epoch, at = divmod(step, per_epoch)
        if order is None or at == 0:
            shuffled = np.random.default_rng([*seed, 2**40, epoch]).permutation(len(weights))
            # The last batch is filled from the first: batch norm fails on one lone sample.
            order = np.resize(shuffled, per_epoch * min(size, len(weights)))
        rows = order[at * size : (at + 1) * size]
        parts = np.array_split(rows, math.ceil(len(rows) / run.params["micro_batch"]))
        for part in parts:
            yield _Piece(step, part, weights[part].sum() / weights[rows].sum(), part is parts[-1])


def _update(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    scaler: torch.GradScaler,
    rate: float,
    clip: float,
) -> None:
    for group in optimiser.param_groups:
        group["lr"] = rate * group["share"]
    if clip:
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(model.parameters(), clip, foreach=True)
    scaler.step(optimiser)
    scaler.update()
    optimiser.zero_grad()
