"""Tiles, types, layouts, chips and class names, found in a few words of text."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from catdesign.core.chips import Target, find_target
from catdesign.core.dtypes import DType, find_dtype
from catdesign.core.geometry import Tile
from catdesign.core.layouts import Layout, find_layout
from catdesign.lint.labels import branches_named
from catdesign.lint.vocabulary import pattern, says

_SIZE = r"(?:tla::)?(?:Int<\s*|C<\s*|_)?([0-9]{1,6})(?:\s*>|[uU])?"
_TIMES = r"\s*(?:[×xX*]|\\times)\s*"
_TILE_FORMS = (
    rf"[<(\[{{]\s*{_SIZE}\s*,\s*{_SIZE}\s*,\s*{_SIZE}\s*[>)\]}}]",
    # Not part of a longer product, and not a count of bytes.
    rf"(?<![0-9.×*])(?<![0-9][xX])(?<![×*] )([0-9]{{1,6}}){_TIMES}([0-9]{{1,6}}){_TIMES}([0-9]{{1,6}})"
    r"(?![0-9]|\s*(?:[×*=+]|[xX] ?[0-9]|[KM]?i?B\b|[Bb]ytes?|字节))",
    r"\b[Mm]1?\s*[:=]\s*([0-9]{1,6})[,\s]+[Nn]1?\s*[:=]\s*([0-9]{1,6})[,\s]+[Kk]1?\s*[:=]\s*([0-9]{1,6})",
    rf"([0-9]{{1,6}}){_TIMES}([0-9]{{1,6}}) ?[,(] ?(?:with )?[Kk][01]?(?: step| 步长| 方向)? ?[=:为]? ?([0-9]{{1,6}})",
    r"(?<![0-9,<(\[])(?<!, )\b([0-9]{1,4}), ?([0-9]{1,4}), ?([0-9]{1,4})\b(?! ?,? ?[0-9])",
)
_GEMV_FORM = rf"(?<=GemvShape)<\s*{_SIZE}\s*,\s*{_SIZE}\s*>"
_TILE = re.compile("|".join((*_TILE_FORMS, _GEMV_FORM)), re.ASCII)
_BOTH_TILES = r"T?M([0-9]{1,6})[/ _]?T?N([0-9]{1,6})[/ _](?:L1K|K1=)([0-9]{1,6})[/ _](?:L0K|K0=)([0-9]{1,6})"
_LEVEL = re.compile(r"(?<![A-Za-z0-9])[Ll]([01])(?![0-9]|[A-C](?![a-z])|::|\.[A-Za-z])")
_SMALLEST_EDGE = 8  # a product with a smaller factor counts bytes or stages
_SMALLEST_PROBLEM = 1024 * 1024  # an M x N from here on is the whole matrix
_MARK_DISTANCE = 40


class TileMention(NamedTuple):
    level: str  # l1 or l0
    tile: Tile
    qualifier: str  # the words that say where it applies: `档位A`, `fp32`
    before: str  # all of the text that precedes it


def find_tiles(text: str, levels: tuple[str, ...] = ()) -> list[TileMention]:
    """`levels` are those that the label announces. Without them, a tile counts only next to an L1 or L0."""
    if "L0K" in text or "K0=" in text:
        text = re.sub(_BOTH_TILES, r" L1 <\1, \2, \3> L0 <\1, \2, \4>", text)
    text = with_slashes_as_times(text, text)
    found = list(_tiles(text))
    gaps = between(text, (match for match, _ in found))
    # Marks and qualifiers stand either before every tile or after every tile.
    trailing = bool(found) and not _levels_before(gaps[0]) and bool(_levels_after(gaps[1]))
    mentions: list[TileMention] = []
    waiting: tuple[str, ...] = ()
    for index, (match, tile) in enumerate(found):
        before, after = gaps[index], gaps[index + 1]
        current = (_levels_after(after) if trailing else _levels_before(before)) or waiting or levels
        waiting, has_next = (), index + 1 < len(found)
        if len(current) == 2 and _is_first_of_pair(after, has_next):
            current, waiting = current[:1], current[1:] if has_next else ()
        elif has_next and after.strip() in ("→", "->"):  # the value that it had before
            continue
        # A remark after a pair of tiles is about both.
        remark = re.match(r"\s*\(([^()]*)\)", gaps[index + 2] if waiting else after)
        qualifier = re.sub(r"^\s*\([^()]*\)", "", before) if index else before
        qualifier += f" {remark[1]}" if remark else ""
        mentions += [TileMention(level, tile, qualifier, text[: match.start()]) for level in current]
    return mentions


def with_slashes_as_times(text: str, label: str) -> str:
    """After `M/N/K`, 64/128/256 is a tile. Otherwise it offers three sizes."""
    return re.sub("(?<=[0-9]) ?/ ?(?=[0-9])", "x", text) if re.search("M ?/ ?N ?/ ?K", label) else text


def between(text: str, matches: Iterable[re.Match[str]]) -> list[str]:
    """What stands before, between and after the matches."""
    edges = [0, *(edge for match in matches for edge in match.span()), len(text)]
    return [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]


def _is_first_of_pair(after: str, has_next: bool) -> bool:
    """Under `L1 / L0` a tile is both, unless a second value follows that is not another branch's."""
    if "/" in without_remarks(after).partition(";")[0]:
        return True
    return has_next and not (branches_named(after) or find_dtypes(without_remarks(after)) or says("either", after))


