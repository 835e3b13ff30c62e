"""Which user data passes between entries with the same content."""

from msgspec import structs

from highlightd.corrections import create_mark
from highlightd.service.identity.inheritance import merge_corrections
from tests.support.simulated_discovery import generate_content


def create_announced_recording(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.announce(path, title="Final", sport="soccer")
    system.settle()
    return path


def test_copy_inherits_only_once_the_original_is_deleted(system):
    path = create_announced_recording(system)
    copy_path = system.write_file(system.archive / "copy.ts", generate_content(1))
    system.settle()
    assert not system.get_entry(copy_path).announced_metadata
    start_time = system.get_entry(path).start_time
    path.unlink()
    system.settle()
    entry = system.get_entry(copy_path)
    assert (entry.metadata.title, entry.sport, entry.start_time) == ("Final", "soccer", start_time)


def test_remux_beside_the_original_shares_its_announcement(system):
    path = create_announced_recording(system)
    remux_path = system.write_file(path.with_suffix(".mkv"), b"header" + generate_content(1))
    unrelated_path = system.write_file(path.with_suffix(".mp4"), generate_content(2))
    system.settle()
    titles = [system.get_entry(item).metadata.title for item in (path, remux_path, unrelated_path)]
    assert titles == ["Final", "Final", "match"]


def test_own_announcement_is_not_mixed_with_another(system):
    path = create_announced_recording(system)
    copy_path = system.write_file(system.tv / "copy.ts", generate_content(1))
    system.announce(copy_path, title="Other")
    path.unlink()
    system.settle()
    assert (system.get_entry(copy_path).metadata.title, system.get_entry(copy_path).sport) == (
        "Other",
        "generic",
    )


def test_both_halves_of_a_split_recording_inherit(system):
    path = create_announced_recording(system)
    system.add_correction(path, create_mark(1, 70, 100))
    content = path.read_bytes()
    path.unlink()
    for name, half, expected_s in (("first.ts", content[:50_000], []), ("second.ts", content[50_000:], [20])):
        half_path = system.write_file(system.archive / name, half)
        system.settle()
        entry = system.get_entry(half_path)
        assert (entry.metadata.title, [mark.peak for mark in entry.corrections]) == ("Final", expected_s)


def test_merge_adds_each_moment_once_and_carries_an_undo():
    kept, undone, added = (create_mark(index, index * 30, 200) for index in (1, 2, 3))
    inherited = [structs.replace(kept, peak=30.4), structs.replace(undone, undone=True), added]
    merged = merge_corrections([kept, undone], inherited)
    assert [(mark.id, mark.peak, mark.undone) for mark in merged] == [
        (1, 30, False),
        (2, 60, True),
        (3, 90, False),
    ]
