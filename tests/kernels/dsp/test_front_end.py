"""Checks each feature against an independent implementation or a signal with a known result."""

import librosa
import numpy as np
import pytest
import scipy.fft
import scipy.signal
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

from highlightd.demo.match import generate_match
from highlightd.detect.front_end import FrontEnd, FrontEndInput, compute_clip_frames, get_max_frame_count
from highlightd_kernels import layout

SAMPLE_RATE_HZ = 16_000
FREQUENCIES_HZ = np.fft.rfftfreq(512, 1 / SAMPLE_RATE_HZ)


@pytest.fixture(scope="module")
def audio():
    return generate_match(4, [2])


@pytest.fixture(scope="module")
def frames(audio):
    return compute_clip_frames(audio)


@pytest.fixture(scope="module")
def power(audio, frames):
    padded = np.pad(audio.astype(float), (layout.WINDOW_LEAD_SAMPLES, 512))
    spectra = librosa.stft(padded, n_fft=512, hop_length=160, window="hamming", center=False)
    return np.abs(spectra.T[: len(frames)]) ** 2


def get_columns(frames, first, count):
    return frames[:, first : first + count]


def generate_voice(pitch_hz):
    phase = 2 * np.pi * np.cumsum(pitch_hz) / SAMPLE_RATE_HZ
    sound = sum(np.sin(harmonic * phase) / harmonic for harmonic in range(1, int(7000 / pitch_hz.max())))
    return sound / sound.std()


def generate_crowd_noise(count):
    band_pass = scipy.signal.butter(1, [400, 1200], "bandpass", fs=SAMPLE_RATE_HZ, output="sos")
    noise = scipy.signal.sosfilt(band_pass, np.random.default_rng(0).standard_normal(count))
    return noise / noise.std()


@pytest.mark.parametrize(
    ("column", "low_hz", "high_hz"),
    [
        (layout.ENERGY, 0, 9000),
        (layout.E1, 0, 630),
        (layout.E2, 630, 1720),
        (layout.E3, 1720, 4400),
        (layout.E4, 4400, 9000),
        (layout.E23, 630, 4400),
    ],
)
def test_sub_band_energies(frames, power, column, low_hz, high_hz):
    expected = np.log(power[:, (low_hz <= FREQUENCIES_HZ) & (high_hz > FREQUENCIES_HZ)].sum(axis=1))
    np.testing.assert_allclose(frames[:, column], expected, atol=1e-3)


def test_entropy(frames, power):
    np.testing.assert_allclose(frames[:, layout.ENTROPY], scipy.stats.entropy(power, axis=1), atol=1e-3)


def test_mel_bands_and_mfcc(frames, power):
    filters = librosa.filters.mel(sr=SAMPLE_RATE_HZ, n_fft=512, n_mels=layout.MEL_BANDS, htk=True, norm=None)
    mel = np.log(power @ filters.T)
    np.testing.assert_allclose(get_columns(frames, layout.MEL, layout.MEL_BANDS), mel, atol=1e-3)
    mfcc = scipy.fft.dct(mel, norm="ortho")[:, :13]
    np.testing.assert_allclose(get_columns(frames, layout.MFCC, 13), mfcc, atol=2e-3)


@pytest.mark.parametrize(
    ("source", "target"), [(layout.MFCC, layout.DELTA), (layout.DELTA, layout.DELTA_DELTA)]
)
def test_deltas(frames, source, target):
    expected = librosa.feature.delta(get_columns(frames, source, 13), width=5, axis=0)
    np.testing.assert_allclose(get_columns(frames, target, 13)[2:-2], expected[2:-2], atol=1e-4)


def test_mpeg7_bands_integrate_the_spectrum_over_quarter_octaves(frames, power):
    bin_edges_hz = np.r_[FREQUENCIES_HZ - 15.625, 8015.625]
    band_edges_hz = np.r_[0, np.geomspace(62.5, 8000, 29)]
    integrals = [np.interp(band_edges_hz, bin_edges_hz, np.r_[0, np.cumsum(row)]) for row in power]
    np.testing.assert_allclose(get_columns(frames, layout.MPEG7, 29), np.log(np.diff(integrals)), atol=2e-3)