def _tiles(text: str) -> Iterator[tuple[re.Match[str], Tile]]:
    for match in _TILE.finditer(text):
        sizes = [int(size) for size in match.groups() if size]
        tile = Tile(*sizes) if len(sizes) == len(Tile._fields) else Tile(sizes[0], 1, sizes[1])
        is_template = match[0][0] == "<"
        is_plausible = min(tile) >= _SMALLEST_EDGE and tile.m * tile.n < _SMALLEST_PROBLEM
        if (is_plausible or (is_template and all(tile))) and not says("no_tile", _last_clause(text[: match.start()])):
            yield match, tile


def _last_clause(words: str) -> str:
    bare = re.sub(r"[(<][MNKmnk01 ,×x]*[)>]", "", words[-2 * _MARK_DISTANCE :])
    return bare[max(map(bare.rfind, ",;。")) + 1 :][-_MARK_DISTANCE:]


def _levels_before(words: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(f"l{level}" for level in _LEVEL.findall(_last_clause(words))))


def _levels_after(words: str) -> tuple[str, ...]:
    mark = re.match(
        r"\s*(?:\(|(?:tiles? |blocks? )?(?:for|in|into|to|at|on) (?:the )?|的 ?)?L([01])(?![0-9A-C])", words
    )
    return (f"l{mark[1]}",) if mark else ()


_WORD = re.compile(r"[A-Za-z]\w*", re.ASCII)
_BETWEEN_DTYPES = re.compile(
    r"(?:[\s/,、|;或和及<>]|or\b|and\b|\w{1,12}::|GemmType|(?:Row|Column)Major|ND\b){0,40}", re.ASCII
)
# Ordinary words that are also C types.
_NOT_A_DTYPE = frozenset({"long", "short", "s4", "s8", "s16", "s32", "s64", "i4", "i8"})


@lru_cache(maxsize=4096)
def _dtype(word: str) -> DType | None:
    return None if word.lower() in _NOT_A_DTYPE else find_dtype(word)


def find_dtypes(text: str) -> tuple[DType, ...]:
    """The first list of types, with repeats, since lists pair up by position. A remark is a last resort."""
    for part in (without_remarks(text), text):
        dtypes: list[DType] = []
        end = 0
        for word in _WORD.finditer(part):
            if dtype := _dtype(word[0]):
                if dtypes and not _BETWEEN_DTYPES.fullmatch(part, end, word.start()):
                    break
                dtypes.append(dtype)
                end = word.end()
        if dtypes:
            return tuple(dtypes)
    return ()


def find_layouts(text: str) -> tuple[Layout, ...]:
    """ND says nothing of the order, so it is no layout here."""
    spelled = re.sub(r"(?i)\b(row|col(?:umn)?)[ -]major", r"\1Major", text).replace("Row/Col", "RowMajor/Col")
    words = re.findall(r"[A-Za-z][A-Za-z0-9_]*|[行列](?:主序|优先)", spelled)
    # Beside a tag that says which NZ is meant, FRACTAL_NZ is only the format.
    vague = ("ND", "NN", *(["FRACTAL_NZ"] if {"nZ", "Weight4BitnZ"} & set(words) else []))
    return tuple(dict.fromkeys(filter(None, (find_layout(word) for word in words if word.upper() not in vague))))


