"""Running a torch module at a reduced precision. Only a job ever calls this."""

import contextlib
from typing import Any


def autocast(device: str, precision: str) -> contextlib.AbstractContextManager[Any]:
    """A context in which torch computes at a precision: "float32", "bfloat16" or "float16".

    `device` is "cpu" or "cuda", as in `run.device`. With "float32" it does nothing.
    """
    import torch

    if precision == "float32":
        return contextlib.nullcontext()
    return torch.autocast(device, dtype=getattr(torch, precision))
