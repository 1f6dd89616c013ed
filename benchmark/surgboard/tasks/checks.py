"""Checks on arrays that all kinds use."""

from typing import Any

import numpy as np

from surgboard.arrays import Array, FloatArray, IntArray
from surgboard.errors import InputError, counted
from surgboard.tasks.task import Task


def numeric(values: Any, what: str) -> Array:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} cannot be made a NumPy array: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{what} must be an array of numbers, not {type(values).__name__}.")
    return array


def finite(values: Array, frames: IntArray, what: str) -> FloatArray:
    """The values as floats. Refuses NaN and infinity. `frames` has each row's frame number."""
    if not np.isfinite(values).all():
        rows = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
        raise InputError(
            f"{what} are NaN or infinite in {counted(len(rows), 'row')}, first at frame "
            f"{frames[rows[0]]}."
        )
    return values if values.dtype in (np.float32, np.float64) else values.astype(np.float64)


def whole(values: Array, what: str) -> IntArray:
    if values.dtype.kind == "f" and not (np.isfinite(values) & (values == np.round(values))).all():
        raise InputError(f"{what} must be whole numbers.")
    return values.astype(np.int64)


def class_positions(values: Array, task: Task) -> IntArray:
    """The values as positions in `task.classes`. Refuses any that is not one."""
    labels = whole(values, f"{task.name} labels")
    if len(wrong := labels[(labels < 0) | (labels >= len(task.classes))]):
        raise InputError(
            f"{task.name} labels are positions in task.classes, from 0 to "
            f"{len(task.classes) - 1}, and one is {wrong[0]}."
        )
    return labels


def check_array(values: object, kinds: str, shape: tuple[int, ...], what: str) -> None:
    """`kinds` lists the kinds of dtype that are allowed, by NumPy's letters."""
    if not isinstance(values, np.ndarray):
        raise InputError(f"{what} must be a NumPy array, not a {type(values).__name__}.")
    if values.shape != shape:
        raise InputError(f"{what} has the shape {values.shape}, expected {shape}.")
    if values.size and values.dtype.kind not in kinds:
        numbers = "numbers" if "f" in kinds else "whole numbers"
        raise InputError(f"{what} must hold {numbers}, not {values.dtype}.")


def check_has_classes(task: Task) -> None:
    if not task.classes:
        raise InputError(f"a task of the kind {task.kind} needs classes.")


def check_same_form(scores: list[Array], task: Task) -> None:
    """AP pools a fold's videos, so all must give scores for each class, or all single labels."""
    if len({values.ndim for values in scores}) > 1:
        raise InputError(
            f"some surgeries have a {task.name} score for each class, and others a single label. "
            "Give the same for all."
        )
