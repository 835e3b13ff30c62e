import numpy as np
import pytest

from highlightd.training.simulation import effects
from highlightd_kernels.layout import SAMPLE_RATE_HZ


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("codec", effects.CODECS, ids=lambda codec: codec[0])
def test_codec_round_trip_preserves_length_and_alignment(codec, monkeypatch):
    monkeypatch.setattr(effects, "CODECS", (codec,))
    rng = np.random.default_rng(0)
    samples = effects.apply_band_pass(0.1 * rng.standard_normal(6 * SAMPLE_RATE_HZ, np.float32), 200, 2000)
    decoded = effects.apply_random_codec(samples, rng)
    assert len(decoded) == len(samples)
    assert np.corrcoef(samples, decoded)[0, 1] > 0.9
