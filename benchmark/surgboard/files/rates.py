"""Telling at what rate frames were numbered, from how far the numbers reach."""

from collections.abc import Sequence

USUAL_RATES = (0.5, 1, 2, 3, 4, 5, 6, 8, 10, 12, 12.5, 15, 20, 24, 25, 29.97, 30, 50, 59.94, 60)
MOST = 0.8
"""The share of surgeries or rows that counts as nearly all."""


def fitting_rates(counts: Sequence[int], seconds: Sequence[tuple[float, float]]) -> list[float]:
    """The usual rates at which nearly every surgery would have its count of frames.

    `seconds` gives the least and the most that each surgery may last.
    """
    rates = []
    for rate in USUAL_RATES:
        fits = [
            0.99 * least * rate - 1 <= count <= 1.01 * most * rate + 1
            for count, (least, most) in zip(counts, seconds, strict=True)
        ]
        if sum(fits) >= MOST * len(fits):
            rates.append(rate)
    # The closest comes first, and 30 before 29.97 unless the surgeries are long enough to tell.
    total = sum(most for _, most in seconds)
    return sorted(
        rates, key=lambda rate: (abs(sum(counts) / rate - total) // len(counts), rate % 0.5)
    )
