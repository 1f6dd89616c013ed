"""What a metric is, and the scores that a kind returns."""

from dataclasses import KW_ONLY, dataclass

from msgspec import Struct

DASH = "–"
SHARE = (0.0, 1.0)


@dataclass(frozen=True)
class Metric:
    """Describes one metric of a kind: its title, its range and which way is better.

    It computes nothing. The values come from `TaskKind.score`.
    """

    title: str
    """What tables call it, such as "mAP"."""
    definition: str
    """One sentence, which readers see beside the figures."""
    _: KW_ONLY
    higher_is_better: bool = True
    """False for an error, where the lowest value ranks first."""
    range: tuple[float, float] | None = None
    """Its lowest and highest possible value. A score outside them is refused. A metric that runs
    from 0 to 1 is shown in percent, and its intervals stay in that range.
    """
    can_rank: bool = True
    """False if it is only shown and never ranks methods, as for a standard deviation."""

    @property
    def is_share(self) -> bool:
        """Whether it runs from 0 to 1, and so is shown in percent."""
        return self.range is not None and tuple(self.range) == SHARE

    @property
    def factor(self) -> int:
        """What a value is multiplied by when it is shown: 100 for percent, or else 1."""
        return 100 if self.is_share else 1

    def merit(self, value: float) -> float:
        """The value, or its negative if lower is better. So a higher result is always better."""
        return value if self.higher_is_better else -value

    def shown(
        self, value: float | None, spread: float | None = None, *, short: bool = False
    ) -> str:
        """The value as text, such as "52.10", or "52.10 ± 1.30" with a `spread`.

        None gives a dash. `short` gives one decimal fewer, as for the ends of an interval.
        """
        if value is None:
            return DASH
        text = self._written(value, short)
        return text if spread is None else f"{text} ± {self._written(spread, short)}"

    def _written(self, value: float, short: bool) -> str:
        if self.is_share:
            return f"{100 * value:.{1 if short else 2}f}"
        if 0 < abs(value) < 0.01:
            return f"{value:.2g}"
        digits = 3 if abs(value) < 10 else 2
        return f"{value:.{digits - 1 if short else digits}f}"


class Scores(Struct, frozen=True):
    """The scores of one task on some surgeries. A share runs from 0 to 1, not to 100."""

    metrics: dict[str, float]
    """Each metric's value, by its name. A metric that is undefined for these predictions is left
    out, as mAP is for labels without scores.
    """
    by_class: dict[str, list[float | None]] = {}
    """By metric, a value for each class in the order of `task.classes`, or None where it is
    undefined. Not every metric has such values.
    """
    instances: list[int] = []
    """How often each class is true, in the order of `task.classes`."""

    @property
    def classes_scored(self) -> int:
        """The number of classes that are true at least once."""
        return sum(count > 0 for count in self.instances)

    def shown_by_class(self, wanted: str) -> str | None:
        """`wanted` if that metric is in `by_class`, or else the first that is, or else None."""
        return wanted if wanted in self.by_class else next(iter(self.by_class), None)
