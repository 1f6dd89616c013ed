"""Measuring one stage. This is the only part of the core that imports torch, and only in a job."""

import contextlib
import itertools
import math
import platform
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from surgboard.method import Stage
from surgboard.store.manifest import StageCost

_GPU_BATCH = 8
_TIMING_SECONDS, _FEWEST_TIMINGS, _MOST_TIMINGS = 1.0, 5, 50


def measure(stage: Stage, device: str) -> StageCost:
    # The counter raises on some models under no_grad unless their parameters are frozen.
    module = stage.module.to(device).eval().requires_grad_(False)
    inputs = [of.to(device) if torch.is_tensor(of) else of for of in stage.inputs]
    tensors = [of for of in inputs if torch.is_tensor(of)]

    def forward(given: Sequence[Any] = inputs) -> None:
        with torch.no_grad(), _autocast(device, stage.precision):
            module(*given)
        if device != "cpu":
            torch.cuda.synchronize()

    seconds = _timings(forward)
    batch, per_pass = 1, float(np.mean(seconds))
    if device != "cpu" and tensors and all(of.shape[:1] == (1,) for of in tensors):
        stacked = [torch.cat([of] * _GPU_BATCH) if torch.is_tensor(of) else of for of in inputs]
        with contextlib.suppress(torch.OutOfMemoryError):
            batch, per_pass = _GPU_BATCH, float(np.mean(_timings(lambda: forward(stacked))))
    weights = sum(of.nbytes for of in itertools.chain(module.parameters(), module.buffers()))
    cost = StageCost(
        stage=stage.name,
        parameters=sum(parameter.numel() for parameter in module.parameters()),
        macs=count_macs(module, inputs),
        latency_ms=1000 * float(np.median(seconds)),
        latency_p95_ms=1000 * float(np.percentile(seconds, 95)),
        per_second=batch / per_pass,
        peak_memory=weights + _working_memory(forward, device),
        device=device_name(device),
        precision=stage.precision,
        input_shape=", ".join("×".join(map(str, of.shape)) for of in tensors),
        torch=str(torch.__version__).partition("+")[0],
    )
    module.to("cpu")
    return cost


def count_macs(module: torch.nn.Module, inputs: Sequence[Any]) -> int:
    fused_on_cpu = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu
    counter = FlopCounterMode(display=False, custom_mapping={fused_on_cpu: _attention_flops})
    with torch.no_grad(), _countable_kernels(), counter:
        module(*inputs)
    return counter.get_total_flops() // 2  # torch counts the multiply and the add


def _attention_flops(
    query: Sequence[int], key: Sequence[int], value: Sequence[int], *_: Any, **__: Any
) -> int:
    return 2 * math.prod(query[:-1]) * key[-2] * (query[-1] + value[-1])


@contextlib.contextmanager
def _countable_kernels() -> Iterator[None]:
    """The fused kernels of transformer and recurrent layers would count as zero."""
    backends = torch.backends
    before = backends.mha.get_fastpath_enabled(), backends.mkldnn.enabled, backends.cudnn.enabled

    def use(fast_path: bool, mkldnn: Any, cudnn: Any) -> None:
        backends.mha.set_fastpath_enabled(fast_path)
        backends.mkldnn.enabled, backends.cudnn.enabled = mkldnn, cudnn

    use(False, False, False)
    try:
        yield
    finally:
        use(*before)


def _autocast(device: str, precision: str) -> contextlib.AbstractContextManager[Any]:
    if precision == "float32":
        return contextlib.nullcontext()
    return torch.autocast(device, dtype=getattr(torch, precision))


def _timings(forward: Callable[[], None]) -> list[float]:
    for _ in range(2):
        forward()
    seconds: list[float] = []
    while len(seconds) < (_FEWEST_TIMINGS if sum(seconds) > _TIMING_SECONDS else _MOST_TIMINGS):
        started = time.perf_counter()
        forward()
        seconds.append(time.perf_counter() - started)
    return seconds


def _working_memory(forward: Callable[[], None], device: str) -> int:
    """The most that one pass allocates at a time."""
    if device != "cpu":
        torch.cuda.reset_peak_memory_stats()
        before = torch.cuda.memory_allocated()
        forward()
        return torch.cuda.max_memory_allocated() - before
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        forward()
    assert profile.kineto_results is not None
    events = [of for of in profile.kineto_results.events() if of.name() == "[memory]"]
    changes = [event.nbytes() for event in sorted(events, key=lambda event: event.start_ns())]
    return max(itertools.accumulate(changes), default=0)


def device_name(device: str) -> str:
    if device != "cpu":
        return torch.cuda.get_device_name()
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    models = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{next(iter(models), platform.machine())} (threads: {torch.get_num_threads()})"
