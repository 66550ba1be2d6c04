import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from catdesign.catalog.catalog import Catalog
from catdesign.catalog.model import Parameter
from catdesign.catalog.scanner.readme import least_cann
from catdesign.catalog.scanner.scan import Scan
from catdesign.catalog.sections import decode_sections, encode_sections
from catdesign.catalog.trees.files import TreeFiles, example_folders
from catdesign.core.choice import Named
from catdesign.core.design import Provenance
from catdesign.core.dtypes import DType
from catdesign.core.geometry import Swizzle, Tile
from catdesign.core.layouts import Layout
from tests.catalog.miniature import FILES

PRELUDE = """
#include "catlass/gemm/kernel/plain.hpp"
using namespace Catlass;
using Rows = Gemm::GemmType<half, layout::RowMajor>;
template <int M> using Block = Gemm::Block::BlockMmad<
    Gemm::MmadPlain<>, GemmShape<M, 16, 16>, GemmShape<16, 16, 16>, Rows, Rows, Rows>;
using Order = Gemm::Block::RowSwizzle<>;
"""


def scanned(changes=None):
    files = {name: text.encode() for name, text in (FILES | (changes or {})).items()}
    sections = Scan(TreeFiles(files, {}, example_folders(files))).everything()
    return Catalog(Provenance("test"), decode_sections(encode_sections(sections)))


def kernel(m):
    return f"using Kernel = Gemm::Kernel::PlainMatmul<Block<{m}>, void, Order>;"


def test_policies_have_parameters_blocks_and_architectures():
    catalog = scanned()
    plain, newer, promised = (catalog.find(f"Mmad{name}", "policy") for name in ("Plain", "Newer", "Promised"))
    assert plain.parameters == (Parameter("FLAG_", "bool", "false"), Parameter("DEPTH_", "uint32_t", "2"))
    assert plain.place == "gemm/dispatch_policy.hpp:6"
    assert (plain.archs, plain.selects) == (("AtlasA2",), (("BlockMmad", "gemm/block/block_mmad.hpp:8"),))
    assert newer.archs == ("Ascend950",) and catalog.find("MmadNewer", arch="AtlasA2") is None
    assert [policy.implemented for policy in (plain, newer, promised)] == [True, True, False]
    assert catalog.find("MmadAtlasA2").alias_of == "MmadBase"


def test_a_policy_is_implemented_through_a_checker_trait():
    block = """namespace Catlass::Gemm::Block {
    template <class P> struct OddChecker { static constexpr bool value = false; };
    template <> struct OddChecker<MmadPromised> { static constexpr bool value = true; };
    template <class P> struct BlockOdd { static_assert(OddChecker<P>::value); }; }"""
    policy = scanned({"include/catlass/gemm/block/odd.hpp": block}).find("MmadPromised")
    assert policy.selects == (("BlockOdd", "gemm/block/odd.hpp:4"),)


def test_kernels_have_their_params_with_inherited_fields():
    found = scanned().find("PlainMatmul", "kernel")
    assert found.fields == (("problemShape", "GemmCoord"), ("ptrA", "GM_ADDR"))
    assert found.member_lines == {"Params": 8, "GetWorkspaceSize": 9}


def test_an_architecture_is_there_only_if_its_sizes_can_be_read():
    assert scanned().buffers["Ascend950"] == tuple(1024 * size for size in (500, 60, 61, 240, 250, 4))
    arch = "include/catlass/arch/arch.hpp"
    catalog = scanned({arch: FILES[arch].replace("250 * KB", "Query()")})
    assert list(catalog.buffers) == ["AtlasA2"] and "Ascend950" in catalog.scan_findings[0].message.en


def test_an_example_is_resolved_through_scopes():
    catalog = scanned()
    example = catalog.examples["00_plain"]
    assert example[1:8] == (
        "AtlasA2",
        ("PlainMatmul",),
        ("MmadPlain",),
        ("64x128x256",),
        ("64x128x32",),
        ("RowSwizzle",),
        (),
    )
    assert [setup.choice.swizzle for setup in example.setups] == [Swizzle(3, 0), Swizzle(3, 1)]
    choice, *types = example.setups[0]
    assert (choice.block, choice.policy, choice.l0) == ("BlockMmad", Named("MmadPlain", ("true",)), Tile(64, 128, 32))
    assert types == [DType.FP16, Layout.ROW, DType.FP16, Layout.COL, DType.FP16]
    assert catalog.examples["01_script_only"][1:3] == (None, ())
    assert catalog.find_example("17_plain") == example


