"""From a row of `sim --cases` to what the checks take. The row's example supplies whatever it leaves empty."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any, Literal, get_args

from catdesign.catalog.catalog import Catalog
from catdesign.catalog.model import ComponentKind, Example, Setup
from catdesign.core.chips import Target, parse_target
from catdesign.core.choice import Choice, Epilogue, Named, parse_named
from catdesign.core.dtypes import DType, parse_dtype
from catdesign.core.errors import Refusal
from catdesign.core.findings import Finding
from catdesign.core.formula import Node, parse_formula
from catdesign.core.geometry import Span, ceil_div, fixed, parse_swizzle, parse_tile
from catdesign.core.layouts import Layout, parse_layout
from catdesign.core.problem import (
    Group,
    Input,
    InputShape,
    Kind,
    Operand,
    Pin,
    Problem,
    Scale,
    Shape,
    Structure,
    dimension_names,
)
from catdesign.core.sizes import parse_size
from catdesign.core.text import Text
from catdesign.rules.checks import Subject
from catdesign.rules.completion import complete
from catdesign.rules.fusion.implied import stock_formula
from catdesign.rules.fusion.stages import GEMM, ONE_SOURCE, PER_TOKEN_950, VISITOR
from catdesign.rules.patterns import Pattern
from catdesign.rules.pins import resolve_pin
from catdesign.rules.recipes import Recipe, recipes_of

Row = Mapping[str, Any]  # the cells that are given, parsed
Hints = tuple[tuple[str, object], ...]


def _parse_padded(spelling: str) -> tuple[str, ...]:
    roles = sorted(set(re.findall(r"\w+", spelling.lower())))
    if roles != ["none"] and not set(roles) <= {"a", "b"}:
        raise ValueError(f"'{spelling[:40]}' names no operands; write a, b, 'a b' or none")
    return tuple(role for role in roles if role != "none")


COLUMNS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("soc", "arch", "example"), str),
    **dict.fromkeys(("kernel", "block", "policy", "scheduler"), parse_named),
    **dict.fromkeys(("dtype_a", "dtype_b", "dtype_c", "dtype_bias", "dtype_out"), parse_dtype),
    **dict.fromkeys(("layout_a", "layout_b", "layout_c"), parse_layout),
    **dict.fromkeys(("m", "n", "k", "batch", "groups", "cores", "splitk", "compute_length"), parse_size),
    **dict.fromkeys(("l1", "l0"), partial(parse_tile, least=0)),
    "swizzle": parse_swizzle,
    "formula": parse_formula,
    "padded": _parse_padded,
}
_INPUT_SHAPES: dict[str, InputShape] = {"x": "MN", "bias": "N", "alpha": "scalar", "beta": "scalar"}
_OWN_TILING_KERNELS: dict[str, Kind] = {"MLA": "mla", "FAI": "attention", "Conv2d": "conv2d", "ConvBias": "conv3d"}
_WRONG_ARCH = Text("{soc} is {arch}, not {given}.", "{soc} 的架构是 {arch}，而不是 {given}。")
_K_ZERO = Text(
    "With K = 0 nothing is multiplied, and the stale L0C is stored. Require K >= 1.",
    "K = 0 时不做乘法，写出的是 L0C 中的残留数据。请要求 K >= 1。",
)
_NO_KERNEL = Text("Example {name} holds no kernel that could be read.", "样例 {name} 中没有可读取的 Kernel。")


def own_tiling_kind(kernel: str | None) -> Kind | None:
    """The kind of an attention or convolution kernel."""
    return next((kind for word, kind in _OWN_TILING_KERNELS.items() if word in (kernel or "")), None)


def read_case(cells: Mapping[str, str], catalog: Catalog) -> Subject:
    """Raises ValueError for a row that is unusable, and Refusal for one that names what catlass lacks."""
    if cells.get("k") == "0":
        raise Refusal(Finding("k-zero", "error", _K_ZERO, about="k"))
    row = {column: _cell(column, text, catalog) for column, text in cells.items() if column in COLUMNS}
    example: Example | None = row.get("example")
    setup = _setup(example, row) if example else Setup(Choice())
    choice = _choice(row, setup, example)
    if kind := own_tiling_kind(choice.kernel):
        raise ValueError(f"{choice.kernel} is not a matrix product; check it with `catdesign new` and kind: {kind}")
    if row.keys() >= {"m", "n", "k"} and any(recipe.kind == "batched" for recipe in recipes_of(choice.kernel)):
        row.setdefault("batch", 1)
    target = _target(row, example, choice, catalog)
    is_bare = choice.epilogue is None
    facts = {
        "a.dtype": row.get("dtype_a") or setup.dtype_a,
        "b.dtype": row.get("dtype_b") or setup.dtype_b,
        "out.dtype": row.get("dtype_out")
        or (is_bare and _stores_output(setup) and row.get("dtype_c"))
        or setup.dtype_out,
        "a.layout": row.get("layout_a") or setup.layout_a,
        "b.layout": row.get("layout_b") or setup.layout_b,
    }
    problem = _problem(row, facts, choice, target)
    unknown = {fact for fact, value in facts.items() if not value} | {name for name in problem.dims if name not in row}
    choice = choice._replace(dtype_c=row.get("dtype_c") or _stock_dtype_c(setup, problem))
    if choice.dtype_bias and "bias" in problem.formula.input_names:
        choice = choice._replace(bias_input="bias")
    if has_empty_tile(choice):
        choice = complete(problem, choice._replace(l1=None), catalog)._replace(l1=choice.l1)
    else:
        choice = complete(problem, choice, catalog)
    if "compute_length" in row:
        if choice.epilogue is None:
            raise ValueError("compute_length needs an epilogue; name an example that has one")
        choice = choice._replace(epilogue=choice.epilogue._replace(compute_length=row["compute_length"]))
    return Subject(problem, choice._replace(padded=row.get("padded", choice.padded)), catalog, frozenset(unknown))


def has_empty_tile(choice: Choice) -> bool:
    """The headers can judge such a tile; nothing else can work with it."""
    return 0 in (*(choice.l1 or ()), *(choice.l0 or ()))


def has_graph(choice: Choice) -> bool:
    return choice.epilogue is not None and choice.epilogue.policy.name == VISITOR


def shape_of(subject: Subject) -> Shape | None:
    """None unless every size is given."""
    dims = subject.problem.dims
    return None if subject.unknown & dims.keys() else {name: span.low for name, span in dims.items()}


@lru_cache(maxsize=8192)
def _cell(column: str, text: str, catalog: Catalog) -> Any:
    try:
        value = COLUMNS[column](text)
    except ValueError as error:
        raise ValueError(f"{column}: {error}") from None
    if column == "example":
        return find_example(value, catalog)
    if isinstance(value, Named) and not catalog.find(value.name):
        kind = next(kind for kind in get_args(ComponentKind) if kind == column)
        return value._replace(name=_spelt_as_in_catlass(value.name, kind, catalog))
    return value


def _spelt_as_in_catlass(name: str, kind: ComponentKind, catalog: Catalog) -> str:
    """A name that catlass lacks is kept, for the checks to report."""
    return next((c.name for c in catalog.components if c.kind == kind and c.name.lower() == name.lower()), name)


def find_example(typed: str, catalog: Catalog) -> Example:
    """By name, path or number. Raises Refusal unless it holds a kernel."""
    # A spreadsheet drops the leading zero of an example's number.
    example = catalog.find_example(typed) or catalog.find_example(
        resolve_pin(Pin(example=typed.zfill(2)), catalog).example or ""
    )
    if not (example and example.kernels):
        raise Refusal(Finding("not-implemented", "error", _NO_KERNEL.fill(name=typed), about="example"))
    return example


def _operations(formula: Node) -> set[str]:
    return {node.op for node in formula.walk()}


def _side(row: Row) -> Literal["left", "right"]:
    """Of the square operand, as the policy's name or else the sizes tell."""
    if "policy" in row and row["policy"].name.endswith(("Left", "Right")):
        return "left" if row["policy"].name.endswith("Left") else "right"
    return "right" if row.get("m") != row.get("k") == row.get("n") else "left"


