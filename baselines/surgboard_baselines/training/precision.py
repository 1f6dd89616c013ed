"""The `precision` parameter: auto, float32, bfloat16 or float16."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_leaves, tree_map_only

from surgboard import InputError, Run, autocast

T = TypeVar("T")


def chosen_precision(run: Run, *, training: bool = False) -> str:
    """`auto` takes the fastest that the device has hardware for."""
    asked = run.params["precision"]
    if asked not in ("auto", "float32", "bfloat16", "float16"):
        raise InputError(f"precision is {asked!r}: choose auto, float32, bfloat16 or float16.")
    if asked != "auto":
        return asked
    if run.device == "cpu":
        # In bfloat16, torch 2.14 now and then gives SlowFast's 3D convolutions garbage gradients.
        fast = torch.cpu._is_avx512_bf16_supported() and not training
        return "bfloat16" if fast else "float32"
    return "bfloat16" if torch.cuda.is_bf16_supported(including_emulation=False) else "float16"


def reduced_precision(
    run: Run, *, training: bool = False
) -> contextlib.AbstractContextManager[Any]:
    return autocast(run.device, chosen_precision(run, training=training))


def without_overflow(run: Run, model: nn.Module, compute: Callable[[], T]) -> T:
    """`compute()` at the run's precision. If that is float16 and overflows, again in float32."""
    if chosen_precision(run) != "float16":
        with reduced_precision(run, training=model.training):
            return compute()
    # Batch norm would keep the infinity in its running statistics.
    buffers = list(model.buffers()) if model.training else []
    before = [buffer.clone() for buffer in buffers]
    with contextlib.suppress(FloatingPointError), reduced_precision(run):
        result = compute()
        _refuse_overflow(result)
        return result
    print("A batch overflowed in float16, and is done again in float32.")
    for buffer, saved in zip(buffers, before, strict=True):
        buffer.copy_(saved)
    with torch.autocast(run.device, enabled=False):
        return compute()


def _refuse_overflow(values: object) -> None:
    if not all(leaf.isfinite().all() for leaf in tree_leaves(values) if torch.is_tensor(leaf)):
        raise FloatingPointError("a value is beyond the range of float16")


def _as_float32(values: Any) -> Any:
    # Later steps would drop a box whose score is NaN, so an overflow must be noticed here.
    for device in ("cpu", "cuda"):
        if torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device) == torch.float16:
            _refuse_overflow(values)
    return tree_map_only(
        Tensor, lambda leaf: leaf.float() if leaf.is_floating_point() else leaf, values
    )


def return_float32(*modules: nn.Module) -> None:
    """Casts these layers' outputs to float32, for when box coordinates take their number type."""
    for module in modules:
        module.register_forward_hook(lambda _module, _inputs, output: _as_float32(output))


def compute_in_float32(*modules: nn.Module) -> None:
    """Runs these layers in float32 at any precision.

    Coordinates and scores need that, since bfloat16 has only 128 steps between 1 and 2.
    """
    for module in modules:
        module.forward = _Float32Forward(module)


class _Float32Forward:
    def __init__(self, module: nn.Module) -> None:
        self.module = module

    def __call__(self, given: Tensor) -> Any:
        given = _as_float32(given)
        with torch.autocast("cuda" if given.is_cuda else "cpu", enabled=False):
            return type(self.module).forward(self.module, given)


@contextlib.contextmanager
def tensor_cores(run: Run) -> Iterator[None]:
    """On a GPU, what mixed precision leaves in float32 is multiplied in TF32."""
    before = torch.get_float32_matmul_precision()
    if run.device != "cpu" and chosen_precision(run) != "float32":
        torch.set_float32_matmul_precision("high")
    try:
        yield
    finally:
        torch.set_float32_matmul_precision(before)
