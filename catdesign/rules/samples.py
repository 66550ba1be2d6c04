"""The shapes on which candidates are compared: a grid over the ranges, weighted to the typical shapes."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from catdesign.core.geometry import MAX_DIMENSION, Span
from catdesign.core.problem import Problem, Shape

Floats = NDArray[np.float64]
TYPICAL_SHARE = 0.75
# Keys divide only below the last cut. An open range is timed up to its nominal end.
FIRST_CUT, LAST_CUT = {"batch": 1}, 65536
NOMINAL_END = {"m": 16384, "n": 16384, "k": 16384, "batch": 64}


class Sample(NamedTuple):
    size: int
    cell: Span  # the sizes that it stands for; a key's boundary never falls inside a cell


class Grid(NamedTuple):
    """Every combination of the axes' samples. Flat arrays list them in C order."""

    axes: dict[str, list[Sample]]
    sizes: dict[str, Floats]
    lows: dict[str, Floats]
    highs: dict[str, Floats]
    weights: Floats

    @property
    def counts(self) -> tuple[int, ...]:
        return tuple(map(len, self.axes.values()))

    def shape_at(self, index: int) -> Shape:
        return {name: int(sizes[index]) for name, sizes in self.sizes.items()}


def _cuts(name: str, span: Span, end: int, ranged: int) -> list[int]:
    """Two an octave along a lone range, and fewer the more ranges there are."""
    first = FIRST_CUT.get(name, 16)
    powers = [first << shift for shift in range(0, LAST_CUT.bit_length(), max(1, ranged - 1))]
    cuts = powers if ranged > 1 else sorted({*powers, *(3 * power for power in powers)})
    return [cut for cut in cuts if span.low <= cut < min(end, LAST_CUT + 1)]


def _axis(name: str, span: Span, typical: set[int], ranged: int) -> list[Sample]:
    end = span.high or min(max(NOMINAL_END[name], 4 * span.low, *typical), MAX_DIMENSION)
    cuts = _cuts(name, span, end, ranged)
    samples = []
    for low, high in zip([span.low, *(cut + 1 for cut in cuts)], [*cuts, span.high], strict=True):
        cell, top = Span(low, high), min(high or end, max(low, 2 * LAST_CUT))
        # A size that is no power of two, so that no tile wins by dividing every sample.
        inner = math.isqrt(low * top) if ranged == 1 else top * 7 // 8
        inner = max(low, inner if name == "m" else inner // 16 * 16)
        sizes = {*((top, inner) if ranged == 1 else (inner if name == "m" else top,)), *filter(cell.holds, typical)}
        samples += [Sample(size, cell) for size in sorted(sizes)]
    return samples


def _overlap(first: Span, second: Span) -> Span:
    """Their nearest size if they have none in common; a guard then refuses the request."""
    low, highs = max(first.low, second.low), [span.high for span in (first, second) if span.high]
    return Span(low, max(low, min(highs)) if highs else None)


def sample_grid(problem: Problem) -> Grid:
    """K is no axis of its own beside the other edge of a square operand."""
    spans, tied = dict(problem.dims), {"a": "m", "b": "n"}.get(problem.square_operand or "")
    if tied:
        spans[tied] = _overlap(spans[tied], spans.pop("k"))
    ranged = sum(not span.is_fixed for span in spans.values())
    axes = {
        name: _axis(name, span, {shape[name] for shape in problem.typical if name in shape}, ranged)
        for name, span in spans.items()
    }
    axes |= {"k": [Sample(0, problem.dims["k"])]} if tied else {}
    places = np.indices([len(axis) for axis in axes.values()]).reshape(len(axes), -1)
    sizes, lows, highs = {}, {}, {}
    for (name, axis), place in zip(axes.items(), places, strict=True):
        columns = np.array([(size, cell.low, cell.high or MAX_DIMENSION) for size, cell in axis], dtype=float)
        sizes[name], lows[name], highs[name] = columns[place].T
    for values in (sizes, lows, highs) if tied else ():
        values["k"] = values[tied or "k"]
    weights = np.full(places.shape[1], 1 / places.shape[1])
    if problem.typical:
        named = [np.all([weights > 0, *(sizes[n] == size for n, size in s.items())], axis=0) for s in problem.typical]
        typical = np.mean([hits / max(hits.sum(), 1) for hits in named], axis=0)
        weights = (1 - TYPICAL_SHARE) * weights + TYPICAL_SHARE * typical
    return Grid(axes, sizes, lows, highs, weights)


def telling_sample(grid: Grid, members: NDArray[np.intp]) -> int:
    """The sample that speaks for a region: its heaviest, and among equals the middle one by work."""
    heaviest = members[grid.weights[members] >= grid.weights[members].max() * 0.999]
    work = np.prod([sizes[heaviest] for sizes in grid.sizes.values()], axis=0)
    return int(heaviest[np.argsort(work, kind="stable")[len(heaviest) // 2]])
