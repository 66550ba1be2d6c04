"""The answer files that the paths given to `catdesign new` stand for."""

import os
from collections.abc import Sequence
from pathlib import Path

from catdesign.core.errors import InputError
from catdesign.core.files import home_expanded
from catdesign.core.profile import FORMAT as PROFILE_FORMAT

ANSWER_SUFFIXES = (".yaml", ".yml", ".json")
# Text near the start of a prototype, of the answer file's schema and of a latency profile.
_NOT_ANSWERS = (b'"input_desc"', b'"$defs"', PROFILE_FORMAT.encode() + b'"')


def answer_files(given: Sequence[Path]) -> list[Path]:
    """A file that is named twice is read once."""
    files = [file for path in map(home_expanded, given) for file in (_folder_files(path) if path.is_dir() else [path])]
    return list({os.path.realpath(file): file for file in files}.values())


def _folder_files(folder: Path) -> list[Path]:
    """The folder's own YAML and JSON files, and the `*.answers.*` files below it, where interviews leave them."""
    files = {
        path
        for path in (*folder.glob("*"), *folder.rglob("*.answers.*"))
        if path.suffix.lower() in ANSWER_SUFFIXES
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
        and not _is_project_file(path)
    }
    if not files:
        raise InputError("holds no answer files (*.yaml, *.yml or *.json). Name the files, or another folder.", folder)
    return sorted(files, key=Path.as_posix)


def _is_project_file(path: Path) -> bool:
    """The JSON files that stand beside an answer file in an operator's project."""
    try:
        with path.open("rb") as file:
            start = file.read(4096) if path.suffix.lower() == ".json" else b""
        return path.name == "CMakePresets.json" or any(mark in start for mark in _NOT_ANSWERS)
    except OSError:
        return False  # reading it as answers names the fault
