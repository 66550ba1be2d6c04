"""The names of a design's files, relative to its output folder."""

from typing import NamedTuple


class FileNames(NamedTuple):
    document: str
    prototype: str
    figures: str  # a folder


def file_names(op_name: str) -> FileNames:
    return FileNames(f"design_{op_name}.md", f"{op_name}.json", f"design_{op_name}")
