"""A branch of a document as something that the rules can check. What the document leaves out is marked as unknown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import Any, NamedTuple, cast, get_args

from catdesign.catalog.model import Component, Parameter
from catdesign.core.chips import Target, parse_target
from catdesign.core.choice import Choice, Epilogue, Named
from catdesign.core.dtypes import DType
from catdesign.core.formula import PRODUCT, Node
from catdesign.core.layouts import Layout
from catdesign.core.problem import Input, Kind, Operand, Problem, dimension_names
from catdesign.core.text import spelling_key
from catdesign.lint.branches import Branch
from catdesign.lint.conditions import region
from catdesign.lint.facts import VOID
from catdesign.lint.reading import Document
from catdesign.lint.vocabulary import KIND_WORDS
from catdesign.rules.checks import Subject
from catdesign.rules.completion import complete
from catdesign.rules.recipes import tables

MAX_VARIANTS = 16
# Its buffers are the largest, so what overflows there overflows everywhere.
_ROOMIEST = "Ascend950"


class Case(NamedTuple):
    """One combination of a branch's dtypes and layouts."""

    branch: Branch
    subject: Subject
    is_sure: bool  # False if the operator lists several widths and the document does not tie the tile to this one


def cases(document: Document, branch: Branch) -> Iterator[Case]:
    kind = _kind(document, branch)
    target, unknown = _target(document, branch)
    dims, unbounded = region(document, branch, dimension_names(kind))
    rows = _dtype_rows(document, branch)
    is_sure = "a.dtype" in branch.facts or len({row["a"].bits for row in rows if "a" in row}) <= 1
    layouts = [_layouts(document, branch, role) for role in "ab"]
    for row, *pair in islice(product(rows, *(found or [None] for found in layouts)), MAX_VARIANTS):
        a = row.get("a", row.get("b", DType.FP16))
        out = row.get("out", a.accumulator if a.is_integer else a)
        operands = (Operand(a, pair[0] or Layout.ROW), Operand(row.get("b", a), pair[1] or Layout.ROW), Operand(out))
        problem = Problem(target, *operands, dims, kind)
        choice, loose = _choice(document, branch, row, target.arch)
        missing = {*unknown, *unbounded, *loose, *(f"{role}.dtype" for role in ("a", "b", "out") if role not in row)}
        # Dense kernels have the same limits for both orders of ND, so there row-major can stand in.
        if kind != "matmul" or a.bits < 8:
            missing |= {f"{role}.layout" for role, layout in zip("ab", pair, strict=True) if layout is None}
        problem, choice, has_formula = _with_formula(document, branch, problem, choice, row)
        missing |= set() if has_formula else {"formula"}
        choice = complete(problem, choice, document.catalog)
        yield Case(branch, Subject(problem, choice, document.catalog, frozenset(missing)), is_sure)


def _kind(document: Document, branch: Branch) -> Kind:
    stated = str(branch.value("kind")).lower()
    if stated in get_args(Kind):
        return cast(Kind, stated)
    kernel, policy = branch.value("kernel"), branch.value("policy")
    kinds = [recipe.kind for recipe in tables().recipes if recipe.kernel.name == kernel]
    if kinds:
        return kinds[0]
    # Attention may be built from plain blocks, whose tiles are a GEMM's.
    words = f"{kernel} {policy}" + ("" if policy in tables().policies else f" {document.title}")
    return cast(Kind, next((kind for kind, form in KIND_WORDS.items() if re.search(form, words)), "matmul"))


def _target(document: Document, branch: Branch) -> tuple[Target, set[str]]:
    """The ArchTag decides, since it sets the buffers; whether the chip agrees is a check of its own."""
    chips = [target for _, target, _ in document.chips if target]
    policy = document.catalog.find(branch.value("policy") or "")
    archs = [branch.value("arch")] if branch.value("arch") else sorted({chip.arch for chip in chips})
    if len(archs) != 1:
        archs = list(policy.archs) if policy else []
    arch = archs[0] if len(archs) == 1 else _ROOMIEST if _ROOMIEST in document.catalog.buffers else "AtlasA2"
    fitting = [chip for chip in chips if chip.arch == arch]
    unknown = set() if len(archs) == 1 else {"soc"}
    if not fitting:
        return parse_target(arch), unknown | {"cores"}
    counts = branch.value("cores") or [count for chip in fitting for count in chip.core_counts]
    return fitting[0]._replace(core_counts=tuple(sorted(set(counts)))), unknown


