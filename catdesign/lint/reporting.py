"""What lint says of one document."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from catdesign.core.findings import Finding, Severity
from catdesign.core.text import neutral

if TYPE_CHECKING:
    from catdesign.rules.checks import Hazard


class Report(NamedTuple):
    path: Path
    findings: tuple[Finding, ...]
    lines: tuple[str, ...] = ()  # of the source
    configurations: tuple[str, ...] = ()  # as they were read
    checked: tuple[str, ...] = ()
    not_checked: Mapping[str, str] = {}  # a check, and what it lacked
    is_readable: bool = True


def found(
    hazard: "Hazard",
    line: int | None,
    message: str,
    fix: str | None = None,
    severity: Severity = "error",
    evidence: tuple[str, ...] = (),
) -> Finding:
    """Lint's own messages never reach a design document, so they have one language."""
    return Finding(hazard.code, severity, neutral(message), neutral(fix) if fix else None, evidence, line=line)
