"""A job's own process: `python -m surgboard.execution.worker FOLDER`."""

import faulthandler
import gc
import os
import signal
import sys
import threading
import traceback
from pathlib import Path

from surgboard.errors import InputError, describe
from surgboard.execution.ticket import ERROR, worker_lock


def main(folder: Path) -> int:
    from filelock import FileLock

    from surgboard.execution.work import work

    try:
        with FileLock(worker_lock(folder)):
            work(folder)
    except BaseException as error:
        traceback.print_exc()
        message = str(error) if isinstance(error, InputError) else describe(error)
        (folder / ERROR).write_text(message, encoding="utf-8")
        return 1
    return 0


def _end_with_parent() -> None:
    """Standard input is a pipe from `bench`, which closes however `bench` ends, even by kill -9."""
    pipe = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os.killpg(0, signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()


if __name__ == "__main__":
    faulthandler.enable()
    # Slurm warns of the time limit with this signal. `bench` answers it, and not the worker.
    signal.signal(signal.SIGUSR2, signal.SIG_IGN)
    _end_with_parent()
    status = main(Path(sys.argv[1]))
    # A thread that the method left running must not hold up the next job for long.
    deadline = threading.Timer(20, os._exit, [status])
    deadline.daemon = True
    deadline.start()
    gc.collect()  # this closes any file that the method left open
    gc.freeze()  # taking torch's objects apart one by one would take a second
    sys.exit(status)
