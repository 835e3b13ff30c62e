"""Run `highlightd ui`."""

import os
import subprocess
from contextlib import contextmanager

from benchmarks.harness.daemon import HIGHLIGHTD_COMMAND


@contextmanager
def serve_ui(daemon, *arguments):
    """Run `highlightd ui` on a free port, and yield the URL that it prints."""
    command = [*HIGHLIGHTD_COMMAND, "ui", "--port", "0", "--runtime-dir", daemon.runtime_dir, *arguments]
    environment = os.environ | {"XDG_STATE_HOME": str(daemon.directory / "user")}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
