"""From a file to its report."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from catdesign.catalog.catalog import Catalog
from catdesign.core.choice import Choice
from catdesign.core.errors import InputError
from catdesign.core.files import read_text
from catdesign.core.findings import Finding, errors_in
from catdesign.core.text import neutral
from catdesign.lint.branches import MAX_BRANCHES, Branch
from catdesign.lint.checks.architecture import architecture_findings
from catdesign.lint.checks.checklist import checklist_findings
from catdesign.lint.checks.consistency import (
    capacity_findings,
    contradictions,
    sum_findings,
    swizzle_findings,
    void_epilogues,
)
from catdesign.lint.checks.keys import key_findings
from catdesign.lint.checks.names import Citation, citations, component_findings, example_findings, header_findings
from catdesign.lint.checks.speed import speed_findings
from catdesign.lint.checks.tensors import shape_findings, tensor_findings
from catdesign.lint.checks.workspace import workspace_findings
from catdesign.lint.codes import NOT_CHECKED
from catdesign.lint.reading import Document
from catdesign.lint.reporting import Report, found
from catdesign.lint.subjects import Case, cases
from catdesign.rules.checks import Subject, run_checks
from catdesign.rules.hazards.composition import example_has_a_kernel

MAX_BYTES = 2 << 20
# The facts of a branch that hold what a finding is about, the closest first.
_FIELDS_ABOUT = {
    "l0": ("l0", "l1"),
    "l1": ("l1", "l0"),
    "dtype_c": ("c.dtype",),
    "layout_c": ("c.layout",),
    "dtype_bias": ("bias.dtype",),
    "out.dtype": ("d.dtype",),
    "compute_length": ("compute_length", "epilogue"),
    "epilogue": ("epilogue", "epilogue_tile"),
    "shape": ("condition", "kernel"),
    "soc": ("arch",),
}
_WORDS_FOR = {"policy_name": "policy", "l1": "L1 tile", "l0": "L0 tile", "soc": "chip"}
_SUPPRESSION = re.compile(r"<!--\s*catdesign:\s*ignore(-file)?\b\[?([\w\s,-]{0,300}?)\]?\s*-->", re.IGNORECASE)


def lint_file(path: Path, catalog: Catalog, strict: bool = False) -> Report:
    try:
        source = read_text(path, MAX_BYTES)
    except InputError as error:
        return Report(path, (Finding("bad-input", "error", neutral(f"The file {error.message}")),), is_readable=False)
    return lint_text(source, path, catalog, strict)


def lint_text(source: str, path: Path, catalog: Catalog, strict: bool = False) -> Report:
    document = Document(source, catalog)
    cited = citations(document)
    findings = [
        *component_findings(document),
        *header_findings(document),
        *example_findings(document, cited),
        *architecture_findings(document, cited),
        *shape_findings(document),
        *key_findings(document),
        *sum_findings(document),
        *capacity_findings(document),
        *contradictions(document),
        *void_epilogues(document),
        *swizzle_findings(document),
    ]
    checked, lacking = _own_coverage(document, cited)
    configurations = []
    branches = document.branches[:MAX_BRANCHES] or [Branch("", {})]
    for branch in branches:
        findings += tensor_findings(document, branch)
        for case in cases(document, branch):
            report = run_checks(case.subject)
            findings += (_placed(finding, case, document) for finding in report.findings if _is_known(finding, case))
            findings += workspace_findings(case)
            findings += () if errors_in(report.findings) else speed_findings(case)
            checked |= set(report.checked)
            lacking |= {
                code: ", ".join(_WORDS_FOR.get(fact, fact) for fact in facts) for code, facts in report.skipped.items()
            }
            configurations.append(_description(case))
    findings += _empty_examples(cited, case.subject)
    if strict or document.claims_the_template:
        findings += checklist_findings(document, path.name, cited)
        checked.add("the spec's checklist")
    else:
        lacking["the spec's checklist"] = "the spec's chapters, or --strict"
    findings = [_doubted(finding) if finding.line in document.passing_remarks else finding for finding in findings]
    if not document.has_tile:
        findings.append(
            found(NOT_CHECKED, 1, "No L1 tile could be read, so no buffer was checked.", NOT_CHECKED.fix, "note")
        )
    if len(document.branches) > MAX_BRANCHES:
        findings.append(
            found(
                NOT_CHECKED,
                1,
                f"Only the first {MAX_BRANCHES} configurations were checked.",
                "Split the document.",
                "warning",
            )
        )
    lines = tuple(source.split("\n"))
    return Report(
        path,
        tuple(sorted(_unsuppressed(_distinct(findings), lines), key=lambda finding: finding.line or 0)),
        lines,
        tuple(filter(None, dict.fromkeys(configurations))),
        tuple(sorted(checked)),
        {code: needs for code, needs in sorted(lacking.items()) if code not in checked},
    )


def _own_coverage(document: Document, cited: list[Citation]) -> tuple[set[str], dict[str, str]]:
    fields = {fact.field for fact in document.facts}
    needs = {
        "unknown-component": ("a selected component", fields & {"policy", "kernel", "scheduler", "epilogue"}),
        "unknown-example": ("an example", cited and document.catalog.examples),
        "io-table": ("inputs and the block's types", document.operands and "a.dtype" in fields),
        "tiling-key": ("TilingKeys", document.said("key")),
        "workspace-size": ("a kernel and a size", {"kernel", "workspace"} <= fields),
    }
    return {code for code, (_, met) in needs.items() if met}, {code: what for code, (what, _) in needs.items()}


def _empty_examples(cited: list[Citation], subject: Subject) -> Iterator[Finding]:
    for citation in cited:
        if citation.is_reference and citation.example:
            citing = Subject(subject.problem, Choice(example=citation.example.name), subject.catalog)
            yield from (finding._replace(line=citation.line) for finding in example_has_a_kernel(citing))


def _is_known(finding: Finding, case: Case) -> bool:
    """A finding about a stand-in says nothing of the document."""
    unknown, branch, about = case.subject.unknown, case.branch, finding.about or ""
    has_own_tile = branch.value("custom epilogue_tile") or not all(
        map(case.subject.catalog.find, branch.value("epilogue_tile") or ())
    )
    return not (
        about in unknown
        or (".scale" in about and "scales" in unknown and finding.code != "weight-scale-granularity")
        or (about == "dtype_c" and "c.dtype" not in branch.facts)
        or (finding.code == "bf16-vector" and has_own_tile)
        # Chips and components are held against each other by a check that knows which of them the document stated.
        or (finding.code == "arch-mismatch" and about != "soc")
    )


def _placed(finding: Finding, case: Case, document: Document) -> Finding:
    about, facts = finding.about or "", case.branch.facts
    lines = [facts[field].said.line for field in _FIELDS_ABOUT.get(about, (about,)) if field in facts]
    if about == "formula" and document.formula:
        lines.append(document.formula[1])
    if tensor := document.operands.get(about.partition(".")[0]):
        lines.append(tensor.line)
    lines += [facts[field].said.line for field in ("kernel", "epilogue", "policy", "l1") if field in facts]
    placed = finding._replace(line=next(iter(lines), 1))
    return _doubted(placed) if finding.code == "tile-limits" and not case.is_sure else placed


def _doubted(finding: Finding) -> Finding:
    return finding._replace(severity="warning") if finding.severity == "error" else finding


def _description(case: Case) -> str:
    subject, branch = case.subject, case.branch
    problem, choice = subject.problem, subject.choice
    if not (choice.l1 or choice.kernel or choice.policy):
        return ""
    parts = (
        None if "soc" in subject.unknown else subject.arch,
        None if "a.dtype" in subject.unknown else f"{problem.a.dtype} x {problem.b.dtype}",
        branch.value("kernel"),
        branch.value("policy"),
        choice.l1 and f"L1 {choice.l1}",
        choice.l0 and f"L0 {choice.l0}",
        choice.epilogue and choice.epilogue.policy.name,
    )
    name = branch.name.partition("@")[0]
    return (f"{name}: " if name else "") + ", ".join(map(str, filter(None, parts)))


def _distinct(findings: Iterable[Finding]) -> Iterable[Finding]:
    return {(finding.line, finding.code, finding.message): finding for finding in findings}.values()


def _unsuppressed(findings: Iterable[Finding], lines: tuple[str, ...]) -> Iterator[Finding]:
    """A comment holds for its own line or, if it stands alone, for the next line of text."""
    silenced: set[tuple[int | None, str]] = set()
    waiting: list[str] = []
    for number, line in enumerate(lines, 1):
        comments = list(_SUPPRESSION.finditer(line)) if "<!--" in line else []
        for comment in comments:
            codes = re.findall(r"[\w-]+", comment[2].lower()) or ["*"]
            if comment[1]:
                silenced.update((None, code) for code in codes)
            else:
                waiting += codes
        if waiting and _SUPPRESSION.sub("", line).strip():
            silenced.update((number, code) for code in waiting)
            waiting = []
    for finding in findings:
        if silenced.isdisjoint((line, code) for line in (None, finding.line) for code in ("*", finding.code)):
            yield finding
