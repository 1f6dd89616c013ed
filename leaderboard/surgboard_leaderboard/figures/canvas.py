"""The look that all figures share, and saving one with its notes."""

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter

from surgboard import InputError
from surgboard.files.atomic import write_bytes
from surgboard_leaderboard.charts.labels import wrapped

WIDTH = 4.8
"""Inches: the text width of LNCS and of `article`, so that type keeps its size in a paper."""
FONT_SIZE = 8
MARKERS = "osD>^v"
_NO_DATE: dict[str, dict[str, Any]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {},
}
_STYLE = {
    "font.size": FONT_SIZE,
    "axes.titlesize": FONT_SIZE,
    "axes.titlelocation": "left",
    "axes.titleweight": "bold",
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "grid.linewidth": 0.6,
    "legend.frameon": False,
    "legend.fontsize": FONT_SIZE - 1,
    "xtick.labelsize": FONT_SIZE - 1,
    "ytick.labelsize": FONT_SIZE - 1,
    "text.parse_math": False,  # a $ in a name is a $
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "surgboard",
}


def format_of(path: Path) -> str:
    if (name := path.suffix.lower().removeprefix(".")) not in _NO_DATE:
        raise InputError(f"{path}: a figure's name must end in .pdf, .svg or .png.")
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    return name


@contextlib.contextmanager
def styled() -> Iterator[None]:
    """Draws in surgboard's style, and ignores the user's own Matplotlib settings."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def new_figure(height: float, width: float = WIDTH) -> Figure:
    figure = Figure((width, height), layout="constrained")
    FigureCanvasAgg(figure)
    return figure


def lines(text: str, width: int) -> str:
    return "\n".join(wrapped(text, width))


def legend_below(figure: Figure, handles: Sequence[Artist], names: Sequence[str]) -> None:
    """It hangs below the figure, so that the axes keep their height."""
    labels = [lines(name, 70) for name in names]
    longest = max(len(line) for label in labels for line in label.splitlines() or [""])
    columns = max(1, min(len(labels), int(figure.get_figwidth() / (0.055 * longest + 0.38))))
    figure.legend(
        handles,
        labels,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=figure.transFigure,
        ncols=columns,
        borderaxespad=0,
        columnspacing=1.2,
        handlelength=1.4,
    )


def plain_log_axis(axes: Axes, ticks: Sequence[float]) -> None:
    axes.set_xscale("log")
    axes.set_xticks(ticks)
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def save(figure: Figure, notes: Sequence[str], path: Path) -> None:
    """The notes go into the figure, so that no caveat is lost on the way to a paper."""
    if notes:
        text = lines(" ".join(notes), int(22 * figure.get_size_inches()[0]))
        legends = sum(legend.get_window_extent().height for legend in figure.legends)
        top = -(legends / figure.dpi + 0.04) / figure.get_figheight()
        figure.text(0.01, top, text, fontsize=FONT_SIZE - 2, color="#444444", va="top")
    data, name = io.BytesIO(), format_of(path)
    figure.savefig(
        data, format=name, dpi=300, bbox_inches="tight", pad_inches=0.03, metadata=_NO_DATE[name]
    )
    write_bytes(path, data.getvalue())
