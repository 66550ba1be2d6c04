"""Answers from a file, flags or an interview. All of them pass the same validation."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from catdesign.core.errors import InputError, cause_of
from catdesign.core.files import read_text
from catdesign.core.problem import Request
from catdesign.core.text import Text, ascii_form, did_you_mean, nearest, spelling_key
from catdesign.request.building import build_request
from catdesign.request.models import ANY_INPUT, AnswerFile, all_keys, general_key
from catdesign.request.requirements import Fault, conflicts, needed_keys, why_unused
from catdesign.request.yaml_text import FREE_TEXT_KEYS, MAX_BYTES, parse_tree

MAX_FAULTS_SHOWN = 40
# Words that people use for a key, and that do not look like it.
_OTHER_WORDS = {
    "soc": "chip device hardware platform target arch 芯片",
    "out": "c d y result 输出",
    "op_name": "op operator 算子名 算子名称",
    "formula": "activation epilogue bias 公式",
    "layout": "format transpose transposed trans 布局",
    "dtype": "数据类型",
}


class Stray(NamedTuple):
    """Something in the file that is no answer to any question."""

    line: int | None
    message: str


class Answers:
    """Answers as written, by dotted key. They may be incomplete or wrong."""

    def __init__(
        self,
        written: Mapping[str, Any] = {},
        path: Path | None = None,
        lines: Mapping[str, int] = {},
        strays: Iterable[Stray] = (),
    ) -> None:
        self.written, self.path, self.lines, self.strays = written, path, lines, tuple(strays)

    def changed(self, changes: Mapping[str, Any]) -> "Answers":
        """None removes an answer."""
        written = {key: value for key, value in {**self.written, **changes}.items() if value is not None}
        lines = {key: line for key, line in self.lines.items() if key not in changes}
        return Answers(written, self.path, lines, self.strays)

    def with_settings(self, settings: Iterable[str]) -> "Answers":
        """Apply flags of the form `a.dtype=fp16`, which win over the file. `pin=` removes a whole section."""
        answers = self
        for setting in settings:
            key, equals, text = setting.partition("=")
            if not equals:
                raise InputError(f"'{setting[:80]}' is not a setting. Write KEY=VALUE, such as a.dtype=fp16.")
            is_nested = text.startswith(("[", "{")) and key not in FREE_TEXT_KEYS
            try:
                value = parse_tree(text) if is_nested else text or None
            except InputError as error:
                raise InputError(f"--set {key[:80]}: {error.message}") from None
            flags = _from_tree({key: value}, None, keep_empty=True)
            if flags.strays:
                raise InputError(flags.strays[0].message)
            emptied = tuple(key for key in flags.written if key.endswith("."))
            removals = dict.fromkeys(key for key in answers.written if key.startswith(emptied))
            answers = answers.changed({**removals, **flags.written})
        return answers

    @cached_property
    def _validated(self) -> tuple[AnswerFile, list[Fault]]:
        try:
            return AnswerFile.model_validate(nested(self.written)), []
        except ValidationError as error:
            faults = [Fault(".".join(map(str, item["loc"])), cause_of(item["ctx"]["error"])) for item in error.errors()]
        return self.changed({fault.key: None for fault in faults}).file, faults

    @property
    def file(self) -> AnswerFile:
        """The answers that could be read."""
        return self._validated[0]

    @property
    def op_name(self) -> str | None:
        return self.file.op_name

    @cached_property
    def faults(self) -> tuple[Fault, ...]:
        file, unreadable = self._validated
        spoilt = {fault.key for fault in unreadable}
        # What else is needed depends on these, so more would be guesswork.
        if "format_version" in spoilt:
            return tuple(fault for fault in unreadable if fault.key == "format_version")
        if "kind" in spoilt:
            return tuple(unreadable)
        judged = [key for key in self.written if not ("formula" in spoilt and key.startswith("inputs."))]
        unused = [Fault(key, reason) for key in judged if (reason := why_unused(key, file))]
        missing = [Fault(key, _what_to_write(key), True) for key in needed_keys(file) if key not in self.written]
        return (*unreadable, *unused, *conflicts(file), *missing)

    @property
    def needs_interview(self) -> bool:
        """Keys that are no answers are for the file's author to fix first."""
        return bool(self.faults) and not self.strays

    def line_of(self, key: str) -> int | None:
        """The line of an answer, or of the section that lacks it."""
        if key in self.written:
            return self.lines.get(key)
        sections = [key.rsplit(".", count)[0] for count in range(1, key.count(".") + 1)]
        places = [*sections, "formula"] if key.startswith("inputs.") else sections
        return next((self.lines[place] for place in places if place in self.lines), None)