def test_attack_is_the_maximum_2_ms_energy_of_the_first_difference(audio, frames):
    differences = np.diff(audio.astype(float), prepend=0).reshape(-1, 5, 32)
    np.testing.assert_allclose(
        frames[:, layout.ATTACK], np.log((differences**2).sum(axis=2).max(axis=1)), atol=1e-3
    )


@pytest.mark.parametrize("pitch_hz", [90, 120, 220, 330, 450, 600])
def test_pitch_in_crowd_noise_at_0_db_snr(pitch_hz):
    actual = compute_clip_frames(
        0.05
        * (generate_voice(np.full(2 * SAMPLE_RATE_HZ, pitch_hz)) + generate_crowd_noise(2 * SAMPLE_RATE_HZ))
    )[5:-5, layout.PITCH_HZ]
    assert np.mean(np.abs(np.log2(actual / pitch_hz)) < 1 / 12) > 0.95


def test_rising_pitch_in_noise_matches_yin_on_the_clean_signal():
    clean = generate_voice(np.geomspace(130, 590, 2 * SAMPLE_RATE_HZ))
    expected = librosa.yin(clean, fmin=80, fmax=700, sr=SAMPLE_RATE_HZ, frame_length=512, hop_length=160)[
        :200
    ]
    actual = compute_clip_frames(0.05 * (clean + 0.5 * generate_crowd_noise(len(clean))))[:, layout.PITCH_HZ]
    assert np.mean(np.abs(actual / expected - 1)[5:-5] < 0.03) > 0.95


def test_noise_is_unvoiced_and_only_a_sustained_note_is_tonal():
    note, glide = (
        generate_voice(np.full(2 * SAMPLE_RATE_HZ, 300)),
        generate_voice(np.geomspace(130, 590, 2 * SAMPLE_RATE_HZ)),
    )
    sustained, gliding, noise = (
        compute_clip_frames(0.05 * sound)[100:190].mean(axis=0)
        for sound in (note, glide, generate_crowd_noise(2 * SAMPLE_RATE_HZ))
    )
    assert noise[layout.VOICING] < 0.25 < 0.6 < min(sustained[layout.VOICING], gliding[layout.VOICING])
    assert (
        max(noise[layout.TONALITY + 1], gliding[layout.TONALITY + 1])
        < 0.3
        < 0.8
        < sustained[layout.TONALITY + 1]
    )


@given(split_indices=st.lists(st.integers(0, 4 * SAMPLE_RATE_HZ), max_size=30))
def test_frames_do_not_depend_on_block_sizes(audio, frames, split_indices):
    front_end, actual = FrontEnd(), []
    for block in np.split(audio, sorted(split_indices)):
        output_frames = np.empty((get_max_frame_count(len(block)), layout.COLUMNS), np.float32)
        actual.append(output_frames[: front_end.process_step(FrontEndInput(block, output_frames))])
    actual = np.concatenate(actual)
    assert len(actual) > 380
    np.testing.assert_array_equal(actual, frames[: len(actual)])


@pytest.mark.parametrize("value", [0.0, np.nan, np.inf, -np.inf, 1.0, 15.0, 3e38, 1e-40])
def test_extreme_samples_do_not_corrupt_later_frames(audio, frames, value):
    corrupted = audio.copy()
    corrupted[1000:5000] = value * (-1.0) ** np.arange(4000)
    actual = compute_clip_frames(corrupted)
    assert np.isfinite(actual).all()
    np.testing.assert_allclose(actual[-100:], frames[-100:], atol=0.01)


@pytest.mark.parametrize("count", [0, 1, 159, 161, 1632])
def test_very_short_clips(count):
    actual = compute_clip_frames(np.ones(count, np.float32))
    assert len(actual) == -(-count // 160)
    assert np.isfinite(actual).all()


def test_short_output_array_is_rejected_before_any_write(audio):
    output_frames = np.zeros((16, layout.COLUMNS), np.float32)
    with pytest.raises(ValueError, match="output_frames has 8 rows"):
        FrontEnd().process_step(FrontEndInput(audio, output_frames[:8]))
    assert not output_frames.any()