def _shape_hints(row: Row) -> Hints:
    """Answers that choose among the recipes of one example."""
    return ("structure.side", _side(row)), ("shape.m", int(row.get("m") == 1 != row.get("n")))


def _likeness(setup: Setup, row: Row) -> tuple[bool, ...]:
    """An example may instantiate several kernels; the row's cells say which is meant."""
    choice, formula = setup.choice, row.get("formula")
    names = {"kernel": choice.kernel, "policy": choice.policy and choice.policy.name, "scheduler": choice.scheduler}
    return (
        *(column in row and row[column].name == name for column, name in names.items()),
        bool(choice.policy and choice.policy.name.lower().endswith(_side(row))),
        bool(formula and _operations(formula) == _operations(stock_formula(choice, setup.dtype_out or DType.FP16)[0])),
        *(getattr(setup, column) is row.get(column, "") for column in ("dtype_a", "layout_a", "layout_b")),
        *(getattr(choice, column) == row.get(column, "") for column in ("l1", "swizzle")),
        bool(recipes_of(choice.kernel)),
    )


def _setup(example: Example, row: Row) -> Setup:
    """What the scan could not resolve, such as tiles that are chosen at run time, comes from the example's recipe."""
    setup = max(example.setups, key=lambda each: _likeness(each, row), default=Setup(Choice(example.kernels[0])))
    recipe = _recipe(setup.choice.kernel, example.arch, example.name, _shape_hints(row))
    if recipe is None:
        return setup
    if recipe.vector_operand == "a" and setup.layout_a and setup.layout_b is Layout.VECTOR:
        setup = setup._replace(layout_a=Layout.VECTOR, layout_b=setup.layout_a.transposed)
    (a, b, out), (l1, l0), choice = recipe.forms[0], recipe.tiles or (None, None), setup.choice
    choice = choice._replace(policy=choice.policy or recipe.policy, l1=choice.l1 or l1, l0=choice.l0 or l0)
    if recipe.kernel.cube_dtypes:  # the scan saw the operands after the prologue
        setup = setup._replace(dtype_a=None, dtype_b=None, layout_b=None)
    return Setup(
        choice,
        setup.dtype_a or a.dtypes[0],
        setup.layout_a or a.layouts[0],
        setup.dtype_b or b.dtypes[0],
        setup.layout_b or b.layouts[0],
        setup.dtype_out or out.dtypes[0],
    )


