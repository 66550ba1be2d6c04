"""The sizes that an estimate is made for, and the arithmetic that the model shares.

Sizes are held as floats, which are exact for any uint32 and cannot overflow in products. The model uses only operations
that IEEE 754 rounds exactly, so every machine gives the same result.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from catdesign.sim.plan import Plan

Values: TypeAlias = Any  # a number or an array of numbers; all of them broadcast against each other


class Points(NamedTuple):
    """Shapes, and the tiles to try on them. A field left as None is the plan's."""

    m: Values
    n: Values
    k: Values
    batch: Values = 1
    m1: Values = None
    n1: Values = None
    k1: Values = None
    m0: Values = None
    n0: Values = None
    k0: Values = None
    splitk: Values = None
    offset: Values = None
    direction: Values = None


def resolve(plan: Plan, points: Points) -> Points:
    """Every field as floats, with equal groups turned into a batch."""
    defaults = (None, None, None, 1, *plan.l1, *plan.l0, plan.splitk, *plan.swizzle)
    given = (default if value is None else value for value, default in zip(points, defaults, strict=True))
    sizes = Points(*(float(value) if isinstance(value, int) else np.asarray(value, float) for value in given))
    group = plan.problem.group
    if group is None:
        return sizes
    if group.axis == "free":
        return sizes._replace(batch=float(group.count))
    total = sizes.k if group.axis == "k" else sizes.m
    filled = np.minimum(total, group.count)
    share = np.ceil(total / filled)
    return sizes._replace(k=share, batch=filled) if group.axis == "k" else sizes._replace(m=share, batch=filled)


def pieces(size: Values, piece: Values) -> Values:
    return np.ceil(size / piece)


def fraction(value: Values) -> Values:
    return np.minimum(np.maximum(value, 0.0), 1.0)
