"""Run with CATDESIGN_UPDATE=1 to write the manual's key table anew."""

import os
import re
from pathlib import Path

from catdesign.request.answers import load_request
from catdesign.request.schema import key_table

PAGE = Path(__file__).parents[2] / "docs" / "answer-file.md"


def test_the_key_table_is_current():
    text = PAGE.read_text(encoding="utf-8")
    current = re.sub(r"(?s)(?<=<!-- keys -->\n).*(?=<!-- end of keys -->)", lambda _: key_table() + "\n", text)
    if os.environ.get("CATDESIGN_UPDATE"):
        PAGE.write_text(current, encoding="utf-8")
    assert PAGE.read_text(encoding="utf-8") == current


def test_the_examples_load(tmp_path):
    whole, variants = re.findall(r"(?s)```yaml\n(.*?)```", PAGE.read_text(encoding="utf-8"))
    counts = []
    for text in (whole, "op_name: catlass_mm\nsoc: A2\n" + variants):
        (tmp_path / "op.yaml").write_text(text, encoding="utf-8")
        counts.append(len(load_request(tmp_path / "op.yaml").variants))
    assert counts == [1, 4]
