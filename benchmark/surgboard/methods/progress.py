"""What a method reports while it trains."""

from msgspec import Struct


class Progress(Struct, frozen=True):
    doing: str
    done: int
    total: int
    values: dict[str, float] = {}
    """The latest of each figure that it has logged."""
    warnings: list[str] = []
