"""A `pvr://` item in real Kodi, served by real VDR through the VNSI add-on."""

import shutil
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import find_free_port
from highlightd.errors import HighlightdError
from tests.playback.helpers import approx_position, perform_actions
from tests.support.fake_catalog import make_marker
from tests.support.requirements import require_program, skip_missing

START_TIME = datetime(2026, 5, 1, 19, tzinfo=UTC).timestamp()
ADDON_ID = "pvr.vdr.vnsi"


@pytest.fixture
def vdr_port(recording_path, tmp_path):
    plugins = [
        list(Path("/usr/lib/vdr/plugins").glob(f"*{name}*")) for name in ("vnsiserver", "xineliboutput")
    ]
    if not (all(plugins) and Path("/usr/share/kodi/addons", ADDON_ID).exists()):
        skip_missing("kodi-pvr-vdr-vnsi, vdr-plugin-vnsiserver and vdr-plugin-xineliboutput")
    directory = tmp_path / "Cup_Final" / "2026-05-01.19.00.1-0.rec"
    directory.mkdir(parents=True)
    shutil.copy(recording_path, directory / "00001.ts")
    (directory / "info").write_text(
        f"C S19.2E-1-1-1 One HD\nE 1 {START_TIME:.0f} 7200 4E 1\nT Cup Final\nF 25\n"
    )
    (tmp_path / "plugins" / "vnsiserver").mkdir(parents=True)
    (tmp_path / "plugins" / "vnsiserver" / "allowed_hosts.conf").write_text("127.0.0.1\n")
    command = [require_program("vdr"), "--epgfile=-", "--log=0", "--port=0", "--no-kbd"]
    command += [f"--{name}={tmp_path}" for name in ("video", "config", "cachedir")]
    subprocess.run([*command, f"--genindex={directory}"], check=True)
    port = find_free_port()
    command += ["-Pxineliboutput --local=none --remote=none --primary", f"-Pvnsiserver -p {port}"]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, env={"TZ": "UTC"}) as process:
        yield port
        process.kill()


def open_pvr_recording(real_kodi, vdr_port):
    settings = real_kodi.home / ".kodi" / "userdata" / "addon_data" / ADDON_ID / "settings.xml"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(f'<settings version="2"><setting id="port">{vdr_port}</setting></settings>')
    real_kodi.call("Addons.SetAddonEnabled", addonid=ADDON_ID, enabled=True)

    def list_pvr_recordings():
        with suppress(HighlightdError):
            return real_kodi.call("PVR.GetRecordings").get("recordings")

    real_kodi.open({"recordingid": wait_until(list_pvr_recordings)[0]["recordingid"]})


@pytest.mark.soak
def test_real_kodi_pvr_item_is_matched_to_its_recording(catalog, vdr_port, real_kodi):
    open_pvr_recording(real_kodi, vdr_port)
    for days, start_s in [(-7, 20), (0, 30)]:
        metadata = {"title": "Cup Final", "channel": "One HD", "start_time": START_TIME + days * 86_400}
        catalog.add_recording(f"/video/{days}.rec", [make_marker(1, start_s)], **metadata)
    assert perform_actions(catalog, real_kodi, "next") == [30]
    assert real_kodi.get_position_s() == approx_position(30)
