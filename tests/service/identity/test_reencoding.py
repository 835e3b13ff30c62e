"""User data passes to a re-encoding with the same stem, which only its analysis results identify."""

import random

import pytest

from highlightd.corrections import create_mark
from highlightd.markers import Event
from highlightd.service.catalog.progress import AnalysisProgress
from tests.support.simulated_discovery import generate_content


def generate_curve(seed):
    generator = random.Random(seed)
    return [generator.random() for _ in range(200)]


def create_events(*starts_s):
    return [Event("applause", start_s, start_s + 3, 0.9) for start_s in starts_s]


def finish_analysis(system, path, curve, events, duration_s=100.0):
    for elapsed_s in (0.01, 61, 601):
        system.run_iteration(elapsed_s)
    progress = AnalysisProgress(duration_s, [], 0, curve=curve, events=events, done=True)
    system.catalog.record_progress(system.get_entry(path), progress)
    system.run_iteration()


@pytest.fixture
def source_path(system):
    path = system.write_file(system.tv / "match.ts", generate_content(1))
    system.announce(path, title="Final", sport="tennis")
    finish_analysis(system, path, generate_curve(1), create_events(10, 40, 80))
    system.add_correction(path, create_mark(1, 70, 100))
    return path


@pytest.mark.parametrize(
    ("name", "curve", "starts_s", "duration_s", "expected"),
    [
        ("match.mp4", generate_curve(1)[2:], (), 99, ("Final", [69])),
        ("match.ts", generate_curve(1), (), 100, ("Final", [70])),
        ("match.mp4", generate_curve(2), (10.5, 40, 80), 100, ("Final", [70])),
        ("match.mp4", generate_curve(2), (20, 40, 60), 100, ("match", [])),
        ("match.ts", generate_curve(2), (10, 40, 80), 100, ("match", [])),
        ("match.mp4", [0.0] * 200, (), 100, ("match", [])),
        ("match.mp4", generate_curve(1), (10, 40, 80), 200, ("match", [])),
        ("other.mp4", generate_curve(1), (10, 40, 80), 100, ("other", [])),
    ],
    ids=["shifted", "in place", "events", "unrelated", "replaced", "flat", "longer", "other stem"],
)
def test_only_a_reencoding_inherits(system, source_path, name, curve, starts_s, duration_s, expected):
    source_path.unlink()
    path = system.write_file(system.tv / name, generate_content(2))
    finish_analysis(system, path, curve, create_events(*starts_s), duration_s)
    entry = system.get_entry(path)
    assert (entry.metadata.title, [mark.peak for mark in entry.corrections]) == expected


def test_corrections_pass_once_the_original_is_deleted(system, source_path):
    path = system.write_file(source_path.with_suffix(".mp4"), generate_content(2))
    finish_analysis(system, path, generate_curve(1), [])
    assert (system.get_entry(path).sport, system.get_entry(path).corrections) == ("tennis", ())
    source_path.unlink()
    system.settle()
    assert [mark.peak for mark in system.get_entry(path).corrections] == [70]
