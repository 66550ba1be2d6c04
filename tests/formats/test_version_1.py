"""Files of format version 1 keep opening. Never regenerate `v1/`; a new format gets a folder of its own."""

import shutil
from pathlib import Path

from catdesign.document import stamp
from catdesign.request.answers import load_request

FILES = Path(__file__).with_name("v1")
ANSWERS, DOCUMENT = "catlass_kept.answers.yaml", "design_catlass_kept.md"


def test_the_answers_and_their_profile_mean_the_same():
    request = load_request(FILES / ANSWERS)
    (problem,) = request.variants
    assert (problem.target.name, str(problem.formula), str(problem.dims["m"])) == ("Ascend910B3", "a @ b + bias", "512")
    assert (str(problem.b.dtype), str(problem.b.layout)) == ("fp16", "col")
    assert request.calibration["AtlasA2.launch_us"] == 7.18
    assert stamp.is_untouched((FILES / ANSWERS).read_text(encoding="utf-8"))


def test_the_design_is_known_as_ours_and_its_notes_survive(cli):
    shutil.copytree(FILES, "op")
    (entry,) = cli("new", "op", "--out", "op", "--set", "shape.m=1024", "--format", "json").json
    assert (entry["result"], entry["backups"]) == ("written", [])
    assert "A note from format 1." in Path("op", DOCUMENT).read_text(encoding="utf-8")


def test_lint_reads_the_design(cli):
    result = cli("lint", FILES / DOCUMENT)
    assert result.status == 0 and "fp16 x fp16" in result.out
