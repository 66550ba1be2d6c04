"""Saying once what several branches share."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from catdesign.core.design import Branch, Design
from catdesign.core.text import Text, neutral
from catdesign.document.wording import keys_label, word

Fact = TypeVar("Fact", bound=Hashable)


def keys_by_fact(design: Design, facts: Callable[[Branch], Iterable[Fact]]) -> dict[Fact, list[int]]:
    """Each distinct fact, in order of appearance, with the TilingKeys for which it holds."""
    keys: dict[Fact, list[int]] = {}
    for branch in design.branches:
        for fact in dict.fromkeys(facts(branch)):
            keys.setdefault(fact, []).append(branch.tiling_key)
    return keys


def keys_cell(design: Design, keys: list[int]) -> Text | None:
    """For a TilingKey column, which a design with one branch does without."""
    if len(design.branches) == 1:
        return None
    return word("all_keys") if len(keys) == len(design.branches) else neutral(keys_label(keys))


def merged(design: Design, facts: Callable[[Branch], Iterable[Fact]]) -> list[tuple[Fact, Text | None]]:
    return [(fact, keys_cell(design, keys)) for fact, keys in keys_by_fact(design, facts).items()]


def keys_remark(design: Design, keys: list[int]) -> Text:
    """To follow a fact in running text; empty if the fact holds for every branch."""
    return neutral("") if len(keys) == len(design.branches) else word("for_keys", keys=keys_label(keys))
