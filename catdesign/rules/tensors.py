"""The operator's tensors and attributes, as a caller stores them."""

from collections.abc import Callable, Iterator, Sequence

from catdesign.core.design import Attribute, Table, Tensor
from catdesign.core.dtypes import DType
from catdesign.core.layouts import Layout
from catdesign.core.problem import Operand, Problem
from catdesign.core.text import Text, neutral, sentences

_TRANSPOSED = (Layout.COL, Layout.NZ, Layout.W4NZ)
_AXES = {"a": ("M", "K"), "b": ("K", "N"), "out": ("M", "N")}
_DESCRIPTIONS = {
    "a": Text("The left matrix.", "左矩阵。"),
    "b": Text("The right matrix.", "右矩阵。"),
    "out": Text("The result.", "计算结果。"),
}
_INPUT_SHAPES = {
    "MN": (("M", "N"), Text("One value for each element of the product.", "与矩阵乘结果逐元素对应。")),
    "N": (("N",), Text("One value for each column.", "每列一个值，沿 M 广播。")),
    "M": (("M",), Text("One value for each row.", "每行一个值，沿 N 广播。")),
}
_SCALE_AXES = {
    "tensor": ("1",),
    "token": ("M",),
    "channel": ("N",),
}
_SCALE = Text("The scales of `{name}`, per {per}.", "`{name}` 的量化系数，粒度为 per-{per}。")
_GROUP_LISTS = {
    "cumsum": Text("Running totals of the groups' {axis}.", "各组 {axis} 的累加和。"),
    "counts": Text("Each group's {axis}.", "各组的 {axis} 大小。"),
}
_ROW_STRIDE = Text("Row stride {ld} elements.", "行跨度为 {ld} 个元素。")


def _operand(problem: Problem, role: str) -> Operand:
    operand: Operand = getattr(problem, role)
    return operand


def _leading_axes(problem: Problem, role: str) -> tuple[str, ...]:
    if "batch" in problem.dims:
        return () if _operand(problem, role).batch_stride == 0 else ("batch",)
    if problem.group and {"m": "b", "k": "out"}.get(problem.group.axis, role) == role:
        return ("G",)
    return ()


def stored_shape(problem: Problem, role: str) -> str:
    operand, (rows, columns) = _operand(problem, role), _AXES[role]
    if role == "out" and any(node.op == "swiglu" for node in problem.formula.walk()):
        columns = "N/2"
    if operand.layout in _TRANSPOSED:
        rows, columns = columns, rows
    axes: tuple[str, ...] = (rows, columns)
    if not operand.layout.is_nd:
        width = 256 // operand.dtype.bits
        axes = (f"ceil({columns}/{width})", f"ceil({rows}/16)", "16", str(width))
    return _shape_text((*_leading_axes(problem, role), *axes))


def _shape_text(axes: Sequence[str]) -> str:
    return f"[{', '.join(axes)}]"


def _tensor(
    name: str, variants: Sequence[Problem], form: Callable[[Problem], tuple[DType, Layout, str]], description: Text
) -> Tensor:
    dtypes, layouts, shapes = zip(*map(form, variants), strict=True)
    formats = tuple("ND" if layout.is_nd else "FRACTAL_NZ" for layout in layouts)
    role = "output" if name.startswith("out") and name in ("out", "out_scale") else "input"
    return Tensor(
        name,
        role,
        dtypes,
        formats,
        tuple(layout.cpp for layout in layouts),
        " / ".join(dict.fromkeys(shapes)),
        description,
    )


def _matrix(role: str, variants: Sequence[Problem]) -> Tensor:
    def form(problem: Problem) -> tuple[DType, Layout, str]:
        operand = _operand(problem, role)
        return operand.dtype, operand.layout, stored_shape(problem, role)

    ld = _operand(variants[0], role).ld
    return _tensor(role, variants, form, sentences([_DESCRIPTIONS[role], _ROW_STRIDE.fill(ld=ld) if ld else None]))


def _scales(role: str, variants: Sequence[Problem]) -> Iterator[Tensor]:
    def form(problem: Problem) -> tuple[DType, Layout, str]:
        scale = _operand(problem, role).scale
        assert scale is not None
        return scale.dtype, Layout.VECTOR, _shape_text((*_leading_axes(problem, role), *_SCALE_AXES.get(scale.per, ())))

    if scale := _operand(variants[0], role).scale:
        yield _tensor(f"{role}_scale", variants, form, _SCALE.fill(name=role, per=scale.per))


def _input(name: str, variants: Sequence[Problem]) -> Tensor:
    first = variants[0].input(name)
    axes, description = _INPUT_SHAPES[first.shape]
    layout, leading = (Layout.ROW, _leading_axes(variants[0], "out")) if first.shape == "MN" else (Layout.VECTOR, ())
    tensor = _tensor(
        name, variants, lambda p: (p.input(name).dtype, layout, _shape_text((*leading, *axes))), description
    )
    return tensor._replace(in_place=first.in_place)


def tensors(variants: Sequence[Problem]) -> Iterator[Tensor]:
    first = variants[0]
    yield from (_matrix(role, variants) for role in "ab")
    yield from (tensor for role in "ab" for tensor in _scales(role, variants))
    yield from (_input(extra.name, variants) for extra in first.inputs if extra.shape != "scalar")
    if (group := first.group) and group.list:
        description = _GROUP_LISTS[group.list].fill(axis=group.axis.upper())
        yield _tensor("group_list", variants, lambda _: (group.dtype, Layout.VECTOR, "[G]"), description)
    yield _matrix("out", variants)
    yield from _scales("out", variants)


def attributes(variants: Sequence[Problem]) -> Iterator[Attribute]:
    """A transpose is an attribute only where the variants differ in it."""
    for role in "ab":
        flags = tuple(_operand(problem, role).layout in _TRANSPOSED for problem in variants)
        if len(set(flags)) > 1:
            stored = Text("`{role}` is stored as {shape}.", "`{role}` 按 {shape} 存放。")
            yield Attribute(
                f"transpose_{role}", "bool", False, stored.fill(role=role, shape=_shape_text(_AXES[role][::-1])), flags
            )
    for extra in variants[0].inputs:
        if extra.shape == "scalar":
            described = Text("A scalar of the formula, used as {dtype}.", "公式中的标量，按 {dtype} 参与计算。")
            yield Attribute(
                extra.name, "int" if extra.dtype.is_integer else "float", None, described.fill(dtype=extra.dtype)
            )


def dimension_map(variants: Sequence[Problem]) -> Table:
    """How host tiling reads M, N and K from the stored shapes."""
    flagged = {attribute.name for attribute in attributes(variants)}
    rows: dict[tuple[Text | str | None, ...], None] = {}
    for role in "ab":
        for problem in variants:
            layout, flag = _operand(problem, role).layout, f"transpose_{role}"
            transposed = layout in _TRANSPOSED
            first, second = _AXES[role][::-1] if transposed else _AXES[role]
            origin = "" if layout.is_nd else "origin "
            reading = f"{first} = {origin}dim[-2], {second} = {origin}dim[-1]"
            attribute = f"{flag} = {str(transposed).lower()}" if flag in flagged else None
            rows[role, attribute, layout.cpp, stored_shape(problem, role), reading] = None
    columns = (
        Text("Tensor", "张量"),
        Text("Attribute", "属性"),
        Text("catlass tag", "catlass 布局"),
        Text("Stored as", "存放形状"),
        neutral("M, N, K"),
    )
    return Table(Text("From stored shapes to M, N and K", "存放形状与 M、N、K 的对应关系"), columns, tuple(rows))
