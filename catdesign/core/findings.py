"""What a check reports."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from catdesign.core.text import Text, sentences

Severity = Literal["error", "warning", "note"]


class Finding(NamedTuple):
    code: str
    severity: Severity
    message: Text
    fix: Text | None = None
    evidence: tuple[str, ...] = ()  # places in catlass, as header:line
    about: str | None = None  # the fact at fault: an answer key (`inputs.bias.dtype`) or a Choice field (`l1`)
    line: int | None = None  # in the user's file

    def full_text(self) -> Text:
        places = ", ".join(self.evidence)
        return sentences([self.message, Text(f"({places})", f"（{places}）") if places else None, self.fix])

    def as_json(self) -> dict[str, object]:
        return {
            "code": self.code,
            "severity": self.severity,
            "message": self.message.en,
            "line": self.line,
            "fix": self.fix.en if self.fix else None,
            "evidence": list(self.evidence),
            "about": self.about,
        }


def errors_in(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.severity == "error"]
