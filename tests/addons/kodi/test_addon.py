"""The add-on with fakes of Kodi's modules, against the real daemon's HTTP interface."""

import os
import shutil
import socket
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, HTTPServer
from unittest.mock import patch

import pytest

from benchmarks.harness.addons import run_install
from benchmarks.harness.daemon import wait_until
from benchmarks.harness.kodi import find_free_port
from highlightd.addons.kodi.package import ADDON_ID
from highlightd.web.link import read_link
from tests.addons.helpers import SHARE_URL, send_command, wait_for_notice, wait_for_player, wait_for_position
from tests.addons.kodi.fake_xbmc import WINDOW_WIDTH, FakeAddonHost
from tests.support.playback_fixtures import MATCH_DURATION_S


@pytest.fixture(scope="module")
def addon_directory(daemon):
    run_install(daemon, "kodi", "--preconfigure")
    shutil.unpack_archive(daemon.directory / f"{ADDON_ID}.zip", daemon.directory)
    return daemon.directory / ADDON_ID


@pytest.fixture
def kodi(addon_directory, match_path, tmp_path):
    with FakeAddonHost(addon_directory, tmp_path).run_addon() as host:
        host.open(match_path)
        yield host


@pytest.fixture
def web_server():
    """An HTTP server that is not highlightd. It records the body of each request."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_error(404)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        yield server
        server.shutdown()


def test_quick_presses_are_each_handled_in_order(kodi, starts_s):
    for key in ("blue", "blue", "blue", "yellow", "yellow", "green"):
        kodi.press_key(key)
    wait_for_notice(kodi, "Back")
    assert kodi.get_position_s() == pytest.approx(starts_s[1], abs=0.1)


def test_items_on_a_share_and_from_a_pvr_backend_are_resolved(kodi, daemon, match_path, starts_s):
    start_time = datetime.fromtimestamp(match_path.stat().st_mtime - MATCH_DURATION_S, UTC)
    pvr_url = "pvr://recordings/tv/active/match.pvr"
    kodi.pvr_recordings = [{"file": pvr_url, "title": "match", "starttime": f"{start_time:%F %T}"}]
    for item in (f"{SHARE_URL.replace('//', '//me:secret@')}/match.ts", pvr_url):
        kodi.open(item)
        kodi.press_key("blue")
        wait_for_position(kodi, starts_s[0])


def test_file_name_that_is_not_utf8_is_resolved(kodi, daemon, match_path, starts_s):
    path = daemon.watch_dir / os.fsdecode(b"K\xf6ln 100%41.ts")
    shutil.copy2(match_path, path)
    daemon.wait_until_done(path)
    kodi.open(path)
    kodi.press_key("blue")
    wait_for_position(kodi, starts_s[0])
    path.unlink()


def test_correction_applies_to_the_moment_at_which_the_menu_opened(kodi, daemon, match_path):
    def choose_mark_later(labels):
        kodi.seek(95)
        return labels.index("Mark this as a highlight")

    kodi.seek(50)
    kodi.menu_choice = choose_mark_later
    kodi.press_key("red")
    wait_for_notice(kodi, "Marked")
    assert [correction.peak for correction in daemon.client.get_corrections(match_path)] == [50]
    kodi.select_menu_entry("Undo the last correction")
    wait_for_notice(kodi, "Mark removed")
    assert daemon.client.get_corrections(match_path) == []


def test_digest_advances_without_further_presses_and_announces_its_end(kodi, starts_s):
    kodi.select_menu_entry("Play the digest")
    wait_for_notice(kodi, "Digest on")
    assert kodi.get_position_s() == pytest.approx(starts_s[0], abs=0.1)
    kodi.seek(starts_s[1] - 6)
    kodi.set_paused(False)
    wait_for_position(kodi, starts_s[1] + 0.5)
    kodi.seek(MATCH_DURATION_S - 0.5)
    wait_for_notice(kodi, "End of digest")


def test_each_player_name_has_its_own_history(kodi, starts_s):
    for name, key, notice in [
        ("a" * 200, "blue", "Next"),
        ("b", "green", "Nothing to undo"),
        ("a" * 200, "green", "Back"),
    ]:
        kodi.change_settings(player_name=name)
        wait_for_notice(kodi, "Connected")
        kodi.press_key(key)
        wait_for_notice(kodi, notice)


@pytest.mark.parametrize(
    "next_item", [None, {"file": f"{SHARE_URL}/match.ts"}], ids=["stopped", "another-item"]
)
def test_timeline_is_visible_only_on_request_and_for_one_playback(kodi, starts_s, next_item):
    kodi.press_key("blue")
    wait_for_notice(kodi, "Next")
    assert kodi.images == []
    kodi.select_menu_entry("Show the timeline")
    _, track, *bars, cursor = wait_until(lambda: kodi.images.copy())

    def get_position_s(image):
        return (image.x - track.x) / track.width * MATCH_DURATION_S

    assert 0 < track.x < track.x + track.width < WINDOW_WIDTH
    assert [get_position_s(bar) for bar in bars] == pytest.approx(starts_s, abs=0.5)
    kodi.seek(100)
    wait_until(lambda: get_position_s(cursor) == pytest.approx(100, abs=0.5), "the cursor to move")
    kodi.item = next_item
    wait_until(lambda: kodi.images == [], "the overlay to disappear")


@pytest.mark.parametrize(
    ("settings", "item", "expected_notice"),
    [
        ({"token": "wrong"}, None, "Wrong token"),
        ({"token": "tökén\nx"}, None, "Wrong token"),
        ({"address": "127.0.0.1:port"}, None, "Invalid address"),
        ({"address": "ftp://127.0.0.1"}, None, "Invalid address"),
        ({"address": ""}, None, "Invalid address"),
        ({}, "/elsewhere/match.ts", "does not watch"),
        ({}, "nfs://nas/match.ts", "path mapping"),
        ({}, "pvr://channels/tv/1.pvr", "No recording is playing"),
    ],
)
def test_problem_is_named_on_screen(kodi, match_path, settings, item, expected_notice):
    kodi.change_settings(**settings)
    wait_until(lambda: kodi.notices, "the result of the connection check")
    kodi.open(item or match_path)

    def press_until_notice():
        kodi.press_key("blue")
        return len(kodi.notices) > 1

    wait_until(press_until_notice)
    wait_for_notice(kodi, expected_notice)
    assert kodi.get_position_s() == 0


def test_stopped_daemon_and_another_server_are_told_apart(kodi, web_server):
    kodi.change_settings(address=f"127.0.0.1:{find_free_port()}")
    wait_for_notice(kodi, "No response from highlightd at 127.0.0.1:")
    kodi.change_settings(address=f"127.0.0.1:{web_server.server_port}")
    wait_for_notice(kodi, "is not highlightd")


def test_password_of_a_share_is_not_sent(kodi, web_server):
    kodi.change_settings(address=f"127.0.0.1:{web_server.server_port}")
    kodi.open("smb://me:secret@nas/match.ts")
    wait_until(lambda: kodi.press_key("blue") or b'"action"' in b"".join(web_server.bodies))
    assert b"nas/match.ts" in b"".join(web_server.bodies)
    assert b"secret" not in b"".join(web_server.bodies)


def test_presses_during_a_timeout_are_discarded(kodi):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        kodi.change_settings(address=f"127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0]:
            for _ in range(3):
                kodi.press_key("blue")
            wait_for_notice(kodi, "No response")
        with listener.accept()[0] as connection:
            assert connection.recv(100).startswith(b"POST /api/kodi/poll ")
            listener.settimeout(0.3)
            with pytest.raises(TimeoutError):
                listener.accept()


def test_key_press_needs_no_name_resolution(kodi, daemon, starts_s):
    kodi.change_settings(
        address=read_link(daemon.runtime_dir).partition("#")[0].replace("127.0.0.1", "localhost")
    )
    wait_for_notice(kodi, "Connected")
    with patch.object(socket, "getaddrinfo", wraps=socket.getaddrinfo) as getaddrinfo:
        kodi.press_key("blue")
        wait_for_position(kodi, starts_s[0])
    assert {call.args[0] for call in getaddrinfo.call_args_list} == {"127.0.0.1"}


def test_phone_page_controls_the_addon_and_shares_its_history(kodi, http, match_path, starts_s):
    kodi.change_settings(player_name="Lounge")
    wait_for_player(http, "Lounge", "paused")
    assert send_command(http, "press", player="Lounge", action="next") == "Next highlight"
    assert kodi.get_position_s() == pytest.approx(starts_s[0], abs=0.1)
    kodi.press_key("green")
    wait_for_position(kodi, 0)
    recording_id = http.get("/api/remote/state?player=Lounge").json["playing"]["id"]
    kodi.item = None
    wait_for_player(http, "Lounge", "idle")
    send_command(http, "open", player="Lounge", recording_id=recording_id)
    assert kodi.item["file"] == f"{SHARE_URL}/{match_path.name}"
    send_command(http, "pause", player="Lounge", paused=True)
    wait_for_player(http, "Lounge", "paused")


@pytest.mark.parametrize(
    ("binding", "expected_notices"),
    [
        ("<blue>noop</blue>", ["mine.xml overrides the colour keys"]),
        (f"<blue>Info</blue><info>NotifyAll({ADDON_ID},next)</info>", []),
        ("<unclosed>", []),
    ],
)
def test_users_key_map_is_preserved_and_takes_precedence(
    addon_directory, tmp_path, binding, expected_notices
):
    path, text = (
        tmp_path / "keymaps" / "mine.xml",
        f"<keymap><FullScreenVideo><remote>{binding}</remote></FullScreenVideo></keymap>",
    )
    path.parent.mkdir()
    path.write_text(text)
    with FakeAddonHost(addon_directory, tmp_path).run_addon() as kodi:
        assert sorted(path.parent.iterdir())[1:] == [path]
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == text
    assert kodi.notices == expected_notices
