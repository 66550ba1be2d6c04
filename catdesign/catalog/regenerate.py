"""Rewrite the built-in catalog from a catlass clone: `python -m catdesign.catalog.regenerate CLONE`."""

from pathlib import Path

import typer

from catdesign.catalog.loading import BUILTIN
from catdesign.catalog.scanner.scan import Scan
from catdesign.catalog.sections import encode_sections
from catdesign.catalog.trees import repository
from catdesign.catalog.trees.location import locate
from catdesign.core.files import write_atomically

REFERENCE = "v1.6.3"


def builtin_text(clone: Path, ref: str = REFERENCE) -> str:
    location = locate(clone)
    if location is None or location.git_dir is None:
        raise typer.BadParameter(f"{clone} is not a git clone of catlass")
    commit, name = repository.resolve(location.git_dir, ref)
    scan = Scan(repository.read_commit(location.git_dir, commit))
    return encode_sections(scan.everything() | {"revision": [name, commit]})


def regenerate(clone: Path, ref: str = REFERENCE) -> None:
    write_atomically(BUILTIN, builtin_text(clone, ref))


if __name__ == "__main__":
    typer.run(regenerate)
