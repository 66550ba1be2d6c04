"""Values as Markdown. Whatever is not marked as Markdown is escaped, so that it stays text."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from catdesign.core.text import Language, Text, printable


class Markdown(str):
    """Ready to be printed as it is."""


# A str is plain text, a Text may hold `code`, and a list is its items run together.
Cell = str | int | Text | list["Cell"]
Row = Sequence[Cell | None]

# Only what could be taken for markup where it stands, so that the source stays readable.
_MARKUP = re.compile(
    r"[\\`~$]|(?<! )\*|\*(?! )|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|&(?=#?\w+;)"
    r"|^[#>]|^[-+](?=[- ])|(?:(?<=^\d)|(?<=^\d\d))[.)](?= )"
)
_TAG = re.compile(r"<(?![ =])")


def _escaped(line: str) -> str:
    return _TAG.sub("&lt;", _MARKUP.sub(r"\\\g<0>", printable(line)))


@lru_cache(maxsize=4096)
def _plain(text: str) -> str:
    return "<br>".join(map(_escaped, text.splitlines()))


@lru_cache(maxsize=4096)
def _sentence(text: str) -> str:
    pieces = re.split(r"(`[^`]+`)", text)
    return "".join(printable(piece) if index % 2 else _plain(piece) for index, piece in enumerate(pieces))


def code(value: object) -> Markdown:
    text = printable(str(value))
    if "`" not in text:
        return Markdown(f"`{text}`" if text else "")
    fence = "`" * (max(map(len, re.findall("`+", text))) + 1)
    return Markdown(f"{fence} {text} {fence}")


def joined(cells: Iterable[Cell], separator: Cell = ", ") -> list[Cell]:
    return [piece for cell in cells for piece in (separator, cell)][1:]


def codes(values: Iterable[object], separator: str = ", ") -> Markdown:
    """Each distinct value once."""
    return Markdown(separator.join(map(code, dict.fromkeys(values))))


def inline(cell: Cell, language: Language) -> str:
    if isinstance(cell, Markdown):
        return cell
    if isinstance(cell, Text):
        return _sentence(cell.say(language))
    if isinstance(cell, list):
        return "".join(inline(piece, language) for piece in cell)
    return _plain(str(cell))


def table(columns: Text | Sequence[Cell], rows: Iterable[Row], language: Language) -> Markdown:
    """A lone Text holds all headers, parted by `|`. A column in which every row has None is left out."""
    headers = columns.say(language).split(" | ") if isinstance(columns, Text) else columns
    body = list(rows)
    shown = [index for index in range(len(headers)) if any(row[index] is not None for row in body)]

    def line(row: Row) -> str:
        cells = ("" if (cell := row[index]) is None else inline(cell, language) for index in shown)
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return Markdown("\n".join([line(headers), "|" + " --- |" * len(shown), *map(line, body)]) if body else "")
