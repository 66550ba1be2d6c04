from pathlib import Path

EXAMPLES = Path(__file__).parents[2] / "examples"
REFRESH = "catdesign new --answers examples/catlass_linear.answers.yaml --out examples/generated"


def test_every_example_is_designed(cli):
    entries = cli("new", "--answers", EXAMPLES, "--format", "json").json
    assert [entry["status"] for entry in entries] == ["designed"] * len(list(EXAMPLES.glob("*.yaml")))


def test_the_generated_example_is_current(cli):
    result = cli(
        "new", "--answers", EXAMPLES / "catlass_linear.answers.yaml", "--out", EXAMPLES / "generated", "--check"
    )
    assert result.status == 0, f"{result.out}\nWith no catlass clone in reach, run: {REFRESH}"
