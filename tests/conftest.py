import io
import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from catdesign.cli.app import main
from catdesign.cli.output import console

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def isolated_environment(tmp_path_factory):
    """No test sees the user's cache or the user's catlass."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("CATLASS_ROOT", raising=False)
        patch.delenv("OPS_PROJECT_ROOT", raising=False)
        yield


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys, monkeypatch, tmp_path):
    """Run the command line in this process, in an empty folder, so that it uses the built-in catalog."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        console.cache_clear()
        monkeypatch.setattr(sys, "argv", ["catdesign", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return Result(stop.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def catlass_git():
    if not os.environ.get("CATLASS_GIT"):
        pytest.skip("set CATLASS_GIT to a catlass clone with tags")
    return Path(os.environ["CATLASS_GIT"])


@pytest.fixture(scope="session")
def catlass_tree(catlass_git, tmp_path_factory):
    """A plain copy of the reference release. Copy it before editing it."""
    folder = tmp_path_factory.mktemp("catlass")
    archive = subprocess.check_output(
        ["git", "-C", catlass_git, "archive", "v1.6.3", "include", "examples", "README.md"]
    )
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        tar.extractall(folder, filter="data")
    return folder
