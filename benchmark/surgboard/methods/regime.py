"""What a row is trained on, where that is not all the training surgeries of its own dataset."""

from msgspec import Struct

from surgboard.errors import InputError
from surgboard.files.settings import MethodSettings


class Regime(Struct, frozen=True):
    """Rows are ranked only among those of the same regime."""

    trained_on: str = ""
    """Another dataset of the workspace."""
    train_share: float = 1.0

    def __str__(self) -> str:
        if not self.overrides():
            return "trained on all the training surgeries"
        if self.train_share == 1:
            return f"trained on {self.trained_on}"
        whose = f"{self.trained_on}'s" if self.trained_on else "the"
        return f"trained on {100 * self.train_share:g}% of {whose} training surgeries"

    def overrides(self) -> dict[str, str | float]:
        """As a row's name has them in its brackets."""
        overrides: dict[str, str | float] = {}
        if self.trained_on:
            overrides["trained_on"] = self.trained_on
        if self.train_share < 1:
            overrides["train_share"] = self.train_share
        return overrides


def regime_of(settings: MethodSettings, place: str) -> Regime | None:
    """None is the usual training."""
    share = 1.0 if settings.train_share is None else settings.train_share
    if not 0 < share <= 1:
        raise InputError(
            f"{place}: the training share is {share:g}. Give more than 0 and at most 1, "
            "such as 0.25 for a quarter."
        )
    regime = Regime(settings.trained_on or "", share)
    return regime if regime.overrides() else None


def with_regime(label: str, regime: Regime | None) -> str:
    return f"{label}, {regime}" if regime else label


def regime_order(regime: Regime | None) -> tuple[str, float]:
    """The usual training first, then ever smaller shares, then each other dataset."""
    regime = regime or Regime()
    return regime.trained_on, -regime.train_share
