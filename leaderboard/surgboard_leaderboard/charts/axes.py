"""The ranges and ticks of axes."""

import math
from collections.abc import Sequence


def round_step(span: float) -> float:
    """A round step between ticks, which cuts a span into six parts at most."""
    power = 10 ** math.floor(math.log10(span / 5))
    return next(power * factor for factor in (1, 2, 5, 10) if span / (power * factor) <= 6)


def log_range(values: Sequence[float]) -> tuple[float, float]:
    margin = max(1.3, (max(values) / min(values)) ** 0.08)
    return min(values) / margin, max(values) * margin


def log_ticks(low: float, high: float) -> list[float]:
    factors: Sequence[float] = (1,) if high / low > 300 else (1, 2, 5)
    if high / low < 8:
        factors = (1, 1.5, 2, 3, 4, 5, 6, 8)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = (factor * 10.0**power for power in powers for factor in factors)
    return [tick for tick in ticks if low <= tick <= high]
