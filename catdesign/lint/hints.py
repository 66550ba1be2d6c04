"""What a label of the author's own wording stands for, told from a word in it and from the look of its value."""

import re
from functools import cache
from typing import NamedTuple

from catdesign.lint.labels import MAX_LABEL, fields_of
from catdesign.lint.values import find_chips, find_dtypes, find_tiles
from catdesign.lint.vocabulary import HINTS, NAME_FORMS, says

_OPENING = r"(?:[\s,:.]|(?:yes|the|an?|with|it is|it's|we use|uses?|they are)\b|是的|分别|[有是为用取共]|[采使选复]用)*"
_KERNEL = r"[A-Z]\w*Matmul\w*|Matmul[A-Z]\w+|KernelGemm"
_PART = rf"(?:\w+::)*(?:{_KERNEL}|BlockEpilogue(?=<)|Arch::\w+|{'|'.join(NAME_FORMS.values())})\b"

_DOUBTS = ("aside", "turned_down", "turns_away", "supposed", "not_a_choice")


class Meaning(NamedTuple):
    fields: tuple[str, ...] = ()
    is_labelled: bool = True  # False if the value alone tells, so that it yields to any label
    is_guessed: bool = False


def bare_value(value: str) -> str:
    """Without the words with which an answer opens."""
    return re.sub(f"^{_OPENING}", "", value, flags=re.ASCII | re.IGNORECASE)


def is_part(value: str) -> bool:
    """Whether it starts with a name of the form that catlass gives its components."""
    return re.match(_PART, value, re.ASCII) is not None


def _looks_like(kind: str, value: str) -> bool:
    match kind:
        case "tile":
            return any(len(tile.before) < 24 for tile in find_tiles(value, ("l1",)))
        case "tag":
            return bool(re.match(r"(?:\w+::)*(?:Atlas|Ascend)\w+", value, re.ASCII))
        case "part or nothing":
            return is_part(value) or says("nothing", value)
        case "part":
            return is_part(value)
        case "chip":
            return any(value.find(name) < 12 for name, _ in find_chips(value))
        case "dtype":
            return bool(find_dtypes(re.split("[ ,;(]", value)[0]))
        case "example":
            return bool(re.match(r"[\w./]*?\b[0-9]{2,3}_\w", value, re.ASCII))
        case "sizes":
            return bool(re.match(r"[MNK] ?[=<≤∈]", value))
        case "size":
            return says("sized", value)
        case _:
            return value[:1].isdigit()


@cache
def _hints() -> list[tuple[re.Pattern[str], str, Meaning]]:
    return [
        (re.compile(words, re.IGNORECASE | re.ASCII), kind, Meaning(tuple(fields.split()), bool(words), True))
        for fields, words, kind in HINTS
    ]


def meaning(label: str, value: str) -> Meaning:
    if fields := fields_of(label):
        return Meaning(fields)
    if not (0 < len(label) <= MAX_LABEL and value):
        return Meaning()
    if re.search(r"\w\.[a-z]|[A-Z]_[A-Z]|[\w>], ?[A-Za-z]{2}|<\w", label):  # a file, a macro, or part of a sentence
        return Meaning()
    value = bare_value(value)
    guess = next((found for words, kind, found in _hints() if words.search(label) and _looks_like(kind, value)), None)
    return guess if guess and not any(says(mark, label) for mark in _DOUBTS) else Meaning()
