"""Recognition of recordings by file name."""

import pytest

from highlightd.service.recording_files import is_media_file


@pytest.mark.parametrize("suffix", ["flv", "nut", "aiff", "AVI", "asf", "wtv", "caf"])
def test_documented_container_suffix_is_recognized(suffix):
    assert is_media_file(f"match.{suffix}".encode())
