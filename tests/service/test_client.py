"""The Python client against a real daemon: subscriptions, playback settings and player state."""

import os
from pathlib import Path

import pytest

from benchmarks.harness.daemon import DaemonProcess, wait_until
from highlightd.client import Client, RequestRefusedError
from highlightd.errors import HighlightdError
from highlightd.protocol import (
    Announcement,
    MarkerChanged,
    PlaybackSettingsResult,
    RecordingRemoved,
    Reply,
    encode_message,
)
from highlightd.selection import SelectionCriteria
from highlightd.viewer_schema import DigestState, JumpState, PlayerState
from tests.support.match_recordings import drain_messages, write_finished_recording


def apply_messages_until_synchronized(subscription, daemon, replica):
    """Update `replica` (markers by recording id and marker id) until it equals the daemon's state.

    Return the number of messages applied.
    """
    applied_messages = []

    def is_synchronized():
        for message in drain_messages(subscription, timeout_s=0.1):
            applied_messages.append(message)
            if isinstance(message, MarkerChanged):
                replica.setdefault(message.recording_id, {})[message.marker.id] = message.marker
            elif isinstance(message, RecordingRemoved):
                replica.pop(message.recording_id, None)
        recordings = {recording.id: recording for recording in daemon.client.list_recordings()}
        expected = {
            recording.id: {marker.id: marker for marker in markers}
            for recording in recordings.values()
            if (markers := daemon.client.markers(recording.path).markers)
        }
        return subscription.recordings == recordings and replica == expected

    wait_until(is_synchronized, "the subscriber to converge")
    return len(applied_messages)


def test_subscriber_converges_after_a_late_start_lost_messages_and_a_daemon_restart(tmp_path):
    with DaemonProcess(tmp_path, limits={"forget_s": 0.2}) as daemon:
        first_path = write_finished_recording(daemon.watch_dir / "first.ts")
        daemon.wait_until_done(first_path)
        replica = {}
        with daemon.client.subscribe(history=True) as subscription:
            apply_messages_until_synchronized(subscription, daemon, replica)
            assert len(replica) == 1

            # Exceed the high-water mark of the subscriber, which is not reading.
            for index in range(2500):
                if index % 500 == 0:
                    daemon.client.close()  # A new connection resets the rate limit.
                daemon.client.send_announcement(
                    Announcement(event="end", path=first_path, title=f"{index:0200}", channel="x" * 200)
                )
            daemon.wait_until_done(write_finished_recording(daemon.watch_dir / "second.ts"))
            assert apply_messages_until_synchronized(subscription, daemon, replica) < 2500
            assert len(replica) == 2

            daemon.kill()
            first_path.unlink()
            third_path = write_finished_recording(daemon.watch_dir / "third.ts", age_s=7200)
            daemon.start().wait_until_done(third_path)
            wait_until(lambda: len(daemon.client.list_recordings()) == 2)
            apply_messages_until_synchronized(subscription, daemon, replica)
            assert len(replica) == 2


def test_viewer_maps_are_shared_merged_and_evicted(shared_daemon):
    shared_daemon.client.update_viewer("tv", threshold=0.3, last_jump=[12.0, 80.5])
    with Client(shared_daemon.runtime_dir) as client:
        assert client.update_viewer("tv", last_jump=None, digest=True) == {"threshold": 0.3, "digest": True}
        for index in range(100):
            client.update_viewer(f"player {index}", seen=True)
        assert client.update_viewer("tv") == {}
        assert client.update_viewer("player 99") == {"seen": True}


def test_player_state_round_trips_under_the_documented_keys(shared_daemon):
    client = shared_daemon.client
    changes = {
        "resolved_pvr_item": ("pvr://recordings/final", b"/tv/F\xfcrth.ts"),
        "jump": JumpState(1, 80.5, 3, 1000.0, [12.0], in_progress=True),
        "digest": DigestState(1, started_at=1000.0, from_s=0.0, overrides={"top": 3}),
        "digest_heartbeat_at": 1001.0,
    }
    client.update_player_state("round trip", **changes)
    assert client.get_player_state("round trip") == PlayerState(**changes)
    viewer_map = client.update_viewer("round trip")
    assert viewer_map.keys() == {"recognised", "jump", "digest", "digest_alive"}
    assert viewer_map["jump"]["under_way"] is True
    assert viewer_map["digest"] == {
        "recording_id": 1,
        "began": 1000.0,
        "from_s": 0.0,
        "choice": {"top": 3},
        "marker_ids": None,
    }
    client.update_player_state("round trip", **dict.fromkeys(changes))
    assert client.get_player_state("round trip") == PlayerState()


@pytest.mark.parametrize("changes", [{"threshold": 1.5}, {"lead_in_s": "5"}, {"jump": {}}, {"volume": 3}])
def test_invalid_player_state_is_refused_and_not_stored(shared_daemon, changes):
    with pytest.raises(RequestRefusedError, match=next(iter(changes))):
        shared_daemon.client.update_player_state("invalid", every_point=True, **changes)
    assert shared_daemon.client.update_viewer("invalid") == {}


def test_invalid_key_written_by_another_client_is_logged_and_ignored(shared_daemon, caplog):
    shared_daemon.client.update_viewer("mixed", threshold="high", lead_in_s=4, custom_key=1)
    assert shared_daemon.client.get_player_state("mixed") == PlayerState(lead_in_s=4.0)
    assert len(caplog.messages) == 1
    assert "threshold='high'" in caplog.messages[0]


def test_playback_settings_come_from_the_configuration_and_not_from_a_viewer_map(tmp_path):
    config = '[playback]\nmpv = "mpv.sock"\nthreshold = 0.3\npaths = { "smb://nas/tv" = "tv" }'
    with DaemonProcess(tmp_path / os.fsdecode(b"F\xfcrth"), config=config) as daemon:
        daemon.client.update_viewer("settings", threshold=0.9)
        assert daemon.client.get_playback_settings() == PlaybackSettingsResult(
            mpv=daemon.directory / "mpv.sock",
            kodi=None,
            paths={"smb://nas/tv": daemon.directory / "tv"},
            criteria=SelectionCriteria(threshold=0.3),
        )


def test_out_of_range_playback_settings_in_a_reply_raise_an_error(tmp_path):
    class FixedReplyClient(Client):
        def send_request(self, request):
            criteria = SelectionCriteria(threshold=7.0)
            result = PlaybackSettingsResult(mpv=Path("mpv.sock"), kodi=None, paths={}, criteria=criteria)
            return Reply(epoch=1, seq=0, result=encode_message(result))

    with pytest.raises(HighlightdError, match=r"'playback_settings' is invalid.*threshold"):
        FixedReplyClient(tmp_path).get_playback_settings()
