"""The devices on which jobs run, found without importing torch."""

import itertools
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field

from surgboard.cores import CORES, usable_cores
from surgboard.errors import InputError

VISIBLE = "CUDA_VISIBLE_DEVICES"
_LONGEST_WAIT = 60  # seconds


@dataclass(frozen=True)
class Device:
    name: str
    """As the job sees it: "cpu" or "cuda"."""
    environment: dict[str, str] = field(default_factory=dict)
    instead_of_gpu: str = ""
    """Why it is the CPU, if this machine's GPUs could not be listed."""

    @property
    def is_or_should_be_gpu(self) -> bool:
        return self.name != "cpu" or bool(self.instead_of_gpu)


@dataclass(frozen=True)
class Gpus:
    visible: list[str]
    """Each as `CUDA_VISIBLE_DEVICES` would name it."""
    fault: str = ""
    """Why they could not be listed, with the remedy."""


def find_gpus() -> Gpus:
    """Those that `CUDA_VISIBLE_DEVICES` names if it is set, or else all that nvidia-smi lists."""
    names = [name.strip() for name in os.environ.get(VISIBLE, "").split(",") if name.strip()]
    # CUDA ignores all that follows -1. Some versions of Slurm write NoDevFiles for no GPU.
    allowed = list(itertools.takewhile(lambda name: name not in ("-1", "NoDevFiles"), names))
    program = shutil.which("nvidia-smi")
    if not program or (VISIBLE in os.environ and not allowed):
        return Gpus([])
    try:
        listing = subprocess.run(
            [program, "-L"], capture_output=True, text=True, check=False, timeout=_LONGEST_WAIT
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return Gpus([], _listing_failed(str(error)))
    said = " ".join((listing.stdout + listing.stderr).split())
    if listing.returncode and not said.startswith("No devices"):
        return Gpus([], _listing_failed(said or f"status {listing.returncode}"))
    found = re.findall(r"^GPU (\d+):", listing.stdout, flags=re.MULTILINE)
    return Gpus(allowed if allowed and found else found)


def _listing_failed(said: str) -> str:
    return (
        f'nvidia-smi failed, so no GPU can be used: "{said[:300]}" After an update of the driver, '
        "restart the machine. In a container, start it with --gpus all."
    )


def choose_devices(asked: Sequence[str] = (), jobs: int | None = None) -> list[Device]:
    """One entry for each job that may run at a time: by default every GPU, or else the CPU."""
    found = Gpus([]) if set(asked) == {"cpu"} else find_gpus()
    gpus = found.visible
    gpus_of = {"cpu": [], "cuda": gpus}
    gpus_of |= {f"cuda:{position}": [gpu] for position, gpu in enumerate(gpus)}
    choices = list(gpus_of) if gpus else ["cpu"]
    for name in asked:
        if name not in choices:
            advice = found.fault or f"Choose from: {', '.join(choices)}."
            raise InputError(f"There is no device {name!r}. {advice}")
    chosen = list(dict.fromkeys(gpu for name in asked for gpu in gpus_of[name])) if asked else gpus
    count = jobs or len(chosen) or 1
    cores_each = str(max(1, usable_cores() // count))
    limits = {"OMP_NUM_THREADS": cores_each, CORES: cores_each} if count > 1 else {}
    if not chosen:
        return [Device("cpu", limits | {VISIBLE: ""}, found.fault)] * count
    in_turn = itertools.islice(itertools.cycle(chosen), count)
    return [Device("cuda", limits | {VISIBLE: gpu}) for gpu in in_turn]
