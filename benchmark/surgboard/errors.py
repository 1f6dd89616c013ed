"""The error for bad input, and the phrases that its messages share."""

import difflib
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")


class InputError(Exception):
    """A fault that the user can fix, such as a wrong setting or a damaged file.

    Its message should give the place, the cause and the next step. `bench` prints it without a
    traceback.
    """


class Absent(InputError):
    """A dataset or method that is not on this machine. Work that does not need it can go on."""


class Unrecognised(InputError):
    """A file of another kind than the reader wants. If it is one of several, it is skipped."""


class JobFailed(Exception):
    """A method's own code failed, or its process died. `Bench.run` raises it, with the cause."""


def first_few(items: Iterable[object], limit: int = 5) -> str:
    """Such as "a, b, c and 7 more"."""
    shown = [str(item) for item in items]
    rest = f" and {len(shown) - limit:,} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + rest


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def suggestion(name: str, known: Iterable[str]) -> str:
    options = list(known)
    if close := difflib.get_close_matches(name, options, n=1):
        return f"Did you mean {close[0]}?"
    return f"Choose from: {first_few(options, 25)}." if options else "There are none."


def look_up(
    name: str, known: Mapping[str, T], what: str, error: type[InputError] = InputError
) -> T:
    if name not in known:
        raise error(f"There is no {what} named {name!r}. {suggestion(name, known)}")
    return known[name]


def describe(error: BaseException) -> str:
    """An error from a plugin's code in one line, with the place where it arose."""
    if isinstance(error, InputError):
        return str(error)
    fault = f"{type(error).__name__}: {error}"
    if isinstance(error, SystemExit):
        fault = f"it called sys.exit({error.code!r})"
    frames = [
        frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename[0] != "<"
    ]
    if not frames or isinstance(error, SyntaxError):
        return fault
    return f"{fault} ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
