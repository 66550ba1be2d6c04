"""Getting a catlass clone. A failure or an interruption leaves nothing behind."""

from pathlib import Path
from tempfile import TemporaryDirectory

from catdesign.catalog.trees import repository
from catdesign.catalog.trees.files import ROOT_HEADER, real_path
from catdesign.core.design import Provenance
from catdesign.core.errors import InputError

UPSTREAM = "https://gitcode.com/cann/catlass.git"


def clone_catlass(url: str, folder: Path, ref: str | None, progress: repository.Progress) -> Provenance:
    folder = real_path(folder)
    try:
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError("already exists and is not empty. Name another folder.", folder)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".catlass-", dir=folder if folder.exists() else folder.parent) as scratch:
            draft = Path(scratch, "clone")
            try:
                repository.clone(url, draft, ref, progress)
            except InputError as error:
                raise InputError(f"{url} {error.message}" if error.path else error.message) from error
            if not (draft / ROOT_HEADER).is_file():
                raise InputError(f"{url} is not catlass: it has no {ROOT_HEADER}. Check the URL and the revision.")
            commit, name = repository.resolve(draft / ".git", "HEAD")
            # The folder itself is kept, because it may be someone's current folder.
            folder.mkdir(exist_ok=True)
            for entry in list(draft.iterdir()):
                entry.rename(folder / entry.name)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}. Name another folder.", folder) from error
    return Provenance(str(folder), name, commit)
