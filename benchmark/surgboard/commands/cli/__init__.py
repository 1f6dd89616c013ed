"""The `bench` command. Each command imports what it needs when it runs, so help is instant."""

import atexit
import gc
import sys

from surgboard.errors import InputError, JobFailed


def main() -> None:
    # Looking for garbage among the libraries' objects would take a sixth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    from surgboard.commands.cli.app import build_app

    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        build_app()(prog_name="bench")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except JobFailed as error:
        print(f"The job failed: {error}", file=sys.stderr)
        sys.exit(1)
