"""The author's notes: the parts of a document that regeneration keeps."""

import re

_END = "<!-- catdesign:end -->"
# An area never runs past the start of the next, so a lost end mark cannot turn a chapter into a note.
_AREA = re.compile(
    rf"^(?P<start><!-- catdesign:notes (?P<name>\w+) -->)(?P<notes>(?:(?!^<!-- catdesign:notes ).)*?){_END}",
    re.MULTILINE | re.DOTALL,
)
_EMPTY = "\n"


def area(name: str) -> str:
    return f"<!-- catdesign:notes {name} -->{_EMPTY}{_END}"


def read_notes(document: str) -> dict[str, str]:
    notes: dict[str, str] = {}
    for found in _AREA.finditer(document):
        notes[found["name"]] = notes.get(found["name"], "") + found["notes"]
    return notes


def with_notes(document: str, notes: dict[str, str]) -> str:
    """The document with these notes and no others."""
    return _AREA.sub(lambda found: found["start"] + notes.get(found["name"], _EMPTY) + _END, document)


def has_stray_notes(old: str, new: str) -> bool:
    """Whether `old` has notes that `new` has no place for: in an area that it lacks, or in one that is never closed."""
    places = read_notes(new)
    if any(text.strip() and name not in places for name, text in read_notes(old).items()):
        return True
    return len(re.findall("<!-- *catdesign:notes", old)) > len(_AREA.findall(old))
