"""The cells of a task's table of paired comparisons."""

import math

from markupsafe import Markup

from surgboard_leaderboard.boards import TaskBoard

_SIGNS = {(True, True): "▲", (False, True): "▼", (True, False): "△", (False, False): "▽"}
"""By whether the row is ahead, and whether that is reliable."""


def gap_rows(task: TaskBoard) -> list[Markup]:
    """For each ranked entry, a cell for each other. A template is too slow for thousands."""
    means, widths = task.gaps.means.tolist(), task.gaps.half_widths.tolist()
    reliable = (task.reliably_ahead | task.reliably_ahead.T).tolist()
    offline = ["" if entry.is_online else " offline" for entry in task.ranked]
    metric = task.metric

    def signed(value: float) -> str:
        return ("−" if value < 0 else "+") + metric.shown(abs(value), short=True)

    def cell(row: int, column: int) -> str:
        if row == column:
            return f'<td class="self{offline[column]}"></td>'
        gap, width, is_reliable = means[row][column], widths[row][column], reliable[row][column]
        sign = f"{_SIGNS[gap > 0, is_reliable]} " if abs(gap) > width else ""
        style = ("ahead" if gap > 0 else "behind") if is_reliable else "gap"
        interval = (
            "no interval"
            if math.isnan(width)
            else f"{signed(gap - width)} to {signed(gap + width)}"
        )
        text = f"{sign}{signed(gap)}<small>{interval}</small>"
        return f'<td class="{style}{offline[column]}">{text}</td>'

    places = range(len(means))
    return [Markup("".join(cell(row, column) for column in places)) for row in places]
