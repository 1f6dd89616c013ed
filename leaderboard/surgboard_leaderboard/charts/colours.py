"""Colours that stand out from a white page and from a dark one, and from one another."""

import colorsys

from surgboard import Task

# The first six are Okabe and Ito's, which colour-blind readers can tell apart. Each later one is
# as far as it can be from all before it.
PALETTE = (
    *("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#882299", "#99cc44"),
    *("#555500", "#aa0033", "#ffaa88", "#9988ff", "#bbcc99", "#774444", "#00dddd", "#007700"),
    *("#ff6677", "#00dd88", "#006666", "#aa8844", "#ddbbff", "#cc2288", "#884400", "#2255cc"),
)
_IDLE = "#8c8c8c"
_GOLDEN_TURN = 0.381966


def colour(position: int) -> str:
    if position < len(PALETTE):
        return PALETTE[position]
    shade = colorsys.hls_to_rgb(position * _GOLDEN_TURN % 1, 0.38 + 0.09 * (position % 3), 0.5)
    return "#" + bytes(round(255 * part) for part in shade).hex()


def class_colours(task: Task) -> dict[str, str]:
    """They depend on the task's classes alone, so they are the same on every page and figure."""
    others = [name for name in task.classes if name.casefold() != "idle"]
    colours = {name: colour(position) for position, name in enumerate(others)}
    return {name: colours.get(name, _IDLE) for name in task.classes}
