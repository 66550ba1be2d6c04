"""What `catdesign sim` prints."""

import json
import math
import re
import sys
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import typer

from catdesign.cli.options import Format
from catdesign.cli.output import console, print_findings, print_json
from catdesign.core.csv_rows import Row
from catdesign.core.design import Budget, Load, Timing, Trial
from catdesign.core.errors import InputError
from catdesign.core.text import size_text
from catdesign.rules.case_results import CaseResult, lacking_for_a_run, unusable
from catdesign.rules.cases import shape_of
from catdesign.rules.checks import Subject

if TYPE_CHECKING:
    from rich.text import Text as RichText

BAR_WIDTH = 24
_CONTROL = r"[\x00-\x1f\x7f-\x9f]"
_VERDICTS = ("without errors", "with errors", "unusable")  # by exit status
_COMPILES = {True: "yes", False: "no", None: "cannot tell"}
_COLUMN_NAMES = {"policy_name": "policy", "out.dtype": "dtype_out"} | {
    f"{role}.{aspect}": f"{aspect}_{role}" for role in "ab" for aspect in ("dtype", "layout")
}


class Progress:
    """A line on a terminal's standard error, once the work has taken long enough to wonder about."""

    def __init__(self) -> None:
        self.due = time.monotonic() + 0.5 if sys.stderr.isatty() else math.inf
        self.place, self.shown = "", 0

    def row(self, line: int) -> None:
        self.place = f"line {line} "
        self._show(self.place)

    def tasks(self, done: int, total: int) -> None:
        self._show(f"{self.place}executing: {done / total:.0%}")

    def clear(self) -> None:
        if self.shown and sys.stdout.isatty():
            typer.echo(f"\r{' ' * self.shown}\r", nl=False, err=True)
            self.shown = 0

    def _show(self, text: str) -> None:
        if time.monotonic() >= self.due:
            typer.echo(f"\r{text:<{self.shown}}\r", nl=False, err=True)
            self.due, self.shown = time.monotonic() + 0.1, len(text)


def _entry(result: CaseResult, line: int | None = None) -> dict[str, object]:
    timing, trial, report = result.timing, result.trial, result.report
    return {
        "compiles": report.compiles if report else None,
        "findings": [finding.as_json() | {"line": line} for finding in result.findings],
        "time_us": timing and timing.time_us,
        "time_error": timing and timing.error,
        "time_is_bound": timing and timing.error is None,
        "matches": trial and trial.matches,
        "max_error": trial.max_error if trial and math.isfinite(trial.max_error) else None,
    }


def _ending_in_faults(results: Iterator[tuple[Row, CaseResult]]) -> Iterator[tuple[Row, CaseResult]]:
    """A broken quote ends the table; the rows before it keep their results."""
    try:
        yield from results
    except InputError as error:
        yield Row(error.line or 0, {}), CaseResult((unusable(f"{error.message} Later rows were not read."),))


def print_cases(results: Iterator[tuple[Row, CaseResult]], output_format: Format) -> int:
    """Each row is printed as it is judged, so memory does not grow with the table. Returns the exit status."""
    counts = Counter[int]()
    is_json = output_format is Format.JSON
    sys.stdout.write("[" if is_json else "")
    for row, result in _ending_in_faults(results):
        if is_json:
            entry = {"line": row.line, "id": row.cells.get("id")} | _entry(result, row.line)
            sys.stdout.write(("," if counts else "") + json.dumps(entry))
        else:
            typer.echo("\n".join(re.sub(_CONTROL, " ", line) for line in _row_lines(row, result)))
        counts[result.status] += 1
    tally = ", ".join(f"{counts[status]} {verdict}" for status, verdict in enumerate(_VERDICTS) if counts[status])
    typer.echo(
        "]" if is_json else f"{counts.total()} case{'s' * (counts.total() != 1)}: {tally or 'the table is empty'}."
    )
    return max(counts, default=0)


def _row_lines(row: Row, result: CaseResult) -> Iterator[str]:
    facts = [_VERDICTS[result.status]]
    facts += [f"compiles: {_COMPILES[result.report.compiles]}"] if result.report else []
    facts += [_time(result.timing)] if result.timing else []
    facts += ["result matches" if result.trial.matches else "result differs"] if result.trial else []
    name = f" ({row.cells['id']})" if "id" in row.cells else ""
    yield f"line {row.line}{name}: {'; '.join(facts)}"
    yield from (f"  {finding.severity}[{finding.code}]: {finding.full_text().en}" for finding in result.findings)


def _time(timing: Timing) -> str:
    if timing.error is None:
        return f"at least {timing.time_us:.1f} us (a roofline bound)"
    return f"about {timing.time_us:.1f} us (an estimate; median error {timing.error:.0%})"


def _occupancy(subject: Subject) -> tuple[list[Budget], Load | None]:
    from catdesign.rules.gemm import subject_budgets
    from catdesign.sim.schedules import load

    if subject.missing & {"l1", "a.dtype", "b.dtype"}:
        return [], None
    shape = shape_of(subject)
    cores = subject.problem.target.chip.cube_cores
    return list(subject_budgets(subject)), load(subject.plan, shape, cores) if shape else None


