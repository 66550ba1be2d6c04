"""The expected names and numbers are facts of catlass, read from its examples by a model."""

import pytest

from catdesign.catalog.loading import BUILTIN, builtin_catalog, load_catalog
from catdesign.catalog.regenerate import builtin_text
from catdesign.core.dtypes import DType
from catdesign.core.layouts import Layout


@pytest.mark.parametrize(
    ("name", "arch", "kernels", "l1"),
    [
        ("06_optimized_matmul", "AtlasA2", "OptimizedMatmul", "128x256x256"),
        ("18_gemv_aic", "AtlasA2", "KernelGemvAic", "32x512"),
        ("19_mla", "AtlasA2", "AMLAKernelTp1Spec MLAKernel MLAKernelTp1Spec", "128x128x576"),
        ("35_w4a8_grouped_matmul_msd", None, "", ""),
        ("76_trmm", "AtlasA2", "Trmm", "128x128x128 128x128x256 128x128x64"),
        ("80_grouped_matmul_slice_m_gelu", "Ascend950", "GroupedMatmulSliceMGelu", "240x256x128"),
    ],
)
def test_examples_of_the_built_in_catalog(name, arch, kernels, l1):
    example = builtin_catalog().examples[name]
    assert (example.arch, " ".join(example.kernels), " ".join(example.l1)) == (arch, kernels, l1)


def test_setups_give_operands_as_they_are_before_padding_and_after_the_epilogue():
    relu, gelu, splitk = (
        builtin_catalog().find_example(name).setups[0] for name in ("matmul_relu", "matmul_gelu", "splitk_matmul")
    )
    assert (relu.layout_b, relu.choice.padded, relu.choice.store_relu) == (Layout.COL, ("a", "b"), True)
    assert gelu.choice.epilogue[1:3] == (("TileElemWiseGelu",), 16384)
    assert [(setup.choice.dtype_c, setup.dtype_out) for setup in (gelu, splitk)] == [(DType.FP32, DType.FP16)] * 2


def test_the_built_in_catalog_is_current(catlass_git):
    is_current = BUILTIN.read_text(encoding="ascii") == builtin_text(catlass_git)
    assert is_current, "run: python -m catdesign.catalog.regenerate $CATLASS_GIT"


def test_a_plain_copy_reads_as_the_revision_does(catlass_tree):
    copy, built_in = load_catalog(catlass_tree), builtin_catalog()
    assert copy.examples["70_ascend950_flash_attention_chunk_prefill"] in built_in.examples.values()
    assert copy.blob_id("arch/arch.hpp") == built_in.blob_id("arch/arch.hpp") is not None
    assert copy.find("MmadPingpong") == built_in.find("MmadPingpong") is not None


@pytest.mark.parametrize(
    ("ref", "examples", "archs", "cann"),
    [("v1.0.0", 20, 1, "8.0.0.beta1"), ("v1.3.1-notla", 38, 1, "8.2.RC1"), ("v1.5.0", 54, 2, "8.2.RC1")],
)
def test_older_releases(catlass_git, ref, examples, archs, cann):
    catalog = load_catalog(catlass_git, ref)
    assert (len(catalog.examples), len(catalog.buffers), catalog.least_cann("AtlasA2")) == (examples, archs, cann)
    assert catalog.examples["00_basic_matmul"].setups[0].layout_a is Layout.ROW
    assert not catalog.scan_findings


def test_what_is_scanned_on_demand_is_what_a_whole_scan_finds(catlass_git, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    partial, whole = load_catalog(catlass_git, "v1.6.3"), builtin_catalog()
    for policy in ("MmadAtlasA2Streamk", "EpilogueAtlasA2PerTokenDequant", "MmadAtlasA2Pingpong"):
        assert partial.limits.describe("AtlasA2", policy) == whole.limits.describe("AtlasA2", policy) != []
    assert partial.examples_using("OptimizedMatmul") == whole.examples_using("OptimizedMatmul") != []


def test_every_user_of_a_kernel_is_found_by_its_name():
    catalog = builtin_catalog()
    for example in catalog.examples.values():
        assert all(example in catalog.examples_using(kernel) for kernel in example.kernels)
