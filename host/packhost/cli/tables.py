"""Tables for people."""

import textwrap
from collections.abc import Sequence


def format_table(heading: Sequence[str], rows: Sequence[Sequence[str]], columns: int | None = None) -> str:
    """With `columns`, the width of a terminal, the last cell of each row is cut to fit."""
    table = [heading, *rows]
    widths = [max(len(row[column]) for row in table) + 2 for column in range(len(heading) - 1)]
    if columns:
        room = max(columns - sum(widths), 30)
        table = [(*cells, textwrap.shorten(last, room, placeholder="…")) for *cells, last in table]
    return "\n".join("".join(map(str.ljust, row, [*widths, 0])).rstrip() for row in table)
