"""Replacing a sidecar loses no data and removes no access rights."""

import errno
import fcntl
import os
import stat
from pathlib import Path

import pytest

from highlightd.errors import HighlightdError
from highlightd.exports import sidecar_writer
from highlightd.exports.sidecar_writer import SidecarBusyError, update_sidecar
from highlightd.once_logger import OnceLogger
from tests.exports.sidecar_samples import FOREIGN_CONTENT
from tests.support.fake_catalog import make_marker


@pytest.mark.parametrize(
    ("content", "mode", "expected_cause"),
    [
        ("1 2 3\n".encode("utf-16"), 0o644, "UTF-16"),
        (b"1 2 3\n", 0o444, "read-only"),
        (b"\n" * 2**21, 0o644, "1 MB"),
    ],
    ids=["utf-16", "read-only", "oversized"],
)
def test_unmergeable_file_is_not_modified(export_sidecar, recording, content, mode, expected_cause):
    path = recording.with_suffix(".edl")
    path.write_bytes(content)
    path.chmod(mode)
    with pytest.raises(HighlightdError, match=expected_cause):
        export_sidecar("edl")
    assert path.read_bytes() == content


def test_entries_written_during_a_merge_are_preserved(recording):
    path = recording.with_suffix(".edl")

    def merge_with_concurrent_write(content):
        if not content:
            path.write_bytes(b"foreign\n")
        return content + b"own\n"

    update_sidecar(path, merge_with_concurrent_write, recording)
    assert path.read_bytes() == b"foreign\nown\n"


def test_entry_written_just_before_the_last_lease_is_preserved(recording, monkeypatch):
    path = recording.with_suffix(".edl")
    path.write_bytes(b"first\n")
    pending_entries = [b"", b"second\n"]

    def append_entry_and_close(_path):
        if pending_entries and (entry := pending_entries.pop(0)):
            path.write_bytes(path.read_bytes() + entry)
        return False

    monkeypatch.setattr(sidecar_writer, "has_open_writer", append_entry_and_close)
    update_sidecar(path, lambda content: content + b"own\n", recording)
    assert path.read_bytes() == b"first\nsecond\nown\n"


def test_failed_write_keeps_the_old_content_and_no_temporary_file(export_sidecar, monkeypatch):
    def raise_disk_full(_descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = export_sidecar("edl")
    content = path.read_bytes()
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(HighlightdError, match="No space"):
        export_sidecar("edl", [make_marker(1, 30)])
    assert (path.read_bytes(), len(list(path.parent.iterdir()))) == (content, 2)


def test_new_sidecar_takes_the_recordings_read_and_write_permissions(export_sidecar, recording):
    recording.chmod(0o750)
    assert stat.S_IMODE(export_sidecar("edl").stat().st_mode) == 0o640


@pytest.mark.parametrize("is_group_member", [True, False])
def test_another_users_sidecar_stays_writable_by_its_owner(
    export_sidecar, recording, monkeypatch, is_group_member
):
    path = recording.with_suffix(".edl")
    path.write_bytes(FOREIGN_CONTENT["edl"])
    path.chmod(0o644)
    original_stat = Path.stat

    def stat_with_other_owner(file, **options):
        fields = list(original_stat(file, **options))
        if file == path:
            fields[stat.ST_UID] += 1
            fields[stat.ST_GID] += not is_group_member
        return os.stat_result(fields)

    monkeypatch.setattr(Path, "stat", stat_with_other_owner)
    monkeypatch.setattr(os, "chown", lambda *_: None)
    if is_group_member:
        assert stat.S_IMODE(export_sidecar("edl").stat().st_mode) == 0o664
    else:
        with pytest.raises(HighlightdError, match="remove its owner's write access"):
            export_sidecar("edl")
        assert path.read_bytes() == FOREIGN_CONTENT["edl"]


def fail_leases(monkeypatch, error_number):
    def raise_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    monkeypatch.setattr(fcntl, "fcntl", raise_error)


def test_file_that_is_open_for_writing_is_not_modified_until_it_is_closed(export_sidecar, recording):
    path = recording.with_suffix(".edl")
    with path.open("wb", buffering=0) as comskip_file:
        with pytest.raises(SidecarBusyError, match="open for writing"):
            export_sidecar("edl")
        comskip_file.write(b"60 90 3\n")
    with path.open("rb"):
        assert export_sidecar("edl").read_text().splitlines()[::2] == ["60 90 3", "49.013\t50.000\t2"]


@pytest.mark.parametrize("error_number", [errno.EACCES, errno.EAGAIN], ids=["another owner", "nfs"])
def test_file_is_updated_in_place_if_writers_cannot_be_detected(
    export_sidecar, recording, monkeypatch, error_number
):
    fail_leases(monkeypatch, error_number)
    path = recording.with_suffix(".edl")
    with path.open("ab", buffering=0) as comskip_file:
        comskip_file.write(b"60 90 3\n")
        assert len(export_sidecar("edl").read_text().splitlines()) == 3
        comskip_file.write(b"120 150 3\n")
        assert export_sidecar("edl", []).read_text() == "60 90 3\n120 150 3\n"


def test_unwritable_file_of_another_user_is_replaced_only_once_abandoned(
    export_sidecar, recording, monkeypatch
):
    fail_leases(monkeypatch, errno.EACCES)
    monkeypatch.setattr(os, "access", lambda *_: False)
    path = recording.with_suffix(".edl")
    path.write_bytes(b"60 90 3\n")
    with pytest.raises(HighlightdError, match="may still have it open"):
        export_sidecar("edl")
    os.utime(path, (0, 0))
    assert len(export_sidecar("edl").read_text().splitlines()) == 3


def test_new_sidecar_takes_the_recordings_group_or_says_why_not(
    export_sidecar, recording, monkeypatch, caplog
):
    def deny_chown(*_):
        raise PermissionError(errno.EPERM, os.strerror(errno.EPERM))

    group_ids = {44} if os.geteuid() == 0 else set(os.getgroups()) - {os.getegid()}
    if not group_ids:
        pytest.skip("this user has only one group")
    os.chown(recording, -1, group_id := group_ids.pop())
    recording.chmod(0o664)
    status = export_sidecar("edl").stat()
    assert (status.st_gid, stat.S_IMODE(status.st_mode), caplog.messages) == (group_id, 0o664, [])
    monkeypatch.setattr(os, "chown", deny_chown)
    monkeypatch.setattr(sidecar_writer, "_permission_logger", OnceLogger("sidecar permissions"))
    export_sidecar("sm")
    assert f"gid {group_id}" in caplog.text
