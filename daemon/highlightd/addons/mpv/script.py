"""The text and location of the script.

mpv runs a `.run` script as a process with an IPC connection, so it needs neither Lua nor a socket path.
"""

import os
import shlex
import sys
from pathlib import Path

SCRIPT_NAME = "highlightd"
SCRIPT_FILE_NAME = f"{SCRIPT_NAME}.run"
DEFAULT_KEYS = {
    "n": "next",
    "N": "previous",
    "U": "back",
    "D": "digest",
    "X": "reject",
    "M": "mark",
    "Ctrl+z": "undo-correction",
    "C": "chapters",
    "F1": "fewer",
    "F2": "more",
    "F3": "later",
    "F4": "earlier",
    "F5": "every-point",
}
"""mpv itself binds none of these keys."""


def format_key_bindings() -> str:
    """Return `DEFAULT_KEYS` in the syntax of input.conf."""
    return "".join(f"{key} script-binding {SCRIPT_NAME}/{name}\n" for key, name in DEFAULT_KEYS.items())


def build_script(runtime_dir: Path | None = None) -> str:
    """Return a shell script that starts the bridge with this installation's interpreter."""
    # -P and -I both keep mpv's working directory, which may be anyone's, out of the import path.
    command = [sys.executable, "-I" if sys.flags.isolated else "-P", "-m", "highlightd.addons.mpv.bridge"]
    if runtime_dir:
        command.append(f"--runtime-dir={runtime_dir.absolute()}")
    bindings = "".join(f"#   {line}\n" for line in format_key_bindings().splitlines())
    return (
        "#!/bin/sh\n"
        "# Written by `highlightd install mpv`. To change a key, copy its line to input.conf and edit it there.\n"
        f'{bindings}exec {shlex.join(command)} "$@"\n'
    )


def get_scripts_directory() -> Path:
    """Return the directory from which mpv loads this user's scripts."""
    legacy_directory = Path.home() / ".mpv"
    directory = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "mpv")
    if mpv_home := os.environ.get("MPV_HOME"):
        directory = Path(mpv_home)
    elif legacy_directory.exists() and not directory.exists():
        directory = legacy_directory  # Creating the XDG directory would change where mpv writes its state.
    return directory / "scripts"
