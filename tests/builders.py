"""Short ways to make the shared records."""

from catdesign.core.chips import parse_target
from catdesign.core.dtypes import parse_dtype
from catdesign.core.formula import parse_formula
from catdesign.core.geometry import Span, fixed
from catdesign.core.layouts import parse_layout
from catdesign.core.problem import Input, Operand, Problem, Scale


def operand(words):
    """`fp16`, `fp16 col` or `int8 row token fp32`."""
    dtype, layout, per, scale_dtype = [*words.split(), None, None, None][:4]
    scale = Scale(per, parse_dtype(scale_dtype)) if per else None
    return Operand(parse_dtype(dtype), parse_layout(layout or "row"), scale)


def problem(soc="Ascend910B3", a="fp16", b=None, out=None, formula="a @ b", inputs=None, shape=None, **more):
    """`inputs` is like {"bias": "N fp16"}; a size in `shape` is a number or a (low, high) pair."""
    sizes = shape or {"m": 2048, "n": 4096, "k": 1024}
    dtype = a.split()[0]
    return Problem(
        target=parse_target(soc),
        a=operand(a),
        b=operand(b or dtype),
        out=operand(out or dtype),
        dims={name: fixed(size) if isinstance(size, int) else Span(*size) for name, size in sizes.items()},
        formula=parse_formula(formula),
        inputs=tuple(Input(name, w.split()[0], parse_dtype(w.split()[1])) for name, w in (inputs or {}).items()),
        **more,
    )
