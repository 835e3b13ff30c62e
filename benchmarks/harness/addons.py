"""Runs real players with the mpv script or the Kodi add-on, each installed by `highlightd install`."""

from contextlib import contextmanager

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import RealKodi
from benchmarks.harness.mpv import MpvProcess
from highlightd.addons.kodi.package import ADDON_ID
from highlightd.addons.mpv.script import SCRIPT_FILE_NAME, SCRIPT_NAME


def run_install(daemon, player, *options):
    result = daemon.run_cli("install", player, "--output-dir", daemon.directory, *options)
    assert result.returncode == 0, result.stderr


def wait_for_script(mpv):
    """Block until the script has bound its keys."""
    wait_until(
        lambda: any(binding["section"] == SCRIPT_NAME for binding in mpv.get_property("input-bindings")),
        "the script to bind its keys",
    )


@contextmanager
def start_mpv_with_script(daemon, *options, **mpv_arguments):
    run_install(daemon, "mpv")
    with MpvProcess(f"--script={daemon.directory / SCRIPT_FILE_NAME}", *options, **mpv_arguments) as mpv:
        wait_for_script(mpv)
        yield mpv


@contextmanager
def start_kodi_with_addon(daemon, **kodi_arguments):
    """`daemon` must be running, with an [http] table."""
    run_install(daemon, "kodi", "--preconfigure")
    with RealKodi(addon_zip=daemon.directory / f"{ADDON_ID}.zip", **kodi_arguments) as kodi:
        kodi.set_addon_enabled(ADDON_ID, True)
        wait_until(lambda: f"{ADDON_ID}.xml" in kodi.log, "Kodi to load the add-on's key map")
        yield kodi
