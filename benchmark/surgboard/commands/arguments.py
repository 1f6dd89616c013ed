"""From the arguments of `Bench`'s methods, which are as Python users type them, to exact ones."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from surgboard.commands.run_folders import read_prediction_files
from surgboard.data.dataset import Dataset
from surgboard.errors import InputError, look_up
from surgboard.files.account import Account
from surgboard.methods.method import Method
from surgboard.methods.row_names import rows_on_grid
from surgboard.planning.plan import Request
from surgboard.tasks.formats.alignment import FoldPredictions
from surgboard.tasks.formats.intake import take_arrays
from surgboard.tasks.formats.parsed import Hints

Predictions = str | Path | Sequence[str | Path] | Mapping[str, Any]
"""Files, or one task's arrays by surgery."""
_LISTS = ("datasets", "tasks", "folds", "seeds", "train_shares", "trained_on")


def as_list(given: Any) -> list[Any]:
    """One name or number stands for a list of it."""
    return [given] if isinstance(given, str | int | float | Path) else list(given)


def row_names(methods: Sequence[str], grid: Mapping[str, Sequence[Any]] | None) -> list[str]:
    for method in methods:
        if isinstance(method, Method):
            raise InputError(
                f"Give the name {method.name!r}, not the Method itself. Each job runs in a process "
                "of its own, which imports the method from a file, and a result is tied to that "
                "file's code. Save the method as a plugin (in a notebook, start its cell with "
                '%%writefile my_method.py), and call bench.add_plugin("my_method.py").'
            )
        if not isinstance(method, str):
            raise InputError(f'Give each method by its name, as in run("a", "b"), not {method!r}.')
    for key, values in (grid or {}).items():
        if not methods or not isinstance(values, list | tuple) or not values:
            raise InputError(f"grid needs named methods, and a list of values for {key}.")
    return rows_on_grid(methods, grid or {})


def request_for(methods: Sequence[str], selection: Mapping[str, Any]) -> Request:
    for key in selection:
        look_up(key, dict.fromkeys([*_LISTS, "grid", "validate"]), "argument")
    return Request(
        methods=row_names(methods, selection.get("grid")),
        validate=selection.get("validate", False),
        **{key: as_list(selection[key]) for key in _LISTS if key in selection},  # type: ignore[arg-type]
    )


def paths_in(predictions: Predictions) -> list[Path]:
    return [] if isinstance(predictions, Mapping) else list(map(Path, as_list(predictions)))


def checked_predictions(
    predictions: Predictions, dataset: Dataset, hints: Mapping[str, Any], account: Account
) -> list[FoldPredictions]:
    if isinstance(predictions, Mapping):
        given = take_arrays(predictions, dataset, Hints(**hints))
    else:
        given = read_prediction_files(paths_in(predictions), dataset, Hints(**hints), account)
    for note in (note for fold in given for note in fold.notes):
        warnings.warn(note, stacklevel=3)
    return given
