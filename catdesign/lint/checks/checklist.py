"""The spec's checklist, for documents that claim its template."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from catdesign.core.findings import Finding
from catdesign.core.problem import class_name
from catdesign.lint.checks.names import Citation
from catdesign.lint.code import is_cpp
from catdesign.lint.codes import (
    DELIVERY_PATH,
    IO_TABLE,
    MISSING_SECTION,
    OP_NAME,
    PLACEHOLDER,
    TILING_KEY,
    TOO_MUCH_CODE,
)
from catdesign.lint.labels import chapters_of, is_under
from catdesign.lint.markdown import Code, Line
from catdesign.lint.reading import Document
from catdesign.lint.reporting import found
from catdesign.lint.vocabulary import CHAPTERS, says
from catdesign.request.names import read_op_name

MOST_LINES_IN_A_BLOCK = 30
MOST_LINES_OF_CODE = 80
_COMPONENTS = {
    "ArchTag": ("arch",),
    "BlockMmad": ("block", "policy"),
    "BlockEpilogue": ("epilogue", "epilogue_tile"),
    "BlockScheduler": ("scheduler",),
    "Kernel": ("kernel",),
}
_COLUMNS = {"dtype": "data type", "shape": "shape", "layout": "layout"}


def checklist_findings(document: Document, file_name: str, cited: list[Citation]) -> Iterator[Finding]:
    starts = {
        chapter: heading.line
        for heading in reversed(document.page.headings)
        if heading is not document.page.headings[0] or chapters_of(heading.text, True)
        for chapter in chapters_of(heading.text)
    }
    for number, chapter in enumerate(CHAPTERS, 1):
        if chapter not in starts:
            yield found(MISSING_SECTION, 1, f"Chapter {number} of the spec's nine, {chapter}, is missing.")
    yield from _name(document, file_name)
    if "Inputs and outputs" in starts:
        yield from _tensors(document, starts["Inputs and outputs"])
    if "Component selection" in starts:
        yield from _components(document, starts["Component selection"])
    if "Reference example" in starts:
        yield from _example(document, cited, starts["Reference example"])
    if (
        "TilingKey branches" in starts
        and not document.said("key")
        and not any(
            re.search(r"\d|不涉及|(?i:\bno\b|single)|无|单一", line.text)
            for line in _chapter(document, "TilingKey branches")
        )
    ):
        yield found(
            TILING_KEY,
            starts["TilingKey branches"],
            "The chapter lists no TilingKey.",
            "List each key with its condition.",
        )
    paths = [said.text.strip() for said in document.said("project")]
    paths = paths or [line.text for line in document.lines if re.search(r"USER_OP_PROJECT.*/", line.text)]
    if not any(path and not says("placeholder", path) for path in paths):
        message = "The document does not state USER_OP_PROJECT."
        yield found(DELIVERY_PATH, starts.get("Overview", 1), message, DELIVERY_PATH.fix)
    yield from _contracts(document)
    yield from _code(document)
    yield from _placeholders(document)


def _chapter(document: Document, chapter: str) -> list[Line]:
    return [line for line in document.lines if is_under(chapter, line.titles)]


def _stated(document: Document, field: str) -> tuple[str, int] | None:
    words = (
        (re.search(r"[A-Za-z0-9_./~${}-]+", said.text), said.line)
        for said in document.said(field)
        if not document.is_in_contract(said)
    )
    return next(((word[0], line) for word, line in words if word), None)


def _name(document: Document, file_name: str) -> Iterator[Finding]:
    implied = re.search(r"\b[a-z0-9]+(?:_[a-z0-9]+)+\b", document.title, re.ASCII) or re.search(
        r"(?<=^design_)\w+", file_name
    )
    name, line = _stated(document, "op_name") or (implied[0] if implied else "", 1)
    if not name:
        yield found(OP_NAME, 1, "The document does not state op_name.", "Add it to the overview.")
        return
    try:
        read_op_name(name)
    except ValueError as fault:
        yield found(OP_NAME, line, f"op_name {fault}.")
        return
    stated_class, folder = _stated(document, "class_name"), _stated(document, "project")
    if stated_class and stated_class[0] != class_name(name):
        yield found(OP_NAME, stated_class[1], f"The class of {name} is {class_name(name)}, not {stated_class[0]}.")
    # Any folder may hold the project, but one under ops/ is named after its operator.
    path = PurePosixPath(folder[0] if folder else "")
    if folder and path.parent.name == "ops" and path.name != name:
        yield found(OP_NAME, folder[1], f"The folder of {name} is ops/{name}/, not {folder[0]}.")


def _tensors(document: Document, start: int) -> Iterator[Finding]:
    tensors = [tensor for tensor in document.tensors if tensor.line > start] or document.tensors
    if len(tensors) < (3 if document.formula else 2) or (
        not any(tensor.is_output for tensor in tensors) and "out" not in document.operands
    ):
        yield found(
            IO_TABLE,
            start,
            "The chapter does not list both the inputs and the output.",
            "Give each a row with its name, data type, shape, layout and description.",
        )
    for tensor in tensors:
        if tensor.blanks and (tensor in document.operands.values() or "dtype" in tensor.blanks):
            yield found(
                IO_TABLE,
                tensor.line,
                f"{tensor.name} has no {' or '.join(_COLUMNS[blank] for blank in tensor.blanks)}.",
            )
    if document.formula:
        listed = {tensor.name.lower() for tensor in tensors} | {"alpha", "beta"}
        for name in sorted(set(document.formula[0].input_names) - listed):
            if (
                sum(
                    bool(re.search(rf"(?i)\b{name}\b", line.text, re.ASCII))
                    for line in _chapter(document, "Inputs and outputs")
                )
                == 0
            ):
                message = f"The formula names {name}, which the chapter does not list."
                # Any other name may be a constant.
                yield found(IO_TABLE, start, message, None, "error" if name in ("bias", "x") else "warning")


def _components(document: Document, start: int) -> Iterator[Finding]:
    stated = {fact.field for fact in document.facts} | {
        field for said in document.statements if said.labelled and said.text.strip() for field in said.fields
    }
    # The spec's own template gives the chip, with its tag as a remark.
    stated |= {"arch"} if any("Arch::" in said.remark for said in document.said("soc")) else set()
    for component, fields in _COMPONENTS.items():
        if stated.isdisjoint(fields):
            yield found(
                MISSING_SECTION, start, f"No {component} is selected.", "Add its row; write `void` if there is none."
            )


def _contracts(document: Document) -> Iterator[Finding]:
    """A contract is a section under such a title, or a line that starts as one."""
    own = [mention for mention in document.strangers if says("new", mention.said.remark)]
    custom = [fact for fact in document.facts if fact.field.startswith("custom")]
    if not (own or custom):
        return
    contracts = " ".join(
        " ".join((*(title.text for title in line.titles[1:]), line.text))
        for line in document.lines
        if any(says("contract", title.text) for title in line.titles if title.level != 1)
        or says("contract", line.text[:12])
    )
    lacking = {mention.said.line: mention.name for mention in own if mention.name not in contracts}
    lacking = {fact.said.line: "This custom part" for fact in custom if not contracts} | lacking
    for line, name in lacking.items():
        fix = "Add a section headed Contract, with the part's name, mathematics, interface and buffers."
        # The contract may describe the part without naming it.
        yield found(MISSING_SECTION, line, f"{name} has no contract.", fix, "warning" if contracts else "error")


def _example(document: Document, cited: list[Citation], start: int) -> Iterator[Finding]:
    chapter = _chapter(document, "Reference example")
    if not cited and not any(
        document.catalog.find_example(word) for line in chapter for word in re.findall(r"\w+_\w+", line.text, re.ASCII)
    ):
        yield found(
            MISSING_SECTION,
            start,
            "No reference example is named.",
            "Name its folder, such as examples/00_basic_matmul.",
        )
        return
    reasons = [said.text for said in document.said("reason") if is_under("Reference example", said.titles)]
    prose = [
        block.text
        for block in document.page.blocks
        if isinstance(block, Line) and is_under("Reference example", block.titles)
    ]
    remarks = [cell for line in chapter for cell in line.text.split(" | ")[2:]]
    if not any(text.strip() for text in reasons) and (
        reasons
        or not any(len(re.sub(r"[\w/]*\d\d_\w+", "", text, flags=re.ASCII).encode()) > 24 for text in prose + remarks)
    ):
        yield found(MISSING_SECTION, start, "The reference example has no reason.", "Say why it is the closest.")


def _code(document: Document) -> Iterator[Finding]:
    total = 0
    for block in document.page.blocks:
        if isinstance(block, Code) and is_cpp(block):
            count = sum(bool(line.strip()) for line in block.lines)
            total += count
            if count > MOST_LINES_IN_A_BLOCK or total > MOST_LINES_OF_CODE:
                message = f"{count} lines of C++ stand here" + (f", {total} so far." if total > count else ".")
                yield found(TOO_MUCH_CODE, block.line - 1, message, TOO_MUCH_CODE.fix)
                return


def _placeholders(document: Document) -> Iterator[Finding]:
    for line in document.page.lines():
        for value in line.text.split(" | ") if " | " in line.text else (line.text, line.text.rpartition(":")[2]):
            if says("placeholder", value.strip()):
                yield found(PLACEHOLDER, line.line, f"'{value.strip()[:40]}' is a placeholder.", PLACEHOLDER.fix)
                break
