import contextlib
import warnings
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from catdesign.core.formula import FUNCTIONS, PRODUCT, Node, parse_formula


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("A@B", "a @ b"),
        ("out = ReLU（a ＠ b ＋ Bias）", "relu(a @ b + bias)"),
        ("alpha × a @ b − beta * x", "alpha * (a @ b) - beta * x"),
        ("x / a @ b", "x / (a @ b)"),
        ("-a @ b", "-(a @ b)"),
        ("swish(matmul(a, b))", "silu(a @ b)"),
        ("leakyrelu(a @ b)", "leaky_relu(a @ b, 0.01)"),
        ("clip(a @ b, -6, +6.5)", "clamp(a @ b, -6, 6.5)"),
        ("a @ b - (x - y)", "a @ b - (x - y)"),
        ("conv(a,\n b) + bias", "conv(a, b) + bias"),
    ],
)
def test_spellings(typed, shown):
    assert str(parse_formula(typed)) == shown


BAD = {
    "gelu(a @ b)": "ambiguous",
    "rellu(a @ b)": "did you mean relu",
    "bias": "needs one product",
    "a @ b + conv(a, b)": "needs one product",
    "a @ b @ x": "only a @ b",
    "b @ a": "only a @ b",
    "a @ b + a": "only as the product",
    "clamp(a @ b, 0)": "takes 3",
    "a @ b * 1e99": "range of fp32",
    "a @ b / 0": "divides by zero",
    "a @ b # + bias": "not a formula",
    "a @ b if 1else 2": "not a formula",
    "a @ b + '\\d'": "not a formula",
    "__import__('os').system('true')": "not a formula",
    "(a @ b).real": "holds only",
    "": "not a formula",
    "abs(" * 50 + "a @ b" + ")" * 50: "nested more than 40",
    "(" * 900 + "a @ b" + ")" * 900: "not a formula",
    "-" * 1900 + "a @ b": "nested more than 40|not a formula",
    "a @ b" + " " * 2000: "longer than",
}


@pytest.mark.parametrize("typed", BAD, ids=range(len(BAD)))
def test_a_bad_formula_names_its_cause_and_prints_nothing(typed):
    with warnings.catch_warnings(record=True) as printed, pytest.raises(ValueError, match=BAD[typed]):
        warnings.simplefilter("always")
        parse_formula(typed)
    assert not printed


def _has_ordered_bounds(node):
    bounds = [bound.value for bound in node.args[1:] if bound.op == "number"]
    return node.op != "clamp" or bounds == sorted(bounds)


def _calls(inner):
    arities = {"add": 2, "sub": 2, "mul": 2, "div": 2} | {name: most for name, (_, most) in FUNCTIONS.items()}
    calls = [st.tuples(*[inner] * count).map(partial(Node, op)) for op, count in arities.items()]
    negated = inner.filter(lambda node: node.op != "number").map(lambda node: Node("neg", (node,)))
    return st.one_of(*calls[:4]) | st.one_of(*calls[4:]).filter(_has_ordered_bounds) | negated


NUMBERS = st.floats(-1e30, 1e30).filter(bool).map(lambda value: Node("number", value=value))
TREES = st.recursive(st.sampled_from([PRODUCT, Node("input", name="x")]) | NUMBERS, _calls, max_leaves=8)


@given(TREES)
def test_a_printed_formula_reads_back(tree):
    formula = Node("sub", (tree, PRODUCT))
    assert parse_formula(str(formula)) == formula


TOKENS = [*"ab@+-*/(),.=x0[]:'\\#~\0（ ", "a @ b", "relu(", "max(", "1e9", "1j", "lambda", "conv(a,b)", "**", "\ud800"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(TOKENS), max_size=10).map("".join))
def test_any_text_gives_a_formula_or_a_value_error(text):
    with contextlib.suppress(ValueError):
        formula = parse_formula(text)
        assert parse_formula(str(formula)) == formula
