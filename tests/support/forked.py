"""Running `bench` in a process that is forked with its imports already done.

Most of a short command's time goes into imports, and the tests run more than a thousand commands.
The manual's samples, and the tests of signals and installs, start the executable itself.
"""

import multiprocessing
import os
import sys
import tempfile
import traceback
from pathlib import Path

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        __name__,
        *("pydantic.type_adapter", "rich.progress", "rich.table", "sqlite_utils", "filelock"),
        *("surgboard.commands.cli.app", "surgboard.commands.cli.plans"),
        *("surgboard.commands.run_folders", "surgboard.commands.submission"),
        *("surgboard.methods.plugins.builtin_datasets", "surgboard_leaderboard.api", "jinja2"),
    ]
)


def run_forked(arguments, folder, environment, typed=""):
    """Returns the exit status, and what was printed to standard output and to standard error."""
    with tempfile.TemporaryDirectory() as scratch:
        streams = [Path(scratch, name) for name in ("in", "out", "err")]
        streams[0].write_text(typed)
        process = _CONTEXT.Process(target=_bench, args=(arguments, folder, environment, streams))
        process.start()
        process.join()
        return process.exitcode, streams[1].read_text(), streams[2].read_text()


def _bench(arguments, folder, environment, streams):
    from surgboard.commands.cli import main

    for descriptor, (path, mode) in enumerate(zip(streams, "rww", strict=True)):
        with path.open(mode) as file:
            os.dup2(file.fileno(), descriptor)
    sys.stdin = os.fdopen(0)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv = ["bench", *arguments]
    try:
        main()
    except Exception:
        traceback.print_exc()
        sys.exit(1)
