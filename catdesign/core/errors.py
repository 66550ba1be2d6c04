"""The two ways in which a command stops without a result."""

from pathlib import Path

from catdesign.core.findings import Finding


class InputError(Exception):
    """The input or the call is unusable (exit status 2). The message names the cause and the remedy."""

    def __init__(self, message: str, path: Path | None = None, line: int | None = None) -> None:
        place = f"{path}:{line}: " if path and line else f"{path}: " if path else ""
        super().__init__(place + message)
        self.message, self.path, self.line = message, path, line


class Refusal(Exception):
    """The request is clear, and has no right design (exit status 1). The first finding is the main cause."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(findings[0].message.en)
        self.findings = findings
