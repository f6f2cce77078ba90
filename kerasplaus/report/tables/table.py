"""A table of results, defined once and written as terminal text, HTML, CSV or LaTeX."""

import csv
import html
import io
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from kerasplaus.report.words import printable

WIDTH = 100  # of terminal output
UNDEFINED = "–"
COUNT, FIGURE, SHARE, DIFFERENCE, P_VALUE = ",", "z.3f", ".1%", "+z.3f", ".2g"

_LONGEST_NAME = 36
_LATEX = str.maketrans(
    {letter: "\\" + letter for letter in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}"}
    | {"–": "--", "ε": r"$\varepsilon$", "τ": r"$\tau$"}
)


@dataclass(frozen=True)
class Reported:
    """A figure and its 95 % interval. None means undefined."""

    value: float | None
    interval: Sequence[float] | None = None

    @classmethod
    def of(cls, figures: Mapping[str, Any] | None, key: str) -> "Reported":
        figures = figures or {}
        return cls(figures.get(key), figures.get(f"{key}_interval"))


Cell = str | float | Reported | None


@dataclass(frozen=True)
class Column:
    heading: str
    format: str | None = None  # a format specification for numbers; None for a column of text


@dataclass(frozen=True)
class Table:
    """`name` is the stem of the table's files.

    >>> table = Table("t", "Maps", "", [Column("map"), Column("AUROC", FIGURE)], [["=A1", Reported(0.7, [0.6, 0.8])]])
    >>> print(table.as_text())
    Maps
    map                 AUROC
    ─────────────────────────
    =A1  0.700 [0.600, 0.800]
    >>> print(table.as_csv().strip())
    map,AUROC,AUROC low,AUROC high
    '=A1,0.7,0.6,0.8
    """

    name: str
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]

    def has_figures(self) -> bool:
        """Whether any number in it is defined."""
        return any(
            column.format and _as_reported(cell).value is not None
            for row in self.rows
            for column, cell in zip(self.columns, row, strict=True)
        )

    def as_text(self) -> str:
        """Aligned columns. A table wider than the terminal is folded, and repeats its first column."""
        body = [[" ".join(filter(None, parts)) for parts in row] for row in self._shown()]
        columns = [_text_column(column, [row[n] for row in body]) for n, column in enumerate(self.columns)]
        blocks = [[columns[0]]]
        for column in columns[1:]:
            if sum(_width(other[-1]) + 2 for other in blocks[-1]) + _width(column[-1]) > WIDTH:
                blocks.append([columns[0]])
            blocks[-1].append(column)
        texts = []
        for block in blocks:
            # Columns are joined from the bottom, since a heading of two lines makes its column taller.
            upwards = zip_longest(*map(reversed, block), fillvalue="")
            widths = [_width(column[-1]) for column in block]
            lines = ["  ".join(cell or " " * n for cell, n in zip(row, widths, strict=True)) for row in upwards][::-1]
            lines.insert(len(lines) - len(body), "─" * _width(lines[-1]))
            texts.append("\n".join(line.rstrip() for line in lines))
        return "\n".join(filter(None, [wrapped(self.title), "\n\n".join(texts), wrapped(self.caption)]))

    def as_html(self) -> str:
        kinds = ["" if column.format else ' class="text"' for column in self.columns]
        head = "".join(
            f'<th scope="col"{kind}>{escaped(column.heading)}</th>'
            for column, kind in zip(self.columns, kinds, strict=True)
        )
        body = ""
        for row in self._shown():
            cells = (escaped(text) + (f" <small>{interval}</small>" if interval else "") for text, interval in row)
            body += f"<tr>{''.join(f'<td{kind}>{cell}</td>' for cell, kind in zip(cells, kinds, strict=True))}</tr>\n"
        return (
            f'<h3>{escaped(self.title)}</h3>\n<div class="scroll" tabindex="0"><table id="table-{self.name}">\n'
            f"<thead><tr>{head}</tr></thead>\n<tbody>\n{body}</tbody></table></div>\n"
            f'<p class="caption">{escaped(self.caption)}</p>\n'
        )

    def as_csv(self) -> str:
        """Unrounded numbers, an interval as two more columns, and an empty field for what is undefined."""
        fields: list[list[object]] = []
        for n, column in enumerate(self.columns):
            if column.format is None:
                fields.append([column.heading, *(row[n] for row in self.rows)])
                continue
            estimates = [_as_reported(row[n]) for row in self.rows]
            fields.append([column.heading, *(estimate.value for estimate in estimates)])
            if any(estimate.interval for estimate in estimates):
                for end, word in enumerate(["low", "high"]):
                    ends = [estimate.interval[end] if estimate.interval else None for estimate in estimates]
                    fields.append([f"{column.heading} {word}", *ends])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(_not_a_formula, row) for row in zip(*fields, strict=True))
        return text.getvalue()

    def as_latex(self) -> str:
        """A `tabular` with the rules of the booktabs package, to `\\input` inside your own `table`."""
        head = " & ".join(printable(column.heading).translate(_LATEX) for column in self.columns)
        body = [
            " & ".join(text.translate(_LATEX) + (rf" {{\scriptsize {ends}}}" if ends else "") for text, ends in row)
            for row in self._shown()
        ]
        alignment = "".join("r" if column.format else "l" for column in self.columns)
        lines = [
            *(f"% {printable(text)}" for text in (self.title, self.caption) if text),
            r"% Needs \usepackage{booktabs}.",
        ]
        lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", rf"{head} \\", r"\midrule"]
        return "\n".join([*lines, *(rf"{row} \\" for row in body), r"\bottomrule", r"\end{tabular}", ""])

    def _shown(self) -> list[list[tuple[str, str]]]:
        """Each cell as its text and its interval's text."""
        return [[_show(cell, column) for column, cell in zip(self.columns, row, strict=True)] for row in self.rows]


