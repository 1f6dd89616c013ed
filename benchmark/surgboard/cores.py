"""How many processor cores a process may keep busy."""

import os

CORES = "SURGBOARD_CORES"
"""In a job's environment: its share of the cores, where several jobs run side by side."""


def usable_cores() -> int:
    """How many processor cores this process may use, such as for threads that read data.

    Where several jobs run side by side, it is this job's share. It ignores `OMP_NUM_THREADS`.
    """
    if share := os.environ.get(CORES):
        return int(share)
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