def without_remarks(text: str) -> str:
    return re.sub(r"\([^()]*\)", " ", text)


_CHIP = re.compile(
    r"(?<![A-Za-z0-9.])(?<![0-9]_)(?:(?:ascend|昇腾)[ _]?)?(?:910_9[35](?:[0-9]{2})?|910[ _]?(?:[BC][0-9]?C?(?:-1)?|A"
    r"|Pro[AB])"
    r"|310[BP][0-9]?"
    r"|950(?:PR|DT)?(?:_[0-9]{2}[0-9a-z]{2,3})?)(?![0-9A-Za-z])"
    r"|(?<![A-Za-z0-9])(?:(?:atlas[ _]?)?A[235]|ascend ?[39]10|dav[-_](?:2201|3510|c220|c310)|2201|3510|arch(?:22"
    r"|35))(?![0-9A-Za-z])",
    re.IGNORECASE | re.ASCII,
)
_CHIP_SYNONYMS = {"davc220": "2201", "davc310": "3510", "arch22": "2201", "arch35": "3510"}


def find_chips(text: str) -> list[tuple[str, Target | None]]:
    """Each spelling with its target, which is None for a chip that catlass has no tag for."""
    chips = []
    for spelling in _CHIP.findall(text):
        name = _CHIP_SYNONYMS.get(re.sub(r"[-_]", "", spelling.lower()), spelling)
        family = re.sub(r"(?i)(910[ _]?B|910_93|950).*", r"\1", name)
        chips.append((spelling, find_target(name) or find_target(family)))
    return chips


class Name(NamedTuple):
    name: str
    namespaces: tuple[str, ...]
    arguments: tuple[str, ...] | None  # None without angle brackets
    nested: bool  # among another's template arguments
    start: int


_NAME = re.compile(r"(?<![\w./\\-])((?:\w+::)*)([A-Z]\w*)(?![\w/-]*\.[ch]|\w|::)(\s?<)?", re.ASCII)


def find_names(text: str) -> Iterator[Name]:
    nested_until = 0
    for match in _NAME.finditer(text.replace("/", " ") if ".h" not in text and ".c" not in text else text):
        arguments, end = _arguments(text, match.end()) if match[3] else (None, 0)
        yield Name(match[2], tuple(match[1].split("::")[:-1]), arguments, match.start() < nested_until, match.start())
        nested_until = max(nested_until, end)


def _arguments(text: str, start: int) -> tuple[tuple[str, ...] | None, int]:
    depth, arguments, first = 1, [], start
    for mark in re.finditer(r"[<>,]", text[start : start + 600]):
        position = start + mark.start()
        depth += {"<": 1, ">": -1, ",": 0}[mark[0]]
        if depth == 0 or (depth == 1 and mark[0] == ","):
            arguments.append(text[first:position].strip())
            first = position + 1
        if depth == 0:
            return tuple(filter(None, arguments)), first
    return None, 0


def masked(text: str) -> str:
    """The text at the same length, with what stands in angle brackets, or between numbers in brackets, hidden."""
    for _ in range(4):
        text, count = re.subn(
            r"<(?![ =])[^<>]{0,400}>|[(\[{][0-9MNKmnk:=, ]{3,60}[)\]}]", lambda part: "#" * len(part[0]), text
        )
        if not count:
            break
    return text


def is_doubted(text: str) -> bool:
    """Whether it speaks of something that was turned down, or is only supposed."""
    return says("turned_down", text) or says("supposed", text)


def chosen_part(text: str) -> str:
    """The text at the same length, with the clauses about what was not chosen blanked."""
    if not (says("turns_away", text) or is_doubted(text)):
        return text
    kept = list(text)
    hidden = masked(text)
    blank_to = 0
    for clause in re.finditer(r"(?:[^,;。()]|,(?=[0-9]))+", hidden):
        start, end = clause.span()
        if is_doubted(clause[0]) or start < blank_to:
            kept[start:end] = " " * (end - start)
        elif turn := pattern("turns_away").search(clause[0]):
            kept[start + turn.start() : end] = " " * (end - start - turn.start())
        else:
            continue
        if start >= blank_to and (stop := pattern("ends_a_list").search(hidden, end)):
            blank_to = stop.start() - 1
    return "".join(kept)
