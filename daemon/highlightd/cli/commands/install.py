"""`highlightd install`: write the mpv script or the Kodi add-on."""

import argparse
import os
from pathlib import Path
from urllib.parse import urldefrag

from highlightd.addons.kodi.package import ADDON_ID, DEFAULT_ADDRESS, build_addon_zip
from highlightd.addons.mpv.script import SCRIPT_FILE_NAME, build_script, get_scripts_directory
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.text import make_printable
from highlightd.web.link import read_link


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "player",
        choices=["mpv", "kodi"],
        help="mpv: add the script to mpv's configuration; kodi: write the add-on's zip, for Kodi to install",
    )
    parser.add_argument(
        "--output-dir",
        type=Path,
        metavar="DIR",
        help="the directory to write to (default: mpv's scripts directory; for kodi, the current directory)",
    )
    parser.add_argument(
        "--preconfigure",
        action="store_true",
        help="kodi: put the running daemon's HTTP address and token in the zip, so that you need not type them",
    )
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.player == "mpv":
        if arguments.preconfigure:
            raise argparse.ArgumentError(None, "--preconfigure applies only to kodi")
        path = (arguments.output_dir or get_scripts_directory()) / SCRIPT_FILE_NAME
        _write_file(path, os.fsencode(build_script(arguments.runtime_dir)), 0o777)
        next_step = (
            "Restart mpv. Then n goes to the next highlight, N to the previous one, and U undoes a skip."
        )
    else:
        address, token = (
            urldefrag(read_link(arguments.runtime_dir)) if arguments.preconfigure else (DEFAULT_ADDRESS, "")
        )
        path = (arguments.output_dir or Path()) / f"{ADDON_ID}.zip"
        _write_file(path, build_addon_zip(address=address, token=token), 0o600 if token else 0o666)
        next_step = "In Kodi, select it under Settings > Add-ons > Install from zip file."
        if token:
            next_step += " It contains the token, so only you can read it."
    print(make_printable(f"Wrote {path.absolute()}"), next_step, sep="\n")
    return 0


def _write_file(path: Path, data: bytes, mode: int) -> None:
    """Create a new file, because `mode`, which the umask restricts, does not apply to an existing one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        file.write(data)
