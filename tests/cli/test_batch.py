import os
import signal
from pathlib import Path

import pytest

from highlightd.cli.batch import expand_directories, run_tasks


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_crash_affects_only_its_own_path_and_order_is_kept():
    def get_name_or_crash(path, _on_progress):
        if path.name == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        return path.name

    fractions = []
    first, crash, last = run_tasks(get_name_or_crash, [*map(Path, ("a", "crash", "b"))], 2, fractions.append)
    assert (first, last) == ("a", "b")
    assert str(crash) == "cannot analyse crash: its process ended with status -9"
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_directory_without_recordings_is_an_error(tmp_path):
    (tmp_path / "notes.txt").touch()
    (error,) = run_tasks(lambda path, _on_progress: path, expand_directories([tmp_path]), 1, None)
    assert "contains no recordings" in str(error)
