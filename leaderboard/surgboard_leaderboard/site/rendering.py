"""The Jinja environment that every page is made with."""

from functools import cache

import jinja2

from surgboard.cost.pipeline import MACS_NOTE
from surgboard.results.rows import DASH, percent, readable_time
from surgboard_leaderboard.privacy import public_text, safe_link
from surgboard_leaderboard.site import charts
from surgboard_leaderboard.site.colours import PALETTE, paints


def _scaled(count: float | None, unit: float) -> str:
    if count is None:
        return DASH
    return f"{count / unit:,.1f}" if count >= 10 * unit else f"{count / unit:#.3g}"


def _lookahead(seconds: float | None) -> str:
    return "unlimited" if seconds is None else f"{seconds:g} s" if seconds else "online"


@cache
def environment() -> jinja2.Environment:
    jinja = jinja2.Environment(
        loader=jinja2.PackageLoader("surgboard_leaderboard.site"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    jinja.filters |= {
        "percent": percent,
        "short": lambda share: f"{100 * share:.1f}",
        "millions": lambda count: _scaled(count, 1e6),
        "billions": lambda count: _scaled(count, 1e9),
        "thousands": "{:,}".format,
        "duration": readable_time,
        "lookahead": _lookahead,
        "public": public_text,
        "safe_link": safe_link,
    }
    jinja.globals |= {
        "geometry": charts,
        "paints": paints,
        "PALETTE": PALETTE,
        "MACS_NOTE": MACS_NOTE,
    }
    return jinja


def render(template: str, **context: object) -> str:
    return environment().get_template(template).render(context)