def _choice(row: Row, setup: Setup, example: Example | None) -> Choice:
    stock = setup.choice
    given = {name: row[name] for name in ("policy", "l1", "l0", "layout_c", "dtype_bias", "splitk") if name in row}
    given |= {name: row[name].name for name in ("kernel", "block", "scheduler") if name in row}
    if "policy" in row and stock.policy and row["policy"].name != stock.policy.name:
        stock = stock._replace(block=None, tile_copy=None if not stock.store_relu else stock.tile_copy)
    if "formula" in row and has_graph(stock):
        # The example's nodes and compute length are those of its own formula.
        stock = stock._replace(epilogue=stock.epilogue and Epilogue(stock.epilogue.policy))
    if "l1" in row and stock.epilogue and stock.epilogue.policy.name in (GEMM, PER_TOKEN_950):
        # Examples 15, 16 and 47 work their epilogue's size out from the L1 tile; the others write a number.
        stock = stock._replace(epilogue=stock.epilogue._replace(compute_length=None, tile=None))
    swizzle = row.get("swizzle")
    if swizzle is None and "scheduler" in row and "".join(row["scheduler"].args).isdigit():
        swizzle = parse_swizzle("x".join([*row["scheduler"].args, "0"][:2]))
    # An example that has several swizzles picks one by the shape, as `complete` does.
    if swizzle is None and example and len({each.choice.swizzle for each in example.setups}) == 1:
        swizzle = stock.swizzle
    return stock._replace(**given, swizzle=swizzle, padded=(), example=example.name if example else None)


def _target(row: Row, example: Example | None, choice: Choice, catalog: Catalog) -> Target:
    spelling = row.get("soc") or row.get("arch") or (example and example.arch)
    if not spelling:
        policy = catalog.find(choice.policy.name) if choice.policy else None
        archs = [*(choice.policy.args if choice.policy else ()), *(policy.archs if policy else ())]
        known = [arch for arch in archs if arch in catalog.buffers]
        if not known or (len(known) > 1 and known[0] not in (choice.policy.args if choice.policy else ())):
            raise ValueError("soc: missing. Give a chip such as Ascend910B3, an arch or an example")
        spelling = known[0]
    target = _parse_target(spelling, row.get("cores"))
    if "arch" in row and _parse_target(row["arch"], None).arch != target.arch:
        message = _WRONG_ARCH.fill(soc=target.name, arch=target.arch, given=row["arch"])
        raise Refusal(Finding("arch-mismatch", "error", message, about="soc"))
    return target


_parse_target = lru_cache(maxsize=256)(parse_target)


def _stores_output(setup: Setup) -> bool:
    return setup.choice.dtype_c is setup.dtype_out


