"""How many processor cores a process may keep busy."""

import os

CORES = "SURGBOARD_CORES"
"""In a job's environment: its share of the cores, where several jobs run side by side."""


def usable_cores() -> int:
    """For threads that read data. Unlike torch's own count, it ignores `OMP_NUM_THREADS`."""
    if share := os.environ.get(CORES):
        return int(share)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
