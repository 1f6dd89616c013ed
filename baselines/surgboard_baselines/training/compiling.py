"""`torch.compile`, with a warning where it fails."""

from collections.abc import Callable
from typing import Any

import torch
from torch import nn

from surgboard import Run


def compile_module(module: nn.Module, run: Run) -> None:
    """It is compiled when it is first called, and again for each other shape of its input."""

    def compile_or_warn(graph: Any, inputs: list[torch.Tensor]) -> Callable[..., Any]:
        try:
            return torch._dynamo.lookup_backend("inductor")(graph, inputs)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0]
            run.warn(
                f"The model cannot be compiled, so it runs more slowly: {cause} Compiling needs "
                "a C compiler and Python's headers."
            )
            return graph.forward

    module.compile(backend=compile_or_warn, dynamic=False)