def nested(written: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in written.items():
        *sections, name = key.split(".")
        level = tree
        for section in sections:
            level = level.setdefault(section, {})
        level[name] = value
    return tree


def _what_to_write(key: str) -> Text:
    answer = all_keys()[general_key(key)]
    examples = f" Such as: {', '.join(answer.form.words[:6])}." if answer.form.words and key != "soc" else ""
    return Text(f"missing. {answer.gist}.{examples}", "此项为必填")


@cache
def _sections() -> dict[str, dict[str, str]]:
    """For each section, the names of its keys by their spellings."""
    sections: dict[str, dict[str, str]] = {}
    for key, answer in all_keys().items():
        parts = key.split(".")
        for depth, part in enumerate(parts):
            spellings = [part, *(answer.other_names if depth == len(parts) - 1 else ())]
            sections.setdefault(".".join(parts[:depth]), {}).update({spelling_key(name): part for name in spellings})
    return sections


def _entries(
    tree: Mapping[str, Any], section: str, outer_line: int | None = None
) -> Iterator[tuple[str, int | None, Any] | Stray]:
    """Each answer with its dotted key and line. A section's own key ends in a dot, and its value is its tree."""
    names = _sections()[general_key(section)]
    for written, value in tree.items():
        if written == "$schema" and not section:  # how a JSON file tells an editor its schema
            continue
        line = getattr(written, "line", outer_line)
        first, *rest = ascii_form(written).split(".")
        name = first.lower() if section == "inputs" else names.get(spelling_key(first))
        if not name:
            yield Stray(line, _unknown_key(first[:60], section))
            continue
        key = f"{section}.{name}" if section else name
        inner = {".".join(rest): value} if rest else value
        if general_key(key) not in _sections():
            yield key, line, inner
        elif isinstance(inner, dict) or inner in (None, []) or str(inner).lower() == "none":
            inner = inner if isinstance(inner, dict) else {}
            if not rest:
                yield f"{key}.", line, inner
            yield from _entries(inner, key, line)
        else:
            keys = ", ".join(f"{part}: ..." for part in list(dict.fromkeys(_sections()[general_key(key)].values()))[:2])
            yield Stray(line, f"{key}: takes keys, as in {name}: {{{keys}}}")


def _unknown_key(typed: str, section: str) -> str:
    here = list(dict.fromkeys(_sections()[general_key(section)].values()))
    meant = [name for name in here if spelling_key(typed) in _OTHER_WORDS.get(name, "").split()]
    elsewhere = [key for key in all_keys() if spelling_key(key.rpartition(".")[2]) == spelling_key(typed)]
    hint = did_you_mean(meant or elsewhere[:3] or nearest(typed, here)).en
    where = f" in {section}" if section else ""
    return f"unknown key {typed!r}{where}{hint or '; the keys are ' + ', '.join(here).replace(ANY_INPUT, 'names')}"


def _from_tree(tree: Mapping[str, Any], path: Path | None, keep_empty: bool = False) -> Answers:
    """With `keep_empty`, an empty answer or section is kept as None."""
    written: dict[str, Any] = {}
    seen: dict[str, int | None] = {}
    strays: list[Stray] = []
    for entry in _entries(tree, ""):
        if len(strays) == MAX_FAULTS_SHOWN:
            break
        if isinstance(entry, Stray):
            strays.append(entry)
            continue
        key, line, value = entry
        if key in seen:
            strays.append(Stray(line, f"the key '{key.rstrip('.')}' is repeated (first on line {seen[key]}); keep one"))
        seen.setdefault(key, line)
        if keep_empty and not value and key.endswith("."):
            written[key] = None
        elif not key.endswith(".") and (value not in (None, "") or keep_empty):
            written.setdefault(key, value)
    return Answers(written, path, {key.rstrip("."): line for key, line in seen.items() if line}, strays)


def read_answers(path: Path) -> Answers:
    """Raises InputError only if the file cannot be read at all."""
    tree = parse_tree(read_text(path, MAX_BYTES), path)
    if not isinstance(tree, dict | None):
        raise InputError("is not an answer file. Write one `key: value` to a line, starting with op_name.", path)
    return _from_tree(tree or {}, path)


def to_request(answers: Answers) -> Request:
    """Raises InputError with every fault at once, and Refusal for a chip that catlass lacks."""
    is_newer = any(fault.key == "format_version" for fault in answers.faults)
    found = [] if is_newer else list(answers.strays)
    found += [Stray(answers.line_of(fault.key), f"{fault.key}: {fault.message.en}") for fault in answers.faults]
    if len(found) == 1:
        raise InputError(found[0].message, answers.path, found[0].line)
    if found:
        found = sorted(dict.fromkeys(found), key=lambda stray: (stray.line is None, stray.line))
        listed = [f"\n  line {line}: {message}" if line else f"\n  {message}" for line, message in found]
        raise InputError(f"{len(found)} answers need attention:{''.join(listed[:MAX_FAULTS_SHOWN])}", answers.path)
    return build_request(answers.file, answers.path.parent if answers.path else Path())


def load_request(path: Path) -> Request:
    return to_request(read_answers(path))
