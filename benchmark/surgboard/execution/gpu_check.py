"""Making sure that a method can use its GPU, before a job fails for a machine's fault."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial

from surgboard.errors import InputError
from surgboard.execution.devices import VISIBLE, Device
from surgboard.methods.method import Method
from surgboard.planning.obstacles import python_of
from surgboard.planning.recipes import Fit

_ON_THE_CPU = "To work without a GPU, add --device cpu, or on Slurm ask for none."
_TRIAL = """
import importlib.util, sys
if importlib.util.find_spec("torch"):
    import torch
    try:
        torch.ones(2, device="cuda").sum().item()
    except Exception as error:
        build = f"for CUDA {torch.version.cuda}" if torch.version.cuda else "without CUDA"
        cause = str(error).strip().partition("\\n")[0]
        print(f'torch {torch.__version__}, built {build}, says: "{cause}"')
        sys.exit(1)
"""


def check_gpus(fits: Iterable[Fit], devices: Sequence[Device]) -> None:
    """Refuses a GPU that torch cannot use. Methods that do not use torch are not checked."""
    pythons = set()
    for fit in fits:
        if fit.variant.method.needs_gpu or _uses_torch(fit.variant.method):
            pythons.add(python_of(fit.workspace, fit.variant) or sys.executable)
    if pythons and devices[0].instead_of_gpu:
        raise InputError(f"{devices[0].instead_of_gpu} {_ON_THE_CPU}")
    gpus = sorted({device.environment[VISIBLE] for device in devices if device.name == "cuda"})
    if not gpus:
        return
    # A Python that does not exist is reported by `missing_software`.
    for python in filter(shutil.which, sorted(pythons)):
        with ThreadPoolExecutor(len(gpus)) as threads:
            list(threads.map(partial(_try_gpu, python), gpus))


def _uses_torch(method: Method) -> bool:
    """A guess, unless it `requires` torch: plugins import it early, or name `fit` in a text."""
    if "torch" in method.requires:
        return True
    return method.needs_frames and ("torch" in sys.modules or isinstance(method.fit, str))


@cache
def _try_gpu(python: str, gpu: str) -> None:
    command, environment = [python, "-P", "-c", _TRIAL], os.environ | {VISIBLE: gpu}
    trial = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if trial.returncode:
        said = trial.stdout.strip() or trial.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"GPU {gpu} cannot be used. {said} If it is busy or full, choose another with "
            "--device. Otherwise install a torch that fits this card and its driver, from "
            "pytorch.org/get-started: for a V100 or an older driver, that is the build for "
            f"CUDA 12.6. {_ON_THE_CPU}"
        )
