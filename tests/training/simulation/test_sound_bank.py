import numpy as np
import pytest

from highlightd.errors import HighlightdError
from highlightd.training.corpus import LabeledClip
from highlightd.training.simulation.sound_bank import SoundBank


@pytest.mark.parametrize(
    "samples", [np.zeros(16_000, np.float32), np.ones(100, np.float32)], ids=["silent", "short"]
)
def test_unusable_clip_is_skipped_with_a_warning(samples, caplog):
    with pytest.raises(HighlightdError, match="no usable clips of class speech"):
        SoundBank([LabeledClip("speech", "ann", "", samples)])
    assert "speech clip of group 'ann'" in caplog.text