def stated_dtypes(document: Document, branch: Branch, role: str) -> tuple[DType, ...]:
    """Those of the operator's tensor, in this branch if the document tells."""
    tensor = document.operands.get(role)
    own: tuple[DType, ...] = branch.value(f"tensor {tensor.name}.dtype") if tensor else ()
    return own or (tensor.dtypes if tensor else ())


def _dtype_rows(document: Document, branch: Branch) -> list[dict[str, DType]]:
    """Lists pair up by position. One that cannot be paired is left out."""
    narrowed = branch.value("dtype") if "dtype" in branch.facts and branch.facts["dtype"].said.branches else None
    kernel = tables().kernels.get(branch.value("kernel") or "")
    lists: dict[str, Sequence[DType]] = {
        role: branch.value(f"{role}.dtype") or () for role in ("a", "b", "c", "x", "bias")
    }
    for role in "ab":
        outer = stated_dtypes(document, branch, role)
        is_widened = kernel and kernel.cube_dtypes
        lists[role] = (outer if is_widened else ()) or lists[role] or outer or (branch.value("dtype") or ())
    lists["out"] = branch.value("d.dtype") or stated_dtypes(document, branch, "out") or branch.value("out.dtype") or ()
    count = len(lists["a"]) or 1
    rows = [
        {
            role: found[index % len(found)]
            for role, found in lists.items()
            if len(found) == count or len(set(found)) == 1
        }
        for index in range(count)
    ]
    if narrowed:
        rows = [row for row in rows if row.get("a") in narrowed] or [{"a": dtype, "b": dtype} for dtype in narrowed[:1]]
    return list({tuple(row.items()): row for row in rows}.values())


def stated_layouts(document: Document, branch: Branch, role: str) -> tuple[Layout, ...]:
    tensor = document.operands.get(role)
    own: tuple[Layout, ...] = branch.value(f"tensor {tensor.name}.layout") if tensor else ()
    return own or (tensor.layouts if tensor else ())


def _layouts(document: Document, branch: Branch, role: str) -> tuple[Layout, ...]:
    """As the operator receives it: the rules work out what padding makes of it."""
    outer, inner = stated_layouts(document, branch, role), branch.value(f"{role}.layout") or ()
    kernel = tables().kernels.get(branch.value("kernel") or "")
    return (outer or inner) if kernel and kernel.padding else (inner or outer)


def _choice(document: Document, branch: Branch, row: Mapping[str, DType], arch: str) -> tuple[Choice, set[str]]:
    catalog = document.catalog

    def stock(field: str) -> Any:
        return branch.value(field) if catalog.find(branch.value(field) or "") else None

    component = catalog.find(branch.value("policy") or "")
    policy, has_stages = _policy(component, branch.value("policy arguments"), arch) if component else (None, False)
    is_custom = bool(branch.value("custom kernel") or (branch.value("kernel") and not stock("kernel")))
    layouts_c = branch.value("c.layout") or (Layout.ROW,)
    choice = Choice(
        kernel=stock("kernel")
        or (branch.value("origin") if is_custom and catalog.find(branch.value("origin") or "") else None),
        # Documents say BlockMmad for the role, whichever template fills it.
        block=stock("block") if stock("block") != "BlockMmad" and not branch.value("custom block") else None,
        policy=None if branch.value("custom policy") else policy,
        l1=branch.value("l1"),
        l0=branch.value("l0"),
        dtype_c=row.get("c"),
        layout_c=layouts_c[0],
        dtype_bias=row.get("bias"),
        tile_copy=stock("tile_copy"),
        store_relu="Relu" in (branch.value("tile_copy") or ""),
        scheduler=stock("scheduler"),
        splitk=branch.value("splitk") or None,
        padded=branch.value("padding") or (),
        epilogue=_epilogue(document, branch),
        custom_kernel=is_custom,
    )
    return choice, set() if has_stages else {"stages"}


def _policy(component: Component, written: tuple[str, ...] | None, arch: str) -> tuple[Named, bool]:
    """The policy with one value for each argument, and whether its stage counts are known."""
    parameters = component.parameters
    given: dict[str, str] = {}
    is_whole = written is not None
    for position, argument in enumerate(written or ()):
        name, _, value = argument.rpartition("=")
        value = value.strip().rpartition("::")[2]
        parameter = (
            _parameter_named(name, parameters) if name else parameters[position : position + 1] if is_whole else ()
        )
        if "..." in value:
            is_whole = False
        elif parameter and re.fullmatch(r"true|false|[0-9]{1,3}", value.lower()):
            given[parameter[0].name] = value.lower()
        elif parameter and "STAGE" in parameter[0].name:
            given[parameter[0].name] = ""
    arguments, has_stages = [], True
    for parameter_ in parameters:
        usual = (
            arch
            if parameter_.type == "class"
            else parameter_.default or ("false" if parameter_.type == "bool" else "1")
        )
        arguments.append(given.get(parameter_.name) or usual)
        if "STAGE" in parameter_.name and not given.get(parameter_.name, is_whole and parameter_.default):
            has_stages = False
    return Named(component.name, tuple(arguments)), has_stages


