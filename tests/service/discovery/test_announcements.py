"""Announcements reach the right recording, or their sender learns why not."""

import os
from itertools import permutations

import pytest

from highlightd.protocol import RequestRefusedError
from highlightd.service.discovery import announced_files
from highlightd.service.discovery.announcements import (
    ANNOUNCEMENT_TTL_S,
    MAX_PENDING_ANNOUNCEMENTS,
    UNMATCHED_NOTICE_DELAY_S,
)
from tests.support.simulated_discovery import generate_content

ORDERS = list(permutations(range(4)))[::3]


def start_recording(system, name, seed=0):
    path = system.write_file(system.tv / name, generate_content(seed))
    system.run_iteration()
    return path


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (("Match of the Day", "Match of the Day Live"), ("Match-of-the-Day.ts", "Match-of-the-Day-Live.ts")),
        (("Wimbledon", "Wimbledon 2027"), ("Wimbledon.2027-07-10.14-00.ts", "Wimbledon 2027.2027-07-10.ts")),
        (("Golf", "Golf Weekly"), ("BBC Two - Golf - Day 1.ts", "BBC One - Golf Weekly.ts")),
    ],
)
def test_each_start_without_a_path_gets_its_own_file_in_any_order(system, titles, names, order):
    for step in order:
        if step < 2:
            system.announce(None, is_start=True, title=titles[step], sport=("skip", "soccer")[step])
        else:
            start_recording(system, names[step - 2], step)
    entries = [system.get_entry(system.tv / name) for name in names]
    assert tuple(entry.metadata.title for entry in entries) == titles
    assert [entry.state for entry in entries] == ["skipped", "waiting"]


def test_equal_titles_are_told_apart_by_channel_and_then_by_order(system):
    for channel in ("One", "Two", "Three", "Four"):
        system.announce(None, is_start=True, title="News", channel=channel)
    names = ["News (Two).ts", "News (One).ts", "News [a].ts", "News [b].ts"]
    paths = [start_recording(system, name, seed) for seed, name in enumerate(names)]
    assert [system.get_entry(path).metadata.channel for path in paths] == ["Two", "One", "Three", "Four"]


@pytest.mark.parametrize("name", ["Koln.ts", "K?ln-1.ts", "Koeln.mkv", "Ko\u0308ln.ts.part", "K\udcf6ln.ts"])
def test_title_matches_its_transliteration(system, name):
    system.announce(None, is_start=True, title="Köln")
    assert system.get_entry(start_recording(system, name)).metadata.title == "Köln"


@pytest.mark.parametrize("has_path", [True, False])
def test_start_survives_a_restart_and_selects_the_stall_timeout(system, has_path):
    system.announce(system.tv / "Final.ts" if has_path else None, is_start=True, title="Final", channel="One")
    system.stop()
    path = start_recording(system.start(), "Final.ts.part")
    system.stop()
    system.start().run_iteration(590)
    assert (system.get_entry(path).metadata.channel, system.get_entry(path).live) == ("One", True)
    system.run_iteration(20)
    assert not system.get_entry(path).live


def test_end_makes_a_match_by_title_final(system):
    system.announce(None, is_start=True, title="Final", channel="One")
    path = start_recording(system, "Final - part.ts")
    system.announce(path)
    other_path = start_recording(system, "Final.ts", 1)
    assert [system.get_entry(item).metadata.channel for item in (path, other_path)] == ["One", ""]
    assert not system.get_entry(path).live


def test_unmatched_announcement_is_reported_and_then_discarded(system):
    system.announce(None, is_start=True, title="Final")
    start_recording(system, "Finale.ts")
    assert system.discovery.list_problems() == []
    system.advance_time(UNMATCHED_NOTICE_DELAY_S)
    assert system.discovery.list_problems() == [
        'no live recording is named after the announced title "Final"'
    ]
    system.advance_time(ANNOUNCEMENT_TTL_S)
    assert not system.get_entry(start_recording(system, "Final.ts", 1)).announced_metadata
    assert "was discarded" in system.discovery.list_problems()[0]


def test_excess_announcement_discards_the_oldest(system):
    for index in range(MAX_PENDING_ANNOUNCEMENTS + 1):
        system.announce(system.tv / f"{index}.ts", is_start=True, title="Final")
    [problem] = system.discovery.list_problems()
    assert f"{system.tv}/0.ts; the announcement was discarded" in problem


def test_announcement_is_for_the_file_that_is_at_the_path_at_present(system):
    path = start_recording(system, "match.ts")
    system.announce(path, title="Film", sport="skip")
    system.write_file(system.tv / ".new", generate_content(1)).rename(path)
    system.announce(path, title="Final")
    system.settle()
    assert (system.get_entry(path).metadata.title, system.get_entry(path).state) == ("Final", "done")


def test_announcement_waits_for_a_disk_that_does_not_respond_in_time(system, monkeypatch):
    path = start_recording(system, "match.ts")
    monkeypatch.setattr(announced_files.threading.Thread, "start", lambda _: None)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(announced_files, "CHECK_TIMEOUT_S", 0)
        system.announce(path, title="Final")
    system.run_iteration()
    assert system.get_entry(path).metadata.title == "Final"


@pytest.mark.parametrize(
    ("name", "create", "reason"),
    [
        ("pipe.ts", os.mkfifo, "is not a regular file"),
        ("directory.ts", os.mkdir, "is not a regular file"),
        ("link.ts", lambda path: path.symlink_to("other.ts"), "symbolic link"),
        (".match.ts", lambda path: path.touch(), "hidden name .match.ts"),
        (".cache/match.ts", None, "hidden name .cache"),
        ("@eaDir/match.ts", None, "is in @eaDir"),
        ("match", lambda path: path.touch(), "no video or audio suffix"),
        ("a/" * 33 + "match.ts", None, "more than 32 directories deep"),
        ("x" * 300 + ".ts", None, "File name too long"),
        ("absent.ts", None, "there is no recording at"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_unusable_path_is_refused_with_the_reason(system, name, create, reason):
    if create:
        create(system.tv / name)
    with pytest.raises(RequestRefusedError, match=reason):
        system.announce(system.tv / name, title="Final")
