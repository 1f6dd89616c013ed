"""The devices on which jobs run, found without importing torch."""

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
    allowed = os.environ.get(VISIBLE)
    named = [name.strip() for name in (allowed or "").split(",") if name.strip() not in ("", "-1")]
    program = shutil.which("nvidia-smi")
    if not program or (allowed is not None and not named):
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
    return Gpus(named if named and found else found)


def _listing_failed(said: str) -> str:
    return (
        f'nvidia-smi failed, so no GPU can be used: "{said[:300]}" After an update of the driver, '
        "restart the machine. In a container, start it with --gpus all."
    )


def choose_devices(asked: Sequence[str] = (), jobs: int | None = None) -> list[Device]:
    """One entry for each job that may run at a time: by default every GPU, or else the CPU."""
    found = Gpus([]) if set(asked) == {"cpu"} else find_gpus()
    gpus = found.visible
    known = {"cpu": [], "cuda": gpus} | {f"cuda:{at}": [gpu] for at, gpu in enumerate(gpus)}
    for name in asked:
        if name not in known or (name != "cpu" and not gpus):
            choices = f"Choose from: {', '.join(known if gpus else ['cpu'])}."
            raise InputError(f"There is no device {name!r}. {found.fault or choices}")
    chosen = list(dict.fromkeys(gpu for name in asked for gpu in known[name])) if asked else gpus
    count = jobs or len(chosen) or 1
    share = str(max(1, usable_cores() // count))
    shared = {"OMP_NUM_THREADS": share, CORES: share} if count > 1 else {}
    if not chosen:
        return [Device("cpu", shared | {VISIBLE: ""}, found.fault)] * count
    return [Device("cuda", shared | {VISIBLE: chosen[at % len(chosen)]}) for at in range(count)]
