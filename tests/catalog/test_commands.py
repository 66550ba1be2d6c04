import pytest

from tests.catalog.miniature import FILES, commit, edit, git, write_files

POLICIES, BLOCK = "include/catlass/gemm/dispatch_policy.hpp", "include/catlass/gemm/block/block_mmad.hpp"


@pytest.fixture
def upstream(tmp_path):
    root = write_files(tmp_path / "upstream")
    commit(root, "v1.0.0")
    return root


def names(result):
    return [entry["name"] for entry in result.json]


def test_the_output_says_which_catlass_was_used(cli, upstream):
    assert "built-in catalog of catlass v1.6.3" in cli("catalog", "list").out
    edit(upstream, POLICIES, "= 2", "= 3")
    result = cli("catalog", "list", "--catlass", upstream, "--format", "json")
    assert "MmadPlain" in names(result)
    assert result.err == f"Using catlass v1.0.0 at {upstream}, with uncommitted edits.\n"


def test_list_filters_by_kind_architecture_and_text(cli):
    def listed(*options):
        return names(cli("catalog", "list", *options, "--format", "json"))

    assert listed("full_load", "--kind", "Policies", "--arch", "910B3") == ["MmadAtlasA2FullLoadA", "MmadFullLoadA"]
    assert listed("full_load", "--kind", "policy", "--arch", "950") == ["MmadAscend950FullLoadA"]
    assert "not-implemented" in cli("catalog", "list", "MmadMultiBatch").out
    for option in ("--kind", "--arch"):
        assert cli("catalog", "list", option, "[bold]").status == 2


@pytest.mark.parametrize("typed", ["MmadAtlasA2Pingpong", "mmadatlasa2pingpong", "Gemm::MmadAtlasA2Pingpong<true>"])
def test_show_gives_parameters_limits_partners_and_examples(cli, typed):
    [shown] = cli("catalog", "show", typed, "--format", "json").json
    assert shown["parameters"] == [{"name": "ENABLE_UNIT_FLAG_", "type": "bool", "default": "false"}]
    assert "gemm/block/block_mmad_pingpong.hpp:129" in [limit["place"] for limit in shown["limits"]]
    assert "BasicMatmul" in shown["fits_with"]["kernel"] and "00_basic_matmul" in shown["examples"]
    assert "block_mmad_pingpong.hpp:129" in cli("catalog", "show", typed).out


@pytest.mark.parametrize("typed", ["27", "27_matmul_gelu", "matmul_gelu", "examples/27_matmul_gelu/"])
def test_show_finds_an_example(cli, typed):
    assert "TileElemWiseGelu" in cli("catalog", "show", typed).out


def test_show_offers_near_names(cli):
    result = cli("catalog", "show", "BasicMatmull")
    assert result.status == 2 and "Did you mean BasicMatmul " in result.err


def test_examples_mark_one_without_a_kernel(cli, upstream):
    first, second = cli("catalog", "examples", "--catlass", upstream, "--format", "json").json
    assert (first["name"], first["arch"], first["l1"]) == ("00_plain", "AtlasA2", ["64x128x256"])
    assert (second["kernels"], second["implemented"]) == ([], False)
    assert "01_script_only (not-implemented" in cli("catalog", "examples", "--catlass", upstream).out


def test_diff_reports_each_kind_of_change(cli, upstream):
    assert cli("catalog", "diff", "v1.0.0", "--catlass", upstream, "--format", "json").json == []
    edit(upstream, POLICIES, "DEPTH_ = 2", "DEPTH_ = 4")
    edit(upstream, POLICIES, "struct MmadPromised", "struct MmadElse")
    edit(upstream, BLOCK, "K <= L1TileShape::K", "K <= 64")
    edit(upstream, "include/catlass/basics.hpp", "struct RowMajor {};", "struct RowMajor {}; struct Diagonal {};")
    edit(upstream, "include/catlass/arch/arch.hpp", "190 * KB", "180 * KB")
    for name in ("include/catlass/gemm/kernel/plain.hpp", "examples/00_plain/plain.cpp"):
        edit(upstream, name, "PlainMatmul", "PlainMatmulV2")
    git(upstream, "mv", "examples/00_plain", "examples/07_plain")
    commit(upstream, "v1.1.0")
    arguments = ("catalog", "diff", "v1.0.0", "v1.1.0", "--catlass", upstream)
    changes = [(c["change"], c["name"], c["old"], c["new"]) for c in cli(*arguments, "--format", "json").json]
    assert changes == [
        ("removed", "MmadPromised", None, None),
        ("renamed", "07_plain", "00_plain", "07_plain"),
        ("renamed", "PlainMatmulV2", "PlainMatmul", "PlainMatmulV2"),
        ("changed", "AtlasA2", "190 KiB", "180 KiB"),
        ("changed", "07_plain", "PlainMatmul", "PlainMatmulV2"),
        ("changed", "MmadPlain", "2", "4"),
        ("changed", "MmadPlain", "k0 <= k1", None),
        ("changed", "MmadPlain", None, "k0 <= 64"),
        ("added", "Diagonal", None, None),
        ("added", "MmadElse", None, None),
    ]
    assert "MmadPlain  default of DEPTH_: 2 -> 4" in cli(*arguments).out


@pytest.mark.parametrize("ref", ["v1.0.0", "stable"])
def test_a_clone_is_found_by_the_next_command(cli, upstream, tmp_path, ref):
    git(upstream, "branch", "stable")
    commit(upstream, "v1.1.0")
    assert cli("catalog", "clone", "--url", upstream.as_uri(), "--ref", ref).status == 0
    assert f"Using catlass v1.0.0 at {tmp_path / 'catlass'}." in cli("catalog", "examples").out


def test_clone_leaves_a_folder_that_is_in_use_alone(cli, upstream, tmp_path):
    write_files(tmp_path / "catlass", {"mine.txt": "keep"})
    result = cli("catalog", "clone", "--url", upstream)
    assert result.status == 2 and "not empty" in result.err
    assert [entry.name for entry in (tmp_path / "catlass").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--url=--upload-pack=touch stolen", "not a URL"),
        ("--url=ext::touch stolen", "not a URL"),
        ("--url=./absent", "could not clone"),
        ("--url=./other", "is not catlass"),
        ("--ref=v9", "no revision"),
        ("--ref=--orphan", "not a revision"),
    ],
)
def test_a_failed_clone_leaves_nothing(cli, upstream, tmp_path, option, cause):
    commit(write_files(tmp_path / "other", {"README.md": FILES["README.md"]}))
    result = cli("catalog", "clone", "--url", upstream, option)
    assert result.status == 2 and cause in result.err
    assert sorted(entry.name for entry in tmp_path.iterdir()) == ["other", "upstream"]
