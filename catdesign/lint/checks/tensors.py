"""The table of inputs and outputs against the types that the block and the epilogue are given."""

from collections.abc import Iterator

from catdesign.core.findings import Finding
from catdesign.core.layouts import Layout
from catdesign.lint.branches import Branch
from catdesign.lint.codes import IO_TABLE
from catdesign.lint.facts import VOID
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found
from catdesign.lint.subjects import stated_dtypes, stated_layouts
from catdesign.rules.recipes import Kernel, tables

_FIX = "Make the two agree."


def tensor_findings(document: Document, branch: Branch) -> Iterator[Finding]:
    kernel = tables().kernels.get(branch.value("kernel") or "")
    is_stock = not branch.value("custom kernel") and (kernel or not (branch.value("kernel") or document.adds_code))
    if not is_stock:
        return
    for role in "ab":
        if not (kernel and (kernel.cube_dtypes or kernel.flow.get("scaling") == "prologue")):
            yield from _dtypes(document, branch, role, role)
            yield from _layouts(document, branch, role)
    has_epilogue = branch.value("epilogue") not in (VOID, None) or branch.value("epilogue_tile")
    if "d.dtype" in branch.facts and not document.mentions("second_pass"):
        yield from _dtypes(document, branch, "out", "d")
    elif kernel and not (has_epilogue or _converts_c(kernel) or document.adds_code):
        yield from _dtypes(document, branch, "out", "c")
    bias = next((tensor for tensor in document.tensors if tensor.name.lower() == "bias"), None)
    given = branch.value("bias.dtype")
    if bias and bias.dtypes and given and set(given).isdisjoint(bias.dtypes):
        message = f"{bias.name} is {_listed(bias.dtypes)} here, but BiasType on line {branch.facts['bias.dtype'].said.line} is {_listed(given)}."
        yield found(IO_TABLE, bias.line, message, _FIX)


def _converts_c(kernel: Kernel) -> bool:
    return bool(kernel.epilogues or kernel.splits_k or kernel.accumulates_in_workspace)


def _listed(values: tuple[object, ...]) -> str:
    return " or ".join(dict.fromkeys(value.cpp if isinstance(value, Layout) else str(value) for value in values))


def _dtypes(document: Document, branch: Branch, role: str, letter: str) -> Iterator[Finding]:
    outer, inner = stated_dtypes(document, branch, role), branch.value(f"{letter}.dtype")
    if outer and inner and set(outer).isdisjoint(inner):
        tensor, line = document.operands[role], branch.facts[f"{letter}.dtype"].said.line
        message = (
            f"{tensor.name} is {_listed(outer)} here, but {letter.upper()}Type on line {line} is {_listed(inner)}."
        )
        stored = f"{branch.value('kernel')} stores the block's C straight into the output; give both one type."
        yield found(IO_TABLE, tensor.line, message, stored if letter == "c" else _FIX)


def _layouts(document: Document, branch: Branch, role: str) -> Iterator[Finding]:
    outer, inner = stated_layouts(document, branch, role), branch.value(f"{role}.layout")
    kernel = tables().kernels.get(branch.value("kernel") or "")
    if not (outer and inner) or not set(outer).isdisjoint(inner):
        return
    tensor = document.operands[role]
    is_repacked = not all(layout.is_nd for layout in inner) and (kernel is None or kernel.padding)
    # A row-major [N, K] is the column-major K x N that the block reads.
    is_transposed = (
        tensor.dims[-2:] != {"a": ("m", "k"), "b": ("k", "n")}[role] and Layout.ROW in outer and Layout.COL in inner
    )
    if not (is_repacked or is_transposed or document.mentions("transposes") or Layout.VECTOR in (*outer, *inner)):
        line = branch.facts[f"{role}.layout"].said.line
        message = f"{tensor.name} is {_listed(outer)} here, but {role.upper()}Type on line {line} is {_listed(inner)}."
        yield found(IO_TABLE, tensor.line, message, _FIX)


def shape_findings(document: Document) -> Iterator[Finding]:
    """Only shapes that are written in M, N and K alone are judged."""
    for role, axes in (("a", "km"), ("b", "kn"), ("out", "mn")):
        tensor = document.operands.get(role)
        if (
            tensor
            and len(tensor.dims) == 2
            and set(tensor.dims) <= set("mnk")
            and len(set(tensor.dims)) == 2
            and len(document.operands) == 3
        ):
            if "".join(sorted(tensor.dims)) != axes:
                message = f"{tensor.name} has the shape ({', '.join(tensor.dims).upper()}), which does not fit M x K times K x N."
                yield found(IO_TABLE, tensor.line, message)