def _stock_dtype_c(setup: Setup, problem: Problem) -> DType | None:
    """The example's C type in the same role: the output's, which `complete` fills in, or the accumulator's."""
    stock = setup.choice.dtype_c
    if _stores_output(setup):
        return stock if problem.out.dtype is stock and problem.a.dtype is setup.dtype_a else None
    return problem.a.dtype.accumulator if setup.dtype_a and stock is setup.dtype_a.accumulator else stock


@lru_cache(maxsize=256)
def _recipe(kernel: str | None, arch: str | None, example: str | None, hints: Hints) -> Recipe | None:
    def likeness(recipe: Recipe) -> tuple[int, ...]:
        agreeing = sum(value in recipe.when.get(answer, ()) for answer, value in hints)
        return recipe.arch == arch, recipe.example == example, agreeing

    return max(recipes_of(kernel), key=likeness, default=None)


def _stock_scale(pattern: Pattern) -> Scale | None:
    per: Any = pattern.granularities[0]
    dtype = next(iter(pattern.scale_dtypes), DType.E8M0 if per == "mx" else DType.FP32)
    return None if per == "none" else Scale(per, dtype, next(iter(pattern.scale_sizes), None))


def _problem(row: Row, facts: Row, choice: Choice, target: Target) -> Problem:
    """What a row cannot say (scales, the group list, the triangle) is what the kernel's recipe takes first."""
    a = Operand(facts["a.dtype"] or DType.FP16, facts["a.layout"] or Layout.ROW)
    b = Operand(facts["b.dtype"] or a.dtype, facts["b.layout"] or Layout.ROW)
    out = Operand(facts["out.dtype"] or (DType.INT32 if a.dtype.is_integer else a.dtype), choice.layout_c)
    recipe = _recipe(choice.kernel, target.arch, choice.example, _shape_hints(row))
    kind: Kind = recipe.kind if recipe else "grouped" if "groups" in row else "batched" if "batch" in row else "matmul"
    for column, its_kind in (("groups", "grouped"), ("batch", "batched")):
        if row.get(column, 1) > 1 and kind != its_kind:
            raise ValueError(f"{column}: {choice.kernel or 'the row'} is not {its_kind}; leave it empty")
    stock = {answer: accepted[0] for answer, accepted in (recipe.when if recipe else {}).items()}

    def section(name: str) -> dict[str, Any]:
        return {answer.partition(".")[2]: value for answer, value in stock.items() if answer.startswith(f"{name}.")}

    group = Group(**{**section("group"), "count": row.get("groups", 1)}) if kind == "grouped" else None
    sizes = {name: row.get(name) for name in dimension_names(kind)}
    if group and group.axis == "free" and "m" in row:
        sizes["m"] = ceil_div(row["m"], group.count)
    dims = {name: fixed(size) if size else Span() for name, size in sizes.items()}
    formula, inputs = _formula(row, choice, out.dtype)
    structure = (
        Structure(**{"side": _side(row), **section("structure")}) if kind in ("symm", "trmm", "sparse") else None
    )
    problem = Problem(target, a, b, out, dims, kind, formula, inputs, group=group, structure=structure)
    if recipe is None:
        return problem
    form = min(recipe.forms, key=lambda form: sum(miss.aspect == "dtype" for miss in form.mismatches(problem)))
    a, b, out = (each._replace(scale=_stock_scale(pattern)) for each, pattern in zip((a, b, out), form, strict=True))
    return problem._replace(a=a, b=b, out=out)


def _formula(row: Row, choice: Choice, dtype_out: DType) -> tuple[Node, tuple[Input, ...]]:
    formula, inputs = stock_formula(choice, dtype_out)
    if "formula" not in row:
        return formula, tuple(inputs)
    stock = {each.name: each for each in inputs}

    def described(name: str) -> Input:
        if name not in _INPUT_SHAPES:
            raise ValueError(f"formula: '{name}' is not an input here; use x (M x N), bias (length N), alpha or beta")
        dtype = choice.dtype_bias if name == "bias" else None
        # For a single row, a bias is the whole matrix that the one-source epilogue reads.
        is_whole = (
            name == "bias" and row.get("m") == 1 and choice.epilogue and choice.epilogue.policy.name == ONE_SOURCE
        )
        shape = "MN" if is_whole else _INPUT_SHAPES[name]
        return Input(name, shape, dtype or (stock[name].dtype if name in stock else dtype_out))

    return row["formula"], tuple(map(described, row["formula"].input_names))
