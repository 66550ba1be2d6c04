import pytest

from tests.lint.styles import RIGHT, STYLES, WRONG, written

each_style = pytest.mark.parametrize("style", STYLES, ids=lambda style: style.__name__)


@each_style
def test_right_designs_give_no_error_or_warning(lint, style):
    for name, design in RIGHT.items():
        findings = lint(written(style, design)).findings
        assert [(name, f.line, f.message.en) for f in findings if f.severity != "note"] == []


@each_style
def test_every_fault_is_found(errors, style):
    found = {name: errors(written(style, design)) for name, (design, _) in WRONG.items()}
    assert {name: codes for name, codes in found.items() if WRONG[name][1] not in codes} == {}
