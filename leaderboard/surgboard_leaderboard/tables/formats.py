"""The formats in which a table is written: each one's suffix, and its writer."""

from surgboard_leaderboard.tables.latex import as_latex
from surgboard_leaderboard.tables.plain import as_markdown, as_spreadsheet

FORMATS = {
    "latex": (".tex", as_latex),
    "markdown": (".md", as_markdown),
    "csv": (".csv", as_spreadsheet),
}
