import json
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from hornbeam.cli.app import run

EXAMPLES = Path(__file__).parents[2] / "examples"


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture(scope="session")
def penguin_model(tmp_path_factory):
    path = tmp_path_factory.mktemp("penguins") / "model.json"
    assert run(["fit", str(EXAMPLES / "penguins.csv"), "-t", "species", "-o", str(path)]) == 0
    return path


@pytest.fixture
def hornbeam(penguin_model, tmp_path, monkeypatch, capsys):
    """Runs the command in a folder that holds penguins.csv and model.json, and checks its status.

    The first argument is split at spaces.
    """
    shutil.copy(EXAMPLES / "penguins.csv", tmp_path)
    shutil.copy(penguin_model, tmp_path)
    monkeypatch.chdir(tmp_path)

    def hornbeam(words, *more, status=0):
        capsys.readouterr()
        outcome = Outcome(run([*words.split(), *map(str, more)]), *capsys.readouterr())
        assert outcome.status == status, outcome.err
        return outcome

    return hornbeam
