import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from structkit.cli._main import structkit

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a structkit command line in an empty folder, and check its exit code.

    A traceback fails the test. `process=True` starts a real process, which is slower.
    """
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments, code=0, stdin=None, process=False):
        arguments = [str(argument) for argument in arguments]
        if process:
            command = [sys.executable, "-m", "structkit.cli", *arguments]
            done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8")
            outcome = Outcome(done.returncode, done.stdout, done.stderr)
        else:
            result = CliRunner().invoke(structkit, arguments, stdin, catch_exceptions=False)
            outcome = Outcome(result.exit_code, result.stdout, result.stderr)
        assert "Traceback" not in outcome.err, outcome.err
        assert code is None or outcome.code == code, outcome.err
        return outcome

    return run_command


@pytest.fixture(scope="session")
def samples():
    return ROOT / "data_samples"


@pytest.fixture(scope="session")
def corpora():
    """The folder of public corpora and test vectors; docs/corpora.md lists their sources."""
    if not os.environ.get("STRUCTKIT_CORPORA"):
        pytest.skip("STRUCTKIT_CORPORA is not set")
    return Path(os.environ["STRUCTKIT_CORPORA"]).resolve()
