"""inotify events, and the logging of inotify failures."""

import errno
import os

from inotify_simple import Event, INotify, flags

from highlightd.service.discovery.inotify_watcher import InotifyWatcher, WatchEvent, WatchEventKind


def make_failing_call(error_number):
    def raise_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    return raise_error


def test_events_report_creation_last_write_and_close(tmp_path):
    root = bytes(tmp_path)
    watcher = InotifyWatcher(root)
    watcher.add_watch(root)
    for _ in range(3):
        with (tmp_path / "match.ts").open("ab") as file:
            file.write(b"data")
    kinds = [WatchEventKind.LISTING_CHANGED, WatchEventKind.WRITTEN, WatchEventKind.CLOSED]
    assert list(watcher.read_events()) == [WatchEvent(root, b"match.ts", False, kind) for kind in kinds]


def test_instance_limit_is_logged_once(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(
        "highlightd.service.discovery.inotify_watcher.INotify", make_failing_call(errno.EMFILE)
    )
    watcher = InotifyWatcher(bytes(tmp_path))
    watcher.add_watch(bytes(tmp_path))
    assert (watcher.descriptors, list(watcher.read_events())) == ([], [])
    [message] = caplog.messages
    assert str(tmp_path) in message and "fs.inotify.max_user_instances" in message


def test_watch_errors_are_logged_once_per_cause(tmp_path, monkeypatch, caplog):
    watcher = InotifyWatcher(bytes(tmp_path))
    for error_number in (errno.ENOSPC, errno.EACCES):
        monkeypatch.setattr(INotify, "add_watch", make_failing_call(error_number))
        for index in range(100):
            watcher.add_watch(bytes(tmp_path / f"season {index}"))
    limit_message, permission_message = caplog.messages
    assert "season 0" in limit_message and "fs.inotify.max_user_watches" in limit_message
    assert os.strerror(errno.EACCES) in permission_message


def test_deleted_directory_is_not_an_error(tmp_path, caplog):
    InotifyWatcher(bytes(tmp_path)).add_watch(bytes(tmp_path / "deleted"))
    assert caplog.messages == []


def test_queue_overflow_is_logged_once(tmp_path, monkeypatch, caplog):
    watcher = InotifyWatcher(bytes(tmp_path))
    monkeypatch.setattr(INotify, "read", lambda *_, **__: [Event(-1, flags.Q_OVERFLOW, 0, "")])
    assert [*watcher.read_events(), *watcher.read_events()] == []
    [message] = caplog.messages
    assert "overflowed" in message