def _parameter_named(name: str, parameters: Sequence[Parameter]) -> Sequence[Parameter]:
    key = spelling_key(name).removeprefix("enable").removeprefix("use")
    return [parameter for parameter in parameters if key and key in spelling_key(parameter.name)]


def _epilogue(document: Document, branch: Branch) -> Epilogue | None:
    name, tiles, catalog = branch.value("epilogue"), branch.value("epilogue_tile") or (), document.catalog
    is_custom = bool(branch.value("custom epilogue") or branch.value("custom epilogue_tile"))
    if name == VOID or not (name or tiles):
        return None
    if name is None:
        # A tile alone implies the policy that catlass's own examples give it.
        kernel = tables().kernels.get(branch.value("kernel") or "")
        theirs = (setup.choice.epilogue for example in catalog.examples.values() for setup in example.setups)
        usual = (epilogue.policy.name for epilogue in theirs if epilogue and tiles[0] in epilogue.tiles)
        name = next(iter(kernel.epilogues if kernel else ()), None) or next(usual, None)
    if name is None:
        return None
    written = branch.value("epilogue arguments") or ()
    arguments = written if all(re.fullmatch(r"true|false|[0-9]{1,3}", argument) for argument in written) else ()
    is_custom = is_custom or not all(map(catalog.find, (name, *tiles)))
    return Epilogue(
        Named(name, arguments), tiles, branch.value("compute_length"), branch.value("epilogue_shape"), custom=is_custom
    )


def _with_formula(
    document: Document, branch: Branch, problem: Problem, choice: Choice, row: Mapping[str, DType]
) -> tuple[Problem, Choice, bool]:
    """The formula can be held against the components only if the document names all that compute it."""
    formula = document.formula[0] if document.formula else PRODUCT
    inputs = [_input(document, branch, name, problem, row) for name in formula.input_names]
    known = tuple(extra for extra in inputs if extra)
    bias = next((extra for extra in known if extra.shape == "N" and _is_added(formula, extra.name)), None)
    kernel = tables().kernels.get(choice.kernel or "")
    if bias and (
        choice.dtype_bias or ("bias.dtype" not in branch.facts and kernel and kernel.takes_bias and not choice.epilogue)
    ):
        choice = choice._replace(dtype_bias=choice.dtype_bias or bias.dtype, bias_input=bias.name)
    if any(node.op == "relu" for node in formula.walk()) and not choice.epilogue and document.mentions("store_relu"):
        choice = choice._replace(store_relu=True)
    epilogue = choice.epilogue
    is_named = branch.value("epilogue") == VOID or (epilogue.tiles if epilogue else kernel and not kernel.epilogues)
    is_whole = document.formula and len(known) == len(inputs)
    if not is_whole:
        return problem, choice, False
    return problem._replace(formula=formula, inputs=known), choice, bool(kernel and is_named and not document.adds_code)


def _is_added(formula: Node, name: str) -> bool:
    return any(node.op == "add" and set(node.args) == {PRODUCT, Node("input", name=name)} for node in formula.walk())


def _input(document: Document, branch: Branch, name: str, problem: Problem, row: Mapping[str, DType]) -> Input | None:
    tensor = next((tensor for tensor in document.tensors if tensor.name.lower() == name), None)
    if tensor is None or not tensor.input_shape:
        shape = {"bias": "N", "alpha": "scalar", "beta": "scalar"}.get(name) if tensor is None else None
        return (
            Input(name, cast(Any, shape), row.get("bias", DType.FP32) if shape == "N" else DType.FP32)
            if shape
            else None
        )
    dtypes = branch.value(f"tensor {tensor.name}.dtype") or tensor.dtypes
    stated = row.get("x" if tensor.input_shape == "MN" else "bias")
    dtype = stated or (problem.out.dtype if problem.out.dtype in dtypes or not dtypes else dtypes[0])
    return Input(name, tensor.input_shape, dtype)
