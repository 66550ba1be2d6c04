"""Which answers an operator needs, and which answers contradict each other."""

from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from catdesign.core.chips import find_target
from catdesign.core.geometry import Span
from catdesign.core.layouts import Layout
from catdesign.core.problem import Kind, dimension_names
from catdesign.request.models import AnswerFile
from catdesign.request.names import input_name_fault

MAX_VARIANTS = 64
ATTENTION_KINDS = ("attention", "mla")
CONV_AXES = {"conv2d": 2, "conv3d": 3}
OPERANDS = ("a", "b", "out")
_MX_GROUP = 32

_OF_MATRICES = "a.dtype a.layout b.dtype b.layout out.dtype"
_OF_ATTENTION = "qkv.dtype out.dtype attention.heads attention.qk_dim attention.v_dim attention.mask"
_NEEDED: dict[Kind, str] = {
    "matmul": _OF_MATRICES,
    "batched": _OF_MATRICES,
    "grouped": f"{_OF_MATRICES} group.count group.axis",
    "symm": f"{_OF_MATRICES} structure.side structure.triangle",
    "trmm": f"{_OF_MATRICES} structure.side structure.triangle",
    "sparse": f"{_OF_MATRICES} structure.sparsity",
    "attention": f"{_OF_ATTENTION} attention.kv_heads",
    "mla": f"{_OF_ATTENTION} attention.rope_dim",
    "conv2d": f"{_OF_MATRICES} conv.filter conv.stride conv.pad",
    "conv3d": f"{_OF_MATRICES} conv.filter conv.stride conv.pad",
}
# The first entry that starts a key gives the kinds that it applies to.
_ONLY_FOR: dict[str, tuple[str, ...]] = {
    **{f"{operand}.batch_stride": ("batched",) for operand in OPERANDS},
    **{f"{operand}.": tuple(kind for kind in _NEEDED if kind not in ATTENTION_KINDS) for operand in "ab"},
    **dict.fromkeys(("qkv.", "attention."), ATTENTION_KINDS),
    **dict.fromkeys(("structure.transpose", "structure.unit_diagonal"), ("trmm",)),
    "structure.sparsity": ("sparse",),
    "structure.": ("symm", "trmm"),
    "group.": ("grouped",),
    "conv.": tuple(CONV_AXES),
}


class Fault(NamedTuple):
    key: str
    message: str
    is_missing: bool = False


def needed_keys(file: AnswerFile) -> list[str]:
    """The keys without which the numbers would have to be guessed, given the answers so far."""
    keys = ["op_name", "soc", *_NEEDED[file.kind or "matmul"].split()]
    if file.kind == "grouped" and file.at("group.axis") != "free":
        keys.append("group.list")
    for operand in OPERANDS:
        per = file.at(f"{operand}.scale.per")
        if file.at(f"{operand}.scale") and per != "none":
            is_sized = per in ("group", "block") and operand != "out"
            parts = {"per": True, "dtype": per != "mx", "size": is_sized}
            keys += [f"{operand}.scale.{part}" for part, is_needed in parts.items() if is_needed]
    names = file.formula.input_names if file.formula else ()
    return keys + [f"inputs.{name}.{part}" for name in names for part in ("shape", "dtype")]


def why_unused(key: str, file: AnswerFile) -> str | None:
    """Why an answer would have no effect. Dropping one in silence could hide a wrong request."""
    kind = file.kind or "matmul"
    section, _, rest = key.partition(".")
    kinds = next((kinds for start, kinds in _ONLY_FOR.items() if key.startswith(start)), None)
    if kinds and kind not in kinds and not (kind == "symm" and file.at(key) is False):
        return f"does not apply to kind {kind}; remove it, or set kind to {' or '.join(kinds[:3])}"
    if section == "shape" and rest not in dimension_names(kind):
        return f"kind {kind} has the dimensions {', '.join(dimension_names(kind))}; remove it, or change kind"
    if section == "inputs" and rest.partition(".")[0] not in (file.formula.input_names if file.formula else ()):
        return "the formula does not use this input; add it to the formula, or remove it"
    if key == "group.list" and file.at("group.axis") == "free":
        return "groups of free shapes have no group list; remove it"
    if rest.startswith("scale.") and rest != "scale.per" and file.at(f"{section}.scale.per") == "none":
        return f"{section}.scale.per is none; remove it"
    if rest == "scale.size" and file.at(f"{section}.scale.per") in ("tensor", "token", "channel"):
        return "applies only to a scale per group or per block; remove it"
    return None


