"""The supervisor's memory does not grow with the number of recordings."""

import pytest

from benchmarks.catalog_scale import DELETED_FILES_BY_SCENARIO, measure_catalog_scale


@pytest.mark.soak
@pytest.mark.parametrize("scenario", DELETED_FILES_BY_SCENARIO)
def test_fifty_thousand_recordings_need_at_most_sixty_megabytes(scenario):
    assert measure_catalog_scale(scenario).peak_mb <= 60
