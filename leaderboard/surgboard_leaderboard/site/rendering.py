"""The Jinja environment that every page is made with."""

import re
from collections.abc import Callable, Sequence

import jinja2
from markupsafe import Markup, escape

from surgboard.errors import counted
from surgboard.results.interface import (
    DASH,
    MACS_NOTE,
    ONE_FILE,
    UNLIMITED,
    Lookahead,
    readable_time,
    seeds_in_words,
)
from surgboard_leaderboard.boards import Row
from surgboard_leaderboard.caveats import dataset_caveats, quoted_notes, task_caveats
from surgboard_leaderboard.charts.colours import class_colours, colour
from surgboard_leaderboard.charts.cost import FRONT_MEANS
from surgboard_leaderboard.charts.labels import wrapped
from surgboard_leaderboard.privacy.gate import Gate
from surgboard_leaderboard.site import geometry
from surgboard_leaderboard.site.terms import TERMS

_SAFE = (Markup, int, float)


def _scaled(count: float | None, unit: float) -> str:
    if count is None:
        return DASH
    return f"{count / unit:,.1f}" if count >= 10 * unit else f"{count / unit:#.3g}"


def _lookahead(seconds: Lookahead) -> str:
    if seconds is None:
        return "undisclosed"
    if seconds == UNLIMITED:
        return UNLIMITED
    return f"{seconds:g} s" if seconds else "online"


def _breakable(name: str) -> Markup:
    """A long name may have no space, so a line may break after its punctuation."""
    parts = re.split(r"(?=\[)|(?<=[,=/_])(?=\w)", name) if len(name) > 16 else [name]
    return Markup("<wbr>").join(parts)


def _heat_cells(shares: Sequence[float]) -> Markup:
    """A row of a confusion matrix. A share that rounds to 0 is a dot, unlike none at all."""
    cells = []
    for share in shares:
        heat = 1 + sum(share >= step for step in (8, 25, 50))
        text = f"{share:.0f}" if share >= 0.5 else "·"
        cells.append(f'<td class="heat{heat}">{text}</td>' if share else "<td></td>")
    return Markup("".join(cells))


def _figure(write: Callable[..., str]) -> Callable[..., Markup]:
    """What is written from numbers holds nobody's text, so it need not pass the gate."""
    return lambda *numbers: Markup(write(*numbers))


def environment(gate: Gate | None) -> jinja2.Environment:
    """With a gate, all text that a template prints passes it, unless it is marked as safe.

    So a page that shows something new is private without anyone having to think of it.
    """

    @jinja2.pass_context  # so that it is never applied to the templates' own text
    def finalize(_: object, value: object) -> object:
        if gate is None or isinstance(value, _SAFE):
            return value
        return gate.text(str(value))

    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("surgboard_leaderboard.site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
    figures: dict[str, Callable[..., str]] = {
        "figure": lambda value, metric: metric.shown(value),
        "bound": lambda value, metric: metric.shown(value, short=True),
        "percent": lambda share: f"{100 * share:.1f}",
        "scaled": _scaled,
        "tick": lambda value: f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}",
        "thousands": "{:,}".format,
        "duration": readable_time,
        "lookahead": _lookahead,
    }
    jinja.filters |= {name: _figure(write) for name, write in figures.items()}
    jinja.filters["heat"] = _heat_cells
    jinja.filters["breakable"] = lambda text: _breakable(gate.text(text) if gate else text)
    if gate:
        jinja.filters["fold"] = lambda name: escape(gate.name(name, "the name of a fold"))
    jinja.globals |= {
        "gate": gate,
        "geometry": geometry,
        "class_colours": class_colours,
        "colour": colour,
        "counted": counted,
        "wrapped": wrapped,
        "dataset_caveats": dataset_caveats,
        "task_caveats": task_caveats,
        "quoted_notes": quoted_notes,
        "row_of": Row.from_entries,
        "seeds_in_words": seeds_in_words,
        "FRONT_MEANS": FRONT_MEANS,
        "TERMS": {name: escape(meaning) for name, meaning in TERMS.items()},
        "MACS_NOTE": escape(MACS_NOTE),
        "ONE_FILE": escape(ONE_FILE),
    }
    return jinja
