"""Shapes on which to test the finished operator: each key's boundaries, its tails, and its typical shapes."""

from collections.abc import Iterator

from catdesign.core.design import Probe
from catdesign.core.expr import evaluate
from catdesign.core.geometry import Span, round_up
from catdesign.core.problem import Shape
from catdesign.core.text import Text, sentences
from catdesign.rules.checks import Subject
from catdesign.rules.guards import guards_of
from catdesign.rules.recipes import expression

_ONLY = Text("The operator's only shape.", "算子唯一的 Shape。")
_TYPICAL = Text("The shape of the estimate.", "估计耗时所用的 Shape。")
_LOWEST = Text("The lower boundary of the key.", "本分支的下边界。")
_HIGHEST = Text("The upper boundary of the key.", "本分支的上边界。")
_WHOLE = Text("Whole tiles along the ranged dimensions.", "可变维度恰为整块。")
_TAILS = Text("A tail tile along each ranged dimension.", "每个可变维度都有尾块。")
_EMPTY_GROUP = Text("Make the groups uneven, and one empty.", "各组大小不等，且包含空分组。")
_UNEVEN_GROUPS = Text("Make the groups uneven.", "各组大小不等。")


def _within(size: int, span: Span) -> int:
    return max(span.low, min(size, span.high or size))


def _shapes(subject: Subject, typical: Shape) -> Iterator[tuple[Shape, Text]]:
    dims, l1 = subject.problem.dims, subject.plan.l1._asdict()
    if all(span.is_fixed for span in dims.values()):
        yield typical, _ONLY
        return
    yield {name: span.low for name, span in dims.items()}, _LOWEST
    if any(span.high and not span.is_fixed for span in dims.values()):
        yield {name: span.high or span.low for name, span in dims.items()}, _HIGHEST
    yield typical, _TYPICAL
    whole = {name: round_up(span.low, l1.get(name, 1)) for name, span in dims.items()}
    if all(span.is_fixed or span.holds(whole[name]) for name, span in dims.items()):
        yield {name: _within(size, dims[name]) for name, size in whole.items()}, _WHOLE
    tails = {name: _within(size + 1, dims[name]) for name, size in whole.items()}
    yield {name: _within(size - (size % l1.get(name, 1) == 0), dims[name]) for name, size in tails.items()}, _TAILS


def probes(subject: Subject, typical: Shape) -> tuple[Probe, ...]:
    """Shapes that host tiling rejects are left out."""
    rules = [expression(guard.holds) for guard in guards_of(subject.kernel, subject.policy) if guard.domain]
    values = subject.values | {"cores": subject.problem.target.chip.cube_cores}
    group = subject.problem.group
    split = None if group is None else _EMPTY_GROUP if group.axis == "m" else _UNEVEN_GROUPS
    found: dict[tuple[int, ...], Probe] = {}
    for shape, purpose in _shapes(subject, typical):
        if all(evaluate(rule, {**values, **shape}) for rule in rules):
            found.setdefault(tuple(shape.values()), Probe(shape, sentences([purpose, split])))
    return tuple(found.values())
