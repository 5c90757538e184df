"""Tables for notebooks and pull requests, in which users' text stays text."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import islice

MOST_ROWS = 60
_CELL = "text-align: left; vertical-align: top; white-space: pre-wrap"


def html_table(
    title: str, names: Sequence[str], rows: Iterable[Sequence[str]], count: int, notes: Iterable[str] = ()
) -> str:
    """The first of the `count` rows. It needs no script and no style sheet."""

    def line(cells: Sequence[str], tag: str) -> str:
        return f"<tr>{''.join(_element(tag, cell) for cell in cells)}</tr>"

    head = f"<thead>{line(names, 'th')}</thead>" if names else ""
    body = "".join(line(row, "td") for row in islice(rows, MOST_ROWS))
    more = [f"and {count - MOST_ROWS:,} more"] * (count > MOST_ROWS)
    parts = [
        title and _element("strong", title),
        body and f"<table>{head}<tbody>{body}</tbody></table>",
        *(_element("p", note) for note in (*more, *notes)),
    ]
    # The classes keep MathJax, old and new, from taking text between dollar signs for a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _element(tag: str, text: str) -> str:
    return f'<{tag} style="{_CELL}">{html.escape(text)}</{tag}>'


def markdown_table(names: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Cells must be on one line, and already be Markdown."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (names, ["---"] * len(names), *rows))


def markdown_code(text: str) -> str:
    """A code span for a table's cell: there no link, mention, formula or tag takes effect."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    padding = " " * (len(fence) > 1)
    return fence + padding + text.replace("|", r"\|") + padding + fence
