"""Run with CATDESIGN_UPDATE=1 to write the generated tables anew."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.manual.references import REFERENCES, leaf_commands

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *sorted((ROOT / "docs").glob("*.md"))]
# These need a terminal, a clone, the network or a file of the reader's own; only their options are checked.
NEEDS_MORE = re.compile(
    r"--catlass|--ref|--include|catalog (diff|clone)|\.csv|[A-Z]{3,}\b(?<!Ascend)|^catdesign new(?!.*--answers)"
)


def shown_commands():
    for page in PAGES:
        for block in re.findall(r"(?s)```(?:console|sh|bash|shell)\n(.*?)```", page.read_text(encoding="utf-8")):
            for line in re.findall(r"(?m)^(?:\$ )?(?:\.venv/bin/)?(catdesign .*)", block.replace("\\\n", " ")):
                yield pytest.param(re.split(r"\s+[#>|]", line)[0], id=f"{page.name}: {line[:50]}")


@pytest.mark.parametrize(("name", "marker", "make"), REFERENCES)
def test_a_generated_table_is_current(name, marker, make):
    page = ROOT / "docs" / name
    text = page.read_text(encoding="utf-8")
    between = rf"(?s)(?<=<!-- {marker} -->\n).*(?=<!-- end of {marker} -->)"
    current, count = re.subn(between, lambda _: make() + "\n", text)
    if os.environ.get("CATDESIGN_UPDATE"):
        page.write_text(current, encoding="utf-8")
    assert (count, page.read_text(encoding="utf-8")) == (1, current)


@pytest.mark.parametrize("line", list(shown_commands()))
def test_a_command_in_the_manual_works(line, cli):
    words = shlex.split(line)
    [command] = [command for name, command in leaf_commands() if f"{line} ".startswith(f"{name} ")]
    known = {spelling for parameter in command.params for spelling in (*parameter.opts, *parameter.secondary_opts)}
    assert {word.partition("=")[0] for word in words if word.startswith("--")} <= known
    shutil.copytree(ROOT / "examples", "examples")
    files = [
        word for word in words if re.search(r"/|\.(md|yaml|json)$", word) and words[words.index(word) - 1] != "--out"
    ]
    if not NEEDS_MORE.search(line) and all(Path(file).exists() for file in files):
        result = cli(*words[1:])
        assert result.status == 0 or "error[" in result.out, result.err


@pytest.mark.parametrize("run", re.findall(r"(?s)```console\n\$ (.*?)```", (ROOT / "README.md").read_text("utf-8")))
def test_the_readme_shows_real_output(run, cli):
    command, *shown = [line for line in run.splitlines() if line.strip() != "..."]
    shutil.copytree(ROOT / "examples", "examples")
    printed = cli(*shlex.split(command)[1:]).out.splitlines()
    assert [line for line in shown if line not in printed] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", text)
    assert [target for target in targets if not (page.parent / target).exists()] == []
