import csv
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

ANSWERS = """
op_name: catlass_linear
soc: 910B3
a: {dtype: fp16, layout: row}
b: {dtype: fp16, layout: col}
out: {dtype: fp16}
shape: {m: 1..8192, n: 4096, k: 4096}
typical: [{m: 1024}]
"""


@pytest.fixture
def tune(cli):
    Path("linear.yaml").write_text(ANSWERS)
    return lambda *options: cli("tune", "--answers", "linear.yaml", *options)


def test_json_ranks_the_whole_space_at_the_typical_shape(tune):
    ranked = tune("--format", "json", "--top", 5).json
    times = [candidate["time_us"] for candidate in ranked["top"]]
    assert ranked["candidates"] > 55160
    assert ranked["shape"] == {"m": 1024, "n": 4096, "k": 4096}
    assert len(times) == 5
    assert times == sorted(times)


def test_the_csv_goes_back_into_sim_with_the_same_times(tune, cli):
    Path("top.csv").write_text(tune("--format", "csv", "--m", 64).out)
    rows = list(csv.DictReader(Path("top.csv").read_text().splitlines()))
    checked = cli("sim", "--cases", "top.csv", "--format", "json").json
    assert all(case["compiles"] for case in checked)
    assert [case["time_us"] for case in checked] == pytest.approx([float(row["estimate_us"]) for row in rows], rel=0.01)


def test_the_table_calls_its_times_estimates(tune):
    assert "Times are estimates" in tune().out


def test_a_size_outside_the_request_is_an_input_error(tune):
    result = tune("--m", 9000)
    assert result.status == 2
    assert "1..8192" in result.err


def test_catlass_generates_the_exported_candidates(tune, catlass_git):
    subprocess.run(
        ["git", "-C", catlass_git, "archive", "-o", Path("t.tar").resolve(), "v1.6.3", "tools/library"], check=True
    )
    with tarfile.open("t.tar") as archive:
        archive.extractall(filter="data")
    scripts = Path("tools/library/scripts")
    config = tune("--format", "tuner", "--top", 4).out
    (scripts / "search_space_config.py").write_text(config)
    kernel_type = config.split("CANDIDATES = {")[1].split("'")[1]
    options = ["--kernels", kernel_type, "--workspace-dir", ".", "--arch", "a2"]
    subprocess.run([sys.executable, scripts / "code_generator.py", *options], check=True, capture_output=True)
    generated = "".join(path.read_text() for path in Path("generated").rglob("*.cpp"))
    assert f"{kernel_type}_fp16xRowMajor_fp16xColumnMajor_fp16xRowMajor_" in generated


def test_tiles_that_differ_only_beyond_the_matrix_are_listed_once(tune):
    top = tune("--format", "json", "--m", 1).json["top"]
    assert len({(each["kernel"], each["l1"].partition("x")[2]) for each in top}) == len(top)
