"""Noticing that files count their frames in another way than they are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from surgboard.arrays import positions_in
from surgboard.errors import InputError
from surgboard.files.rates import fitting_rates
from surgboard.tasks.formats.labelled import LabelledData
from surgboard.tasks.formats.numbering import UNITS, Numbering, Numbers, length_range
from surgboard.tasks.task import Task

_NOISE = 0.05
"""A difference in accuracy that says nothing about which numbering is right."""
_GOES_ON = "If they are the dataset's numbers and the video goes on, add --numbering frame."


@dataclass(frozen=True)
class NumberedRows:
    """The frame numbers that files give for one task, and how they fit the dataset's."""

    dataset: LabelledData
    task: Task
    given: Numbers
    rows: Mapping[str, Any]
    """Each surgery's rows. Their accuracy can make a numbering be refused, but never chosen."""

    @property
    def may_skip_keyframes(self) -> bool:
        return not self.task.rules.intake.needs_every_keyframe

    def expected(self, stated: Numbering | None) -> Numbers:
        """Each surgery's keyframes in the file's numbering, once that is known to fit the file."""
        numbering = stated or Numbering()
        expected = numbering.of_keyframes(self.dataset, self.task, self.given)
        if expected is None:
            raise InputError(
                f"numbered {numbering.described()}, some keyframes of {self.dataset.name} would "
                "share a number. Number them by frame."
            )
        rows = sum(map(len, self.given.values()))
        if stated == Numbering() or not rows:
            return expected
        if self._covered(expected) == _total(expected):
            self._refuse_other_rate(numbering, expected, is_stated=bool(stated))
        elif not stated:
            self._refuse_other_numbering(expected)
        if not self.dataset.lacks:
            self._refuse_overshoot(numbering)
        return expected

    def _covered(self, expected: Numbers) -> int:
        """How many of the expected numbers have a row."""
        return sum(int(np.isin(expected[name], self.given[name]).sum()) for name in self.given)

    def _agreement(self, expected: Numbers) -> float:
        """The share of the keyframes with a row that fits their label; 0 if that is unknown."""
        right = []
        for name, numbers in self.given.items():
            order = np.argsort(numbers, kind="stable")
            rows, found = positions_in(numbers[order], expected[name])
            true = self.dataset.by_name[name].labels[self.task.name].values
            values = self.rows[name].values[order[rows[found]]]
            if (fits := self.task.rules.intake.right_rows(true[found], values)) is None:
                return 0.0
            right.append(fits)
        return float(np.concatenate(right).mean()) if sum(map(len, right)) else 0.0

    def _rates(self) -> list[Numbering]:
        """The numberings by rate with which the files would end where their surgeries end."""
        if self.may_skip_keyframes or not all(len(numbers) for numbers in self.given.values()):
            return []
        first = int(all(numbers.min() == 1 for numbers in self.given.values()))
        counts = [int(numbers.max()) + 1 - first for numbers in self.given.values()]
        lengths = [length_range(self.dataset.by_name[name], self.task) for name in self.given]
        return [Numbering(float(rate), first) for rate in fitting_rates(counts, lengths)]

    def _overshoots(self, numbering: Numbering, share: float, slack: int) -> str | None:
        """A message if some file goes past its surgery's end by over `share` plus `slack`."""
        for name, numbers in self.given.items():
            last = numbering.last(self.dataset.by_name[name], self.task)
            if len(numbers) and numbers.max() > (1 + share) * last + slack:
                return (
                    f"its frames of {name} reach {numbers.max():,}, but the surgery ends at "
                    f"{last:,}."
                )
        return None

    def _refuse_other_numbering(self, expected: Numbers) -> None:
        as_given = self._covered(expected)
        rows = sum(len(np.unique(numbers)) for numbers in self.given.values())
        if as_given == rows:
            return
        usual = [Numbering(unit, first) for unit in UNITS for first in (0, 1)]
        # Where keyframes may be skipped, the other numbering must explain every row.
        needed = max(as_given + 1, 0.99 * rows) if self.may_skip_keyframes else _total(expected)
        fitting = {}
        for other in [*usual, *self._rates()]:
            numbers = other.of_keyframes(self.dataset, self.task, self.given)
            if not numbers or self._covered(numbers) < needed:
                continue
            if other.unit != "frame" and self._overshoots(other, 0.1, 3):
                continue
            agreement = 0.0 if self.may_skip_keyframes else self._agreement(numbers)
            # A file that was cut short also ends where one at a lower rate would.
            if other in usual or agreement >= self._agreement(expected):
                fitting[other] = agreement
        if fitting:
            best = next(iter(fitting))
            better = [one for one in fitting if one not in usual and fitting[one] > fitting[best]]
            if better and self._overshoots(best, 0.01, 2):
                best = better[0]
            otherwise = "--numbering frame" if self.may_skip_keyframes else "add the missing rows"
            raise InputError(
                f"its frames seem to be numbered {best.described()}. If so, add --numbering "
                f"{best.name}; if not, {otherwise}."
            )
        if as_given == 0:
            raise InputError(
                "none of its frames is a keyframe. See which are with: "
                f"bench export --template --dataset {self.dataset.name} --task {self.task.name}"
            )

    def _refuse_other_rate(self, numbering: Numbering, expected: Numbers, is_stated: bool) -> None:
        """Every keyframe has a row, but the files go on, as they would at a higher rate."""
        others = self._rates() if (overshoot := self._overshoots(numbering, 0.01, 2)) else []
        if not is_stated and self._has_every_frame_from_one():
            raise InputError(
                "it has a row for every frame, numbered from 1 rather than from 0. If so, add "
                "--numbering frame-from-1; if not, --numbering frame."
            )
        options = [other.of_keyframes(self.dataset, self.task, self.given) for other in others]
        for numbers in options:
            if numbers and all(np.abs(numbers[at] - expected[at]).max() <= 1 for at in numbers):
                return  # they fit the dataset's own rate
        for other, numbers in zip(others, options, strict=True):
            if numbers and self._covered(numbers) == _total(numbers):
                gain = self._agreement(numbers) - self._agreement(expected)
                if gain <= (0 if is_stated else -_NOISE):
                    continue
                escape = "" if gain > _NOISE else f" {_GOES_ON}"
                raise InputError(
                    f"{overshoot} They seem to be numbered at another rate: {other.described()}. "
                    f"If so, add --numbering {other.name}.{escape}"
                )

    def _has_every_frame_from_one(self) -> bool:
        """The rows may go on, since a video can be longer than its labels."""
        frames = {name: self.dataset.by_name[name].numbers for name in self.given}
        return all(
            frames[name][0] == 0
            and np.array_equal(np.unique(numbers)[: len(frames[name])], frames[name] + 1)
            for name, numbers in self.given.items()
        )

    def _refuse_overshoot(self, numbering: Numbering) -> None:
        if overshoot := self._overshoots(numbering, 0.2, 30):
            raise InputError(
                f"{overshoot} They seem to be numbered at another rate: give it with --numbering, "
                f"such as 7.5fps. {_GOES_ON}"
            )


def _total(numbers: Numbers) -> int:
    return sum(map(len, numbers.values()))
