"""What a document says, before it is understood: a label's meaning, the words after it, and where they apply."""

from typing import NamedTuple

from catdesign.lint.markdown import Title


class Statement(NamedTuple):
    fields: tuple[str, ...]  # keys of vocabulary.LABELS, a tile level, one axis of it (`l1.m`) or an operand's letter
    text: str
    line: int
    titles: tuple[Title, ...]
    branches: tuple[str, ...] = ()  # empty if it holds for the whole design
    remark: str = ""  # the rest of its row or sentence
    labelled: bool = True  # False for a mention in prose, which yields to any labelled statement
    in_sentence: bool = False  # its label stands in running text, and may be an ordinary word
    is_guessed: bool = False  # its label is the author's own, and yields to a known one
