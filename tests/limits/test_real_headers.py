"""compiled.csv holds the verdicts of clang 14 on catlass's headers, over catlass's own AscendC test stubs."""

import csv
from pathlib import Path

import pytest

from catdesign.catalog.loading import builtin_catalog, load_catalog
from catdesign.catalog.model import BlockSpec
from tests.limits.toy import book_of, judge

with Path(__file__).with_name("compiled.csv").open(encoding="utf-8") as file:
    ROWS = list(csv.DictReader(file))


def disagreements(book, ref):
    def verdict(row):
        operands = {x: f"{row[f'dtype_{x}']} {row[f'layout_{x}']}" for x in "abc"}
        fields = {name: row[name] for name in ("l1", "l0", "policy", "block", "arch")}
        return judge(book, **fields, **operands, bias=row["dtype_bias"] or None).compiles

    rows = [row for row in ROWS if row["ref"] == ref]
    assert rows
    return [row for row in rows if verdict(row) is not (row["compiles"] == "true")]


def test_the_built_in_catalog_agrees_with_the_compiler():
    assert disagreements(builtin_catalog().limits, "v1.6.3") == []


@pytest.mark.parametrize("ref", ["v1.3.1", "v1.6.3"])
def test_a_scan_agrees_with_the_compiler(catlass_git, ref):
    assert disagreements(load_catalog(catlass_git, ref).limits, ref) == []


def test_every_block_of_the_examples_surely_compiles():
    catalog, verdicts = builtin_catalog(), {}
    for example in catalog.examples.values():
        for choice, *operands, _ in example.setups:
            if choice.l1 and choice.policy and choice.dtype_c and all(operands):
                outputs = (choice.dtype_c, choice.layout_c, choice.dtype_bias, choice.tile_copy)
                block = BlockSpec(example.arch, choice.block, choice.policy, *operands, *outputs)
                verdicts[example.name, block] = catalog.limits.block(block).judge(choice.l1, choice.l0).compiles
    assert len(verdicts) > 60
    assert [key for key, compiles in verdicts.items() if not compiles] == []


def test_the_verdict_follows_edits_to_the_real_headers(catlass_tree):
    paths = (catlass_tree / "include").rglob("*.hpp")
    headers = {path.relative_to(catlass_tree).as_posix(): path.read_text(encoding="utf-8") for path in paths}
    arch, block = "include/catlass/arch/arch.hpp", "include/catlass/gemm/block/block_mmad_pingpong.hpp"
    headers[arch] = headers[arch].replace("64 * 1024", "128 * 1024")
    headers[block] = headers[block].replace("protected:", "static_assert(L1TileShape::K != 128);", 1)
    book, policy = book_of(headers), "MmadAtlasA2Pingpong<true>"
    tiles = [("128x256x256", "128x256x128"), ("128x256x128", "128x256x64")]
    assert [judge(builtin_catalog().limits, *pair, policy=policy).compiles for pair in tiles] == [False, True]
    assert [judge(book, *pair, policy=policy).compiles for pair in tiles] == [True, False]
