"""A simulated match with video, for tests that run the daemon and a player together."""

import os
import shutil
import subprocess
import tempfile
import time
from functools import cache
from pathlib import Path

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND, TIMEOUT_S
from highlightd.demo.match import generate_match
from highlightd.selection import filter_by_score
from tests.support.fake_catalog import mux_mono_recording
from tests.support.requirements import skip_missing

MATCH_DURATION_S = 130.0
GOAL_TIMES_S = (25.0, 65.0, 105.0)


@cache
def _get_cache_directory():
    return tempfile.TemporaryDirectory(prefix="match-")


@cache
def get_match_file():
    return mux_mono_recording(
        generate_match(MATCH_DURATION_S, GOAL_TIMES_S), Path(_get_cache_directory().name) / "match.ts"
    )


def install_match(path):
    """Atomically create the match at `path`, with a modification time one hour in the past."""
    temporary_path = shutil.copy(get_match_file(), path.with_name(".incoming"))
    os.utime(temporary_path, (time.time() - 3600,) * 2)
    return Path(temporary_path).rename(path)


def get_highlight_starts_s(recording_markers):
    return [marker.start for marker in filter_by_score(recording_markers.markers)]


def run_without_daemon(directory, *arguments, **options):
    """Run a command in `directory`, with a nonexistent runtime directory and a private state directory."""
    return subprocess.run(
        [*HIGHLIGHTD_COMMAND, *arguments, "--runtime-dir", "none"],
        cwd=directory,
        env=os.environ | {"XDG_STATE_HOME": str(directory / "state")},
        **{"capture_output": True, "text": True, "timeout": 5 * TIMEOUT_S} | options,
    )


def require_current_mpv():
    """Return the path of an mpv of version 0.39 or later, which Debian 12 does not have."""
    return os.environ.get("HIGHLIGHTD_CURRENT_MPV") or skip_missing(
        "mpv 0.39 or later (set HIGHLIGHTD_CURRENT_MPV)"
    )
