import json
from typing import NamedTuple

import pytest

from mhtl_cvx.cli import main


class Run(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        """All of standard output, as one strict JSON object."""
        parsed = json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))
        assert isinstance(parsed, dict)
        return parsed


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Runs the command line in this process, in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        return Run(main([str(argument) for argument in arguments]), *capfd.readouterr())

    return run
