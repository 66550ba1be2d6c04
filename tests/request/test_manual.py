"""The answer files that the manual shows."""

import re
from pathlib import Path

from catdesign.request.answers import load_request

PAGE = Path(__file__).parents[2] / "docs" / "answer-file.md"


def test_the_examples_load(tmp_path):
    whole, variants = re.findall(r"(?s)```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"))
    counts = []
    for text in (whole, "op_name: catlass_mm\nsoc: A2\n" + variants):
        (tmp_path / "op.yaml").write_text(text, encoding="utf-8")
        counts.append(len(load_request(tmp_path / "op.yaml").variants))
    assert counts == [1, 4]
