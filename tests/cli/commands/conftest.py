import json

import pytest

from benchmarks.harness.broadcast import encode_recording
from highlightd.cli.main import main
from highlightd.demo.match import generate_match


@pytest.fixture(scope="session")
def recording(tmp_path_factory):
    """A 100 s match with goals at 25 s and 70 s."""
    return encode_recording(
        generate_match(100, [25, 70]), tmp_path_factory.mktemp("analyze") / "cup final.ts"
    )


@pytest.fixture
def run_command(capsys):
    """Run a command that must succeed without warnings. Return its output, parsed if `--json` is given."""

    def run(*argv):
        exit_status = main([str(argument) for argument in argv])
        output = capsys.readouterr()
        assert (exit_status, output.err) == (0, "")
        return json.loads(output.out) if "--json" in argv else output.out

    return run