def escaped(text: str) -> str:
    """A user's text, safe inside an HTML element or attribute."""
    return html.escape(printable(text))


def wrapped(text: str, *, bullet: str = "") -> str:
    """A paragraph, safe for the terminal and within its width."""
    indent = " " * len(bullet)
    return textwrap.fill(
        printable(text), WIDTH, initial_indent=bullet, subsequent_indent=indent, break_on_hyphens=False
    )


def _as_reported(cell: Cell) -> Reported:
    return cell if isinstance(cell, Reported) else Reported(None if isinstance(cell, str) else cell)


def _show(cell: Cell, column: Column) -> tuple[str, str]:
    if isinstance(cell, str):
        return printable(cell), ""
    estimate, spec = _as_reported(cell), column.format or ""
    if estimate.value is None:
        return UNDEFINED, ""
    if spec == P_VALUE and estimate.value < 1e-300:  # the smallest p-values underflow to 0, which they are not
        return "<1e-300", ""
    interval = f"[{estimate.interval[0]:{spec}}, {estimate.interval[1]:{spec}}]" if estimate.interval else ""
    return format(estimate.value, spec), interval


def _text_column(column: Column, cells: list[str]) -> list[str]:
    """The lines of the heading, then the cells, all of one width."""
    if column.format is None:
        half = _LONGEST_NAME // 2
        cells = [cell if len(cell) <= _LONGEST_NAME else f"{cell[: half - 1]}…{cell[-half:]}" for cell in cells]
    lines = (textwrap.wrap(printable(column.heading), max([12, *map(_width, cells)])) or [""]) + cells
    width = max(map(_width, lines))
    pads = [" " * (width - _width(line)) for line in lines]
    return [pad + line if column.format else line + pad for line, pad in zip(lines, pads, strict=True)]


def _width(text: str) -> int:
    """Terminal columns: two for a Chinese or Japanese character, none for a combining accent."""
    return sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text if not unicodedata.combining(c))


def _not_a_formula(field: object) -> object:
    """A spreadsheet runs text that starts with one of these signs, unless an apostrophe stands before it."""
    if not isinstance(field, str):
        return field
    text = printable(field)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text
