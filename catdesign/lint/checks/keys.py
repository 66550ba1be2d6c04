"""TilingKeys that repeat, overlap or leave shapes out."""

import re
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from math import prod
from typing import NamedTuple

from catdesign.core.expr import Expr, variables
from catdesign.core.findings import Finding
from catdesign.core.geometry import Span
from catdesign.lint.arithmetic import value_of
from catdesign.lint.codes import TILING_KEY
from catdesign.lint.conditions import read_condition
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found
from catdesign.lint.statements import Statement
from catdesign.lint.values import chosen_part

MAX_KEYS = 64  # of one variant
MAX_POINTS = 20_000  # times the keys
Point = tuple[int, ...]


class _Key(NamedTuple):
    said: Statement
    sizes: Expr

    @property
    def name(self) -> str:
        return self.said.branches[0] if self.said.branches else "this branch"


def key_findings(document: Document) -> Iterator[Finding]:
    lists: dict[object, list[Statement]] = {}
    for said in document.said("key"):
        lists.setdefault(said.titles, []).append(said)
    for entries in lists.values():
        yield from _repeats(entries)
        yield from _coverage(document, entries)


def _repeats(entries: list[Statement]) -> Iterator[Finding]:
    first: dict[str, Statement] = {}
    for said in entries:
        for name in said.branches:
            if first.setdefault(name, said) is not said:
                message = f"{name} already stands for the branch on line {first[name].line}."
                yield found(TILING_KEY, said.line, message, "Give each branch its own key.")


def _coverage(document: Document, entries: list[Statement]) -> Iterator[Finding]:
    variants = {fact.said.line: fact.value for fact in document.facts if fact.field == "variant"}
    groups: dict[tuple[object, frozenset[tuple[str, str]]], list[_Key]] = {}
    for said in entries:
        # In a list, the condition is followed by what the branch does.
        texts = (said.text, re.split(r":|→|->|[,;] ?(?=[A-Z][a-z]|[^ -~]|use)|\(", chosen_part(said.text))[0])
        condition = next(filter(None, map(read_condition, texts)), None)
        if condition is None:
            return
        groups.setdefault((variants.get(said.line), condition.settings), []).append(_Key(said, condition.sizes))
    # A branch for all else, or one that asks fewer settings, may take what a group leaves out.
    is_closed = len({frozenset(name for name, _ in settings) for _, settings in groups}) == 1
    for (_, settings), keys in groups.items():
        if settings and [key.sizes for key in keys[:2]] == [1, 1]:
            yield found(TILING_KEY, keys[1].said.line, f"{keys[1].name} has the same condition as {keys[0].name}.")
        elif len(keys) <= MAX_KEYS:
            yield from _partition(document, keys, is_closed and len(entries) > 1)


def _numbers(expr: Expr) -> set[int]:
    if isinstance(expr, int | str):
        return {expr} if isinstance(expr, int) else set()
    return {number for operand in expr[1:] for number in _numbers(operand)}


def _axes(document: Document, keys: list[_Key]) -> Mapping[str, list[int]]:
    """Each bound with its neighbours, which is where conditions meet."""
    spans = {name: document.ranges.get(name, Span()) for key in keys for name in sorted(variables(key.sizes))}
    bounds = {1, 2, *(number for key in keys for number in _numbers(key.sizes))}
    bounds |= {end for span in spans.values() for end in span if end} | {4 * max(bounds)}
    near = sorted({bound + step for bound in bounds for step in (-1, 0, 1)})
    return {
        name: [20, 24] if name == "cores" else [size for size in near if span.holds(size)]
        for name, span in spans.items()
    }


def _partition(document: Document, keys: list[_Key], is_closed: bool) -> Iterator[Finding]:
    axes = _axes(document, keys)
    if prod(map(len, axes.values())) * len(keys) > MAX_POINTS:
        return
    points = list(product(*axes.values()))
    taken = [{point for point in points if value_of(key.sizes, dict(zip(axes, point, strict=True)))} for key in keys]

    def shape(point: Point) -> str:
        return ", ".join(f"{name.upper()} = {size}" for name, size in zip(axes, point, strict=True))

    for (first, ours), (second, theirs) in combinations(zip(keys, taken, strict=True), 2):
        if first.name == second.name or not ours & theirs or not axes or 1 in (first.sizes, second.sizes):
            continue
        # A wider condition after a narrower one is a chain of `else if`.
        if ours < theirs or (document.mentions("in_order") and not theirs <= ours):
            continue
        is_clash = ours == theirs or (variables(first.sizes) == variables(second.sizes) and not theirs < ours)
        message = f"{first.name} and {second.name} both take {shape(min(ours & theirs))}."
        fix = "Make the conditions exclusive, or say that the first match wins."
        yield found(TILING_KEY, second.said.line, message, fix, is_sure=is_clash)
    covered = set().union(*taken)
    left = [point for point in points if point not in covered]
    if left and is_closed:
        inner = [point for point in left if _is_enclosed(point, covered)]
        is_in_range = all(name in document.ranges for name in axes)
        message = f"No TilingKey takes {shape((inner or left)[0])}."
        fix = "Widen a condition, or add a branch for all other shapes."
        yield found(TILING_KEY, keys[-1].said.line, message, fix, is_sure=bool(inner) or is_in_range)


def _is_enclosed(point: Point, covered: set[Point]) -> bool:
    """Shapes on both sides of it have a key, so it cannot lie outside the operator's range."""
    for axis, size in enumerate(point):
        beside = [(*point[:axis], size + step, *point[axis + 1 :]) for step in (-1, 1)]
        if all(shape in covered for shape in beside):
            return True
    return len(point) == 1 and bool(covered) and min(covered) < point < max(covered)
