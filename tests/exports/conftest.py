import pytest

from highlightd.exports.formats.registry import get_default_sidecar_path, write_sidecar
from highlightd.exports.request import ExportRequest
from tests.support.fake_catalog import generate_tone, make_marker, mux_mono_recording

DEFAULT_HIGHLIGHTS = [make_marker(1, 14.2), make_marker(2, 50)]


@pytest.fixture
def recording(tmp_path):
    """A placeholder recording, for exports that do not decode it."""
    path = tmp_path / "tv" / "match.ts"
    path.parent.mkdir()
    path.write_bytes(b"\x47" + bytes(563))
    return path


@pytest.fixture(scope="session")
def playable_recording(tmp_path_factory):
    return mux_mono_recording(generate_tone(80), tmp_path_factory.mktemp("playable") / "film.ts")


@pytest.fixture
def export_sidecar(recording, tmp_path):
    """Write a format, by default to its standard path, and return the path."""

    def export(format_name, highlights=DEFAULT_HIGHLIGHTS, *, anchors=(), recording=recording, path=None):
        path = path or get_default_sidecar_path(format_name, recording)
        write_sidecar(format_name, ExportRequest(recording, highlights, anchors, tmp_path / "state"), path)
        return path

    return export