def dtype_lists(file: AnswerFile) -> dict[str, tuple[object, ...]]:
    tensors = ["a", "a.scale", "b", "b.scale", "qkv", "out", "out.scale", *(f"inputs.{n}" for n in file.inputs or ())]
    return {f"{tensor}.dtype": dtypes for tensor in tensors if (dtypes := file.at(f"{tensor}.dtype"))}


def conflicts(file: AnswerFile) -> Iterator[Fault]:
    """Faults that no chip and no catlass could put right."""
    for check in (_cores, _lists, _formula, _sizes, _strides):
        yield from check(file)


def _cores(file: AnswerFile) -> Iterator[Fault]:
    try:
        find_target(file.soc or "", file.cores)
    except ValueError as error:
        yield Fault("cores", str(error))


def _lists(file: AnswerFile) -> Iterator[Fault]:
    lists = {key: dtypes for key, dtypes in dtype_lists(file).items() if len(dtypes) > 1}
    first = next(iter(lists), "")
    count = len(lists.get(first, "1"))
    for key, dtypes in lists.items():
        if len(dtypes) != count:
            yield Fault(
                key, f"lists {len(dtypes)} types and {first} lists {count}; lists pair up, so give 1 or {count}"
            )
    layouts = {f"{operand}.layout": file.at(f"{operand}.layout") or (None,) for operand in OPERANDS}
    for key, listed in layouts.items():
        if len(set(listed)) < len(listed):
            yield Fault(key, "repeats a layout; layout lists multiply, so name each once")
    if (total := count * prod(map(len, layouts.values()))) > MAX_VARIANTS:
        yield Fault("a.layout", f"the lists make {total} combinations, over the limit of {MAX_VARIANTS}; shorten them")
    for operand in OPERANDS:
        if file.at(f"{operand}.scale.per") == "mx" and file.at(f"{operand}.scale.size") not in (None, _MX_GROUP):
            yield Fault(f"{operand}.scale.size", f"an MX scale always covers {_MX_GROUP} values; remove it")


def _formula(file: AnswerFile) -> Iterator[Fault]:
    if file.formula is None:
        return
    is_conv = any(node.op == "product" and node.name for node in file.formula.walk())
    if is_conv != (file.kind in CONV_AXES):
        yield Fault("formula", f"the product of kind {file.kind or 'matmul'} is {'a @ b' if is_conv else 'conv(a, b)'}")
    yield from (Fault("formula", fault) for name in file.formula.input_names if (fault := input_name_fault(name)))
    overwritten = [name for name, extra in (file.inputs or {}).items() if extra.in_place]
    for name in overwritten:
        dtypes = [set(file.at(key) or ()) for key in (f"inputs.{name}.dtype", "out.dtype")]
        if name != overwritten[0]:
            yield Fault(f"inputs.{name}.in_place", f"the output already overwrites {overwritten[0]}; keep one")
        elif file.at(f"inputs.{name}.shape") not in (None, "MN") or (all(dtypes) and dtypes[0] != dtypes[1]):
            yield Fault(f"inputs.{name}.in_place", "needs an input with the output's shape (MN) and dtype")


def _sizes(file: AnswerFile) -> Iterator[Fault]:
    kind = file.kind or "matmul"
    for shape in file.typical or ():
        for name, size in shape.items():
            span = file.at(f"shape.{name}") or Span()
            if name not in dimension_names(kind):
                yield Fault("typical", f"kind {kind} has the dimensions {', '.join(dimension_names(kind))}, not {name}")
            elif not span.holds(size):
                yield Fault("typical", f"{name} = {size} lies outside shape.{name} = {span}; change one of them")
    for name, sizes in (file.conv.given() if file.conv and kind in CONV_AXES else {}).items():
        if name != "groups" and len(sizes) not in (1, CONV_AXES[kind]):
            yield Fault(f"conv.{name}", f"{kind} takes {CONV_AXES[kind]} numbers, one for each spatial axis")


def _strides(file: AnswerFile) -> Iterator[Fault]:
    for operand, (rows, columns) in zip(OPERANDS, (("m", "k"), ("k", "n"), ("m", "n")), strict=True):
        ld = file.at(f"{operand}.ld")
        for layout in (file.at(f"{operand}.layout") or (Layout.ROW,)) if ld else ():
            name = rows if layout is Layout.COL else columns
            span = file.at(f"shape.{name}") or Span()
            if not layout.is_nd:
                yield Fault(f"{operand}.ld", f"the layout {layout} has no leading dimension; remove it")
            elif ld < (span.high or span.low):
                yield Fault(f"{operand}.ld", f"is less than shape.{name} = {span}, so lines would overlap; raise it")
