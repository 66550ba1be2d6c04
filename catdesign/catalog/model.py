"""The facts that a scan yields."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from catdesign.core.choice import Choice, Named
from catdesign.core.dtypes import DType
from catdesign.core.layouts import Layout

ComponentKind = Literal[
    "arch", "policy", "epilogue_policy", "block", "tile", "epilogue_tile", "scheduler", "kernel", "layout", "other"
]


class Parameter(NamedTuple):
    name: str
    type: str  # `class` for a type parameter
    default: str | None = None


class Component(NamedTuple):
    name: str
    kind: ComponentKind
    namespace: str
    header: str  # relative to include/catlass, or starting with include/, examples/, experimental/ or project/
    line: int
    parameters: tuple[Parameter, ...] = ()
    archs: tuple[str, ...] = ()  # empty if it is not tied to one
    implemented: bool = True  # False for a policy that selects no block
    fields: tuple[tuple[str, str], ...] = ()  # name and type of each member of a kernel's Params
    member_lines: Mapping[str, int] = {}  # where its functions are: GetWorkspaceSize, CanImplement
    alias_of: str | None = None  # the class that a `using` names
    selects: tuple[tuple[str, str], ...] = ()  # name and place of each block that a policy selects

    @property
    def place(self) -> str:
        return f"{self.header}:{self.line}"


class Setup(NamedTuple):
    """One kernel as an example instantiates it; what the scan could not resolve is None."""

    choice: Choice
    dtype_a: DType | None = None
    layout_a: Layout | None = None
    dtype_b: DType | None = None
    layout_b: Layout | None = None
    dtype_out: DType | None = None


class Example(NamedTuple):
    name: str
    arch: str | None
    kernels: tuple[str, ...] = ()
    policies: tuple[str, ...] = ()
    l1: tuple[str, ...] = ()
    l0: tuple[str, ...] = ()
    schedulers: tuple[str, ...] = ()
    epilogue_policies: tuple[str, ...] = ()
    setups: tuple[Setup, ...] = ()  # in source order
    folder: str = ""  # from catlass's root: under examples/ or experimental/
    uses: tuple[str, ...] = ()  # every component that its kernels are made of


# The fields of an Example that list the parts of its kernels.
EXAMPLE_PARTS = ("kernels", "policies", "l1", "l0", "schedulers", "epilogue_policies")


class BlockSpec(NamedTuple):
    """A block with everything but its tiles."""

    arch: str
    block: str
    policy: Named
    dtype_a: DType
    layout_a: Layout
    dtype_b: DType
    layout_b: Layout
    dtype_c: DType
    layout_c: Layout = Layout.ROW
    dtype_bias: DType | None = None
    tile_copy: str | None = None  # such as PackedTileCopyTlaToUB<SPLIT_M>; None for the one that the block needs
