"""Printing tables and rows. Users' text is never read as markup."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text


def print_table(
    title: str, header: Sequence[str], rows: Iterable[Sequence[object]], *, left: int = 1
) -> None:
    """The first `left` columns are text, and the others numbers."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for at, name in enumerate(header):
        table.add_column(Text(name), justify="left" if at < left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console(width=None if sys.stdout.isatty() else 1000, highlight=False)
    console.print(Text(f"\n{title}", style="bold"), soft_wrap=True)
    console.print(table)


def print_rows(rows: Sequence[Mapping[str, Any]], columns: Sequence[str], *, csv: bool) -> None:
    if not csv:
        print("[" + ",\n ".join(map(json.dumps, rows)) + "]")
        return
    from surgboard.results.rows import as_csv

    header = list(dict.fromkeys([*columns, *(key for row in rows for key in row)]))
    print(as_csv(header, ([row.get(key, "") for key in header] for row in rows)), end="")