GENERIC = "template <int M = 3> void g() { KERNEL(M) } "
INSTANTIATIONS = {
    "constexpr": ("void f() { if constexpr (sizeof(half) == 2) { KERNEL(1) } else { KERNEL(2) } }", [1]),
    "switch": ("void f() { switch (x) { case 0: { KERNEL(1) } default: { KERNEL(2) } } }", [1, 2]),
    "comments": ("void f() { KERNEL(1) /* KERNEL(2) */ }\n#if 0\nKERNEL(3)\n#endif", [1]),
    "explicit": (GENERIC + "void f() { g<1>(); g<2><<<8, s>>>(); g(); }", [1, 2, 3]),
    "nested": (GENERIC + "template <int H> void h() { g<2 * H>(); } void f() { h<4>(); }", [8]),
    "deduced": (
        "using T = GemmShape<5, 1, 1>; template <class S> void g(S &s) { KERNEL(S::M) } void f() { T t; g(t); }",
        [5],
    ),
    "macro": (GENERIC + "\n#define GO(m) \\\n g<m>()\nvoid f() { GO(6); GO(7); }", [6, 7]),
    "build switch": ("#ifndef FAST\n#define FAST 0\n#endif\n#if FAST\nKERNEL(1)\n#else\nKERNEL(2)\n#endif", [2, 1]),
    "either arm": (
        "template <class T> void g() { if constexpr (std::is_void_v<T>) { KERNEL(1) } else { KERNEL(2) } }",
        [1, 2],
    ),
    "uncalled": ("template <int M> void g() { KERNEL(M) }", [None]),
    "endless": ("template <int M> void g() { g<M + 1>(); g<M + 2>(); KERNEL(1) } void f() { g<0>(); }", [1]),
    "object": ("void f() { Gemm::Kernel::PlainMatmul<Block<9>, void, Order> kernel; }", [9]),
    "method": ("struct Launcher { static void Run() { KERNEL(4) } };", [4]),
    "lambda": ("void f() { auto launch = [&]() { KERNEL(3) }; launch(); }", [3]),
}


@pytest.mark.parametrize(("code", "expected"), INSTANTIATIONS.values(), ids=INSTANTIATIONS)
def test_which_kernels_an_example_instantiates(code, expected):
    source = PRELUDE + re.sub(r"KERNEL\((.*?)\)", lambda match: kernel(match[1]), code)
    setups = scanned({"examples/00_plain/plain.cpp": source}).examples["00_plain"].setups
    assert [setup.choice.l1 and setup.choice.l1.m for setup in setups] == expected


def test_the_cmake_lists_decide_the_architecture_before_the_source_does():
    source = {"examples/00_plain/plain.cpp": PRELUDE + "using ArchTag = Arch::Ascend950;" + kernel(1)}
    assert scanned(source).examples["00_plain"].arch == "AtlasA2"
    assert scanned(source | {"examples/CMakeLists.txt": ""}).examples["00_plain"].arch == "Ascend950"


def test_a_kernel_may_live_in_an_example():
    code = """struct Job { GM_ADDR q; };
    template <class BlockMmadQK> class Attention { void operator()(Job const &job) {} };
    void f() { using Attention = Attention<Block<1>>; }"""
    catalog = scanned({"experimental/misc/attention/own.cpp": PRELUDE + code})
    found = catalog.find("Attention", "kernel")
    assert (found.header, found.archs) == ("experimental/misc/attention/own.cpp", ("AtlasA2",))
    assert found.fields == (("q", "GM_ADDR"),)
    assert catalog.examples["attention"].kernels == ("Attention",)


@pytest.mark.parametrize(
    ("readme", "versions"),
    [
        (FILES["README.md"], {"AtlasA2": "8.7.0", "Ascend950": "9.3.0"}),
        (
            "<th>最低支持CANN</th><td>v7.1.2</td><td>版本<a href='x=9.9.9'>8.4.RC2</a></td><td>8.1.0</td>",
            {"AtlasA2": "8.4.RC2"},
        ),
        ("| 最低支持[CANN](u) |\n| [8.6.0.beta3](u/8.0.0) |\n| 8.1.0 |", {"AtlasA2": "8.6.0.beta3"}),
        ("Tested with gcc 9.4.0.", {}),
    ],
)
def test_the_least_cann_version(readme, versions):
    assert least_cann(readme) == versions


@given(st.sampled_from(sorted(FILES)), st.lists(st.tuples(st.integers(0, 999), st.integers(0, 999)), max_size=6))
def test_no_damage_to_one_file_stops_a_scan(name, replacements):
    pieces = re.findall(r"\w+|\W", FILES[name]) or [""]
    for target, source in replacements:
        pieces[target % len(pieces)] = pieces[source % len(pieces)]
    catalog = scanned({name: "".join(pieces)})
    assert catalog.find("GemmShape" if "basics" not in name else "PlainMatmul")
