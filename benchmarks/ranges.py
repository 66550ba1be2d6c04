"""What a few TilingKeys lose against designing for each shape alone, by the latency model.

Run from the checkout: python -m benchmarks.ranges
"""

import math
import random
import statistics

from catdesign.catalog.loading import builtin_catalog
from catdesign.core.chips import parse_target
from catdesign.core.dtypes import DType
from catdesign.core.geometry import Span, fixed, round_up
from catdesign.core.layouts import Layout
from catdesign.core.problem import Operand, Problem, Request
from catdesign.rules.pipeline import design
from catdesign.rules.planning import plan_for
from catdesign.sim.latency import timing

REQUESTS_PER_ROW, SHAPES_PER_REQUEST = 12, 20
WEIGHT_SIZES = (768, 1024, 2048, 4096, 5120, 7168, 13824)


def branches(problem: Problem):
    return design(Request("catlass_op", (problem,), "."), builtin_catalog()).branches


def draw(name: str, span: Span, rng: random.Random) -> int:
    """Log-uniform; N and K are multiples of 64, as weights' sizes are."""
    size = round(math.exp(rng.uniform(math.log(span.low), math.log(span.high))))
    return size if name == "m" or span.is_fixed else round_up(size, 64)


def losses(ranged: str, rng: random.Random):
    for _ in range(REQUESTS_PER_ROW):
        dims = {
            name: Span(1 if name == "m" else 64, 8192) if name in ranged else fixed(rng.choice(WEIGHT_SIZES))
            for name in "mnk"
        }
        half, weight = Operand(DType.BF16), Operand(DType.BF16, rng.choice((Layout.ROW, Layout.COL)))
        problem = Problem(parse_target(rng.choice(("910B3", "910B2", "950PR_9589"))), half, weight, half, dims)
        keys = branches(problem)
        for _ in range(SHAPES_PER_REQUEST):
            shape = {name: draw(name, span, rng) for name, span in dims.items()}
            [key] = [each for each in keys if all(each.problem.dims[name].holds(shape[name]) for name in shape)]
            [alone] = branches(problem._replace(dims={name: fixed(size) for name, size in shape.items()}))
            yield timing(plan_for(key.problem, key.choice, builtin_catalog()), shape).time_us / alone.timing.time_us - 1


if __name__ == "__main__":
    print("| Ranged up to 8192 | Mean loss |\n|---|---|")
    for ranged in ("m", "mn", "mnk"):
        print(f"| {', '.join(ranged.upper())} | {statistics.mean(losses(ranged, random.Random(0))):.1%} |")
