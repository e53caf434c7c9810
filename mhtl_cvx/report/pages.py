"""The parts of an HTML page that loads nothing and runs nothing. Whatever they are given stays text."""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Sequence
from html import escape

import matplotlib
from matplotlib.figure import Figure

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"

STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff; max-width: 60rem;
       margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem } h2 { font-size: 1.25rem; margin-top: 2.2rem } h3 { font-size: 1rem }
.table { overflow-x: auto; margin: 1rem 0 } img { width: 100%; height: auto }
table { border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem 1.4rem .25rem 0; border-bottom: 1px solid #e2e2e2;
         white-space: nowrap }
.conclusion { padding: .6rem 1rem; border-left: 4px solid; background: #f6f6f6; font-weight: 600 }
.lesson { margin: .7rem 0; padding: .6rem 1rem; border-left: 4px solid; background: #f6f6f6 }
.lesson p { margin: .2rem 0 0; color: #1c1c1c }
.holds { color: #00694d } .violated { color: #b00020; font-weight: 700 } .undecided { color: #8a5a00 }
.number { text-align: right }
.note { color: #555; font-size: .9rem }
"""


def document(title: str, body: Sequence[str]) -> str:
    """The whole page, from parts that the functions below made."""
    head = [
        '<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        tag("title", title),
        f"<style>{STYLE}</style>",
    ]
    lines = ['<!doctype html>\n<html lang="en">\n<head>', *head, "</head>\n<body>", *body, "</body>\n</html>"]
    return "\n".join(lines) + "\n"


def tag(name: str, content: str, style: str = "") -> str:
    attribute = f' class="{style}"' if style else ""
    # A file name can hold bytes that are not text.
    return f"<{name}{attribute}>{escape(content.encode(errors='replace').decode())}</{name}>"


def table(rows: Sequence[Sequence[str]], style: Callable[[int, str], str] = lambda *_: "") -> str:
    """The first row is the header. `style` gives a cell's class, from its column and its text."""
    lines = (
        "".join(tag("td" if number else "th", cell, style(column, cell)) for column, cell in enumerate(row))
        for number, row in enumerate(rows)
    )
    return '<div class="table"><table>\n' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table></div>"


def image(figure: Figure, description: str) -> str:
    stream = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "mhtl-cvx"}):  # The same figure gives the same bytes.
        figure.savefig(stream, format="svg", metadata={"Date": None})
    encoded = base64.b64encode(stream.getvalue()).decode()
    return f'<img alt="{escape(description)}" src="data:image/svg+xml;base64,{encoded}">'