def print_case(result: CaseResult, output_format: Format) -> None:
    from catdesign.rules.workspace import workspace

    subject, report = result.subject, result.report
    budgets, load = _occupancy(subject) if subject else ([], None)
    space = workspace(subject) if subject else None
    if output_format is Format.JSON:
        more = {"buffers": [budget._asdict() for budget in budgets], "load": load and load._asdict()}
        unchecked = {"workspace_bytes": space and space.bytes, "not_checked": report and report.skipped}
        print_json(_entry(result) | more | unchecked)
        return
    if subject and report:
        rows: list[tuple[str, str | RichText]] = [*_configuration(subject), ("Compiles", _COMPILES[report.compiles])]
        rows += [(budget.buffer, _buffer_bar(budget)) for budget in budgets]
        rows += _core_load(load) if load else []
        if space:
            rows.append(("Workspace", f"{space.formula} bytes" if space.bytes is None else size_text(space.bytes)))
        if timing := result.timing:
            rows.append(("Time", f"{_time(timing)} on {timing.chip}; {timing.bottleneck} is the busiest"))
        rows += _execution(result.trial) if result.trial else []
        _print_rows([*rows, ("Not checked", "\n".join(_unchecked(result, subject)))])
    print_findings(result.findings)
    if not result.status:
        console().print("No errors found.", style="green")


def _print_rows(rows: Iterable[tuple[str, "str | RichText"]]) -> None:
    from rich.table import Table

    table = Table.grid(padding=(0, 2))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*row)
    console().print("", table, "", sep="\n")


def _configuration(subject: Subject) -> Iterator[tuple[str, str]]:
    problem, choice = subject.problem, subject.choice

    def operand(role: str) -> str:
        given = getattr(problem, role)
        facts = [str(getattr(given, f)) for f in ("dtype", "layout") if f"{role}.{f}" not in subject.unknown]
        scale = f" ({given.scale.dtype} scale per {given.scale.per})" if given.scale else ""
        return f"{role} {' '.join(facts)}{scale}"

    sizes = [f"{name} {span}" for name, span in problem.dims.items() if name not in subject.unknown]
    tiles = {"L1": choice.l1, "L0": choice.l0, "swizzle": choice.swizzle, "split-K": choice.splitk}
    parts = (choice.kernel, choice.policy, choice.scheduler, choice.epilogue and choice.epilogue.policy)
    described = {
        "Target": f"{problem.target.name}, {' or '.join(map(str, problem.target.core_counts))} cube cores",
        "Example": choice.example,
        "Parts": ", ".join(str(part) for part in parts if part),
        "Computes": f"{problem.formula}; {', '.join(map(operand, ('a', 'b', 'out')))}",
        "Shape": ", ".join(sizes),
        "Tiles": ", ".join(f"{name} {value}" for name, value in tiles.items() if value),
        "Padded": ", ".join(choice.padded),
    }
    return ((label, text) for label, text in described.items() if text)


def _bar(share: float, caption: str) -> "RichText":
    from rich.text import Text as RichText

    full, empty = "█░" if console().encoding.startswith("utf") else ("#", ".")
    filled = min(math.ceil(share * BAR_WIDTH) if share < 0.5 else int(share * BAR_WIDTH), BAR_WIDTH)
    bar = (full * filled, "red" if share > 1 else "green"), (empty * (BAR_WIDTH - filled), "dim")
    return RichText.assemble(*bar, f" {share:4.0%}  {caption}")


def _buffer_bar(budget: Budget) -> "RichText":
    over = ", OVER" if budget.used > budget.capacity else ""
    return _bar(budget.used / budget.capacity, f"{size_text(budget.used)} of {size_text(budget.capacity)}{over}")


def _core_load(load: Load) -> list[tuple[str, "str | RichText"]]:
    busy = min(load.tasks / (load.most_per_core * load.cores), 1)
    detail = f"at most {load.most_per_core} a core, {load.idle_cores} idle; {load.tail_waste:.0%} of tile area unused"
    return [("Core load", _bar(busy, f"{load.tasks:,} tasks on {load.cores} cores")), ("", detail)]


def _execution(trial: Trial) -> list[tuple[str, str]]:
    verdict = "matches the formula" if trial.matches else "DIFFERS from the formula"
    errors = f"largest error {trial.max_error:.2g}, tolerance {trial.tolerance:.2g}"
    return [("Result", f"{verdict} on {trial.cores} cores ({errors})"), *(("", note.en) for note in trial.notes)]


def _unchecked(result: CaseResult, subject: Subject) -> Iterator[str]:
    def columns(facts: Iterable[str]) -> str:
        return ", ".join(dict.fromkeys(_COLUMN_NAMES.get(fact, fact) for fact in facts))

    by_need: dict[str, list[str]] = {}
    for code, lacking in (result.report.skipped if result.report else {}).items():
        by_need.setdefault(columns(lacking), []).append(code)
    yield from (f"{', '.join(codes)} (no {lacking})" for lacking, codes in by_need.items())
    if result.timing is None:
        yield f"the time (no {columns(lacking_for_a_run(subject))})"
    if result.trial is None:
        yield "the result (add --execute)"
    yield "Nothing was compiled or run on an NPU."
