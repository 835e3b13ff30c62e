"""The base class of simulated scenes, and the scenes that interrupt play. 0 dB is the level of calm commentary."""

import numpy as np
from numpy.random import Generator

from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan
from highlightd.training.simulation import effects
from highlightd.training.simulation.effects import db_to_gain
from highlightd.training.simulation.sound_bank import SoundBank, choose_item
from highlightd.training.simulation.synthesis import synthesize_sustained_shout
from highlightd_kernels.layout import SAMPLE_RATE_HZ

SPEED_RANGES = {"speech": (0.97, 1.03), "lively_speech": (0.85, 1.0), "excited_speech": (1.0, 1.15)}


class Scene:
    """A section of a broadcast with fixed speakers, microphones and levels: two audio tracks and their truth.

    Scenes with the same `setup_seed` share the settings that a broadcast keeps across an advert break:
    `setup_rng` draws the speakers and the venue, and `mixer_rng` the mixing console. `rng` draws the content.
    """

    def __init__(
        self, bank: SoundBank, rng: Generator, duration_s: float, setup_seed: int | None = None
    ) -> None:
        self.bank, self.rng, self.duration_s = bank, rng, duration_s
        self.setup_rng, self.mixer_rng = np.random.default_rng(setup_seed or rng.integers(2**62)).spawn(2)
        setup_rng = self.setup_rng
        self.voice_track = np.zeros(int(duration_s * SAMPLE_RATE_HZ), np.float32)
        self.venue_track = np.zeros_like(self.voice_track)
        self.truth: list[TruthSpan] = []
        # Commentators are lively even during ordinary play, as is some of the other speech at a higher speed.
        speaker_labels = [
            *["speech"] * 3,
            "excited_speech",
            *["commentary"] * 2 * ("commentary" in bank.groups),
        ]
        speaker_count = choose_item(setup_rng, (1, 1, 2, 2, 3, 6))
        self.speakers = [
            bank.draw_group(setup_rng, choose_item(setup_rng, speaker_labels)) for _ in range(speaker_count)
        ]
        self.voice_speed = setup_rng.uniform(0.85, 1.22)
        has_lively_speech = "lively_speech" in bank.groups
        self.lively_speech_probability = choose_item(setup_rng, (0.0, 0.0, 0.15, 0.4)) * has_lively_speech
        self.sustained_shout_probability = choose_item(setup_rng, (0.0, 0.1, 0.6))
        self.mean_pause_s = choose_item(setup_rng, (0.1, 0.3, 0.8, 2.0, 4.0))

    def add_sound(
        self, track: FloatArray, sound: FloatArray, start_s: float, level_db: float, kind: str = ""
    ) -> float:
        """Mix `sound` into `track`, label it if `kind` is given, and return its untruncated end time."""
        start = int(start_s * SAMPLE_RATE_HZ)
        truncated = sound[: max(0, len(track) - start)]
        track[start : start + len(truncated)] += truncated * db_to_gain(level_db)
        if kind and len(truncated):
            self.truth.append(TruthSpan(kind, start_s, start_s + len(truncated) / SAMPLE_RATE_HZ))
        return start_s + len(sound) / SAMPLE_RATE_HZ

    def draw_utterance(self, label: str, speaker: str, max_duration_s: float) -> FloatArray:
        """Return an excerpt by `speaker`, or by a random speaker if `speaker` has no clip with `label`."""
        clip = self.bank.draw_clip(self.rng, label, speaker if speaker in self.bank.groups[label] else None)
        length = min(len(clip), int(max_duration_s * SAMPLE_RATE_HZ))
        start = self.rng.integers(len(clip) - length + 1)
        speed = self.voice_speed * self.rng.uniform(*SPEED_RANGES[label])
        return effects.apply_fades(effects.change_speed(clip[start : start + length], speed), 0.03, 0.05)

    def add_speech(self, start_s: float, end_s: float, level_db: float = 0.0) -> None:
        """Fill the interval with calm or lively utterances, separated by random pauses."""
        rng, time_s, end_s = self.rng, start_s, min(end_s, self.duration_s)
        while (time_s := time_s + rng.exponential(self.mean_pause_s)) < end_s - 0.6:
            label = "lively_speech" if rng.random() < self.lively_speech_probability else "speech"
            sound = self.draw_utterance(label, choose_item(rng, self.speakers), min(8, end_s - time_s))
            time_s = self.add_sound(self.voice_track, sound, time_s, level_db + rng.normal(0, 2), "speech")

    def add_excited_speech(
        self, start_s: float, end_s: float, level_db: float, *, allow_sustained_shout: bool = False
    ) -> None:
        """Fill the interval with one speaker's excited utterances."""
        rng, speaker, time_s = self.rng, self.speakers[0], start_s
        if speaker not in self.bank.groups["excited_speech"]:
            speaker = self.bank.draw_group(rng, "excited_speech")
        while time_s < end_s - 0.6:
            sound = self.draw_utterance("excited_speech", speaker, end_s - time_s)
            if allow_sustained_shout and rng.random() < self.sustained_shout_probability:
                sound = synthesize_sustained_shout(rng, sound, min(rng.uniform(1.5, 12), end_s - time_s))
            time_s = self.add_sound(self.voice_track, sound, time_s, level_db + rng.normal(0, 1.5), "speech")
            time_s += rng.exponential(0.15)
        self.truth.append(TruthSpan("excited_speech", start_s, end_s))

    def add_confusers(self, mean_interval_s: float, level_db: float) -> None:
        """Add unlabelled clips of class `confuser` at the times of a Poisson process."""
        rng = self.rng
        for _ in range(rng.poisson(self.duration_s / mean_interval_s)):
            clip = self.bank.draw_clip(rng, "confuser")[: 10 * SAMPLE_RATE_HZ]
            sound = effects.apply_fades(effects.change_speed(clip, rng.uniform(0.85, 1.15)), 0.01, 0.1)
            start_s = rng.uniform(0, self.duration_s)
            self.add_sound(self.venue_track, sound, start_s, level_db + rng.uniform(-12, 4))

    def mix_tracks(self) -> FloatArray:
        """Apply random equalisation, distortion and compression to the voice track, and add the venue track."""
        rng = self.mixer_rng
        voice = effects.apply_random_equalizer(self.voice_track, rng, 8)
        if rng.random() < 0.25:
            drive = db_to_gain(rng.uniform(-12, -2))
            voice = np.asarray(np.tanh(voice * drive) / drive, np.float32)
        if rng.random() < 0.4:
            voice = effects.apply_gain_control(voice, rng.uniform(0.3, 0.7), rng.uniform(0.05, 0.3), 9)
        return (voice + self.venue_track) * db_to_gain(rng.normal(0, choose_item(rng, (2, 2, 6))))


def simulate_advert_break(bank: SoundBank, rng: Generator, duration_s: float) -> Scene:
    """Simulate consecutive adverts: music, usually with a voice-over."""
    scene, time_s = Scene(bank, rng, duration_s), 0.0
    while time_s < duration_s - 1:
        advert_s = min(rng.uniform(6, 25), duration_s - time_s)
        has_voice = rng.random() < 0.65
        music_db = rng.uniform(-14, 2) if has_voice else rng.uniform(-2, 7)
        music = bank.draw_audio(rng, "music", advert_s, speed_spread=0.2)
        if rng.random() < 0.35:
            # Distortion imitates loud rock: the music most similar to a crowd, and rare in the corpus.
            layer = bank.draw_audio(rng, "music", advert_s, speed_spread=0.2) * db_to_gain(
                rng.uniform(-15, 0)
            )
            filtered = effects.apply_band_pass(music + layer, rng.uniform(30, 300), 7000, 1)
            distorted = np.tanh(filtered * db_to_gain(rng.uniform(3, 20)))
            music = effects.normalize_level(effects.apply_random_equalizer(distorted + 0.2 * music, rng, 8))
        scene.add_sound(scene.venue_track, music, time_s, music_db, "music")
        scene.speakers = [bank.draw_group(rng, "speech")]
        if has_voice:
            add_voice = scene.add_excited_speech if rng.random() < 0.4 else scene.add_speech
            add_voice(time_s, time_s + advert_s, rng.uniform(0, 6))
        time_s += advert_s
    scene.add_confusers(40, -4)
    scene.truth.append(TruthSpan("advert", 0, duration_s))
    return scene


def simulate_studio(bank: SoundBank, rng: Generator, duration_s: float) -> Scene:
    """Simulate speech without a crowd, with at most one interval of excited speech."""
    scene = Scene(bank, rng, duration_s)
    excited_start_s = rng.uniform(0, 3 * duration_s)
    scene.add_speech(0, excited_start_s)
    if excited_start_s < duration_s - 3:
        excited_end_s = min(excited_start_s + rng.uniform(2, 8), duration_s)
        scene.add_excited_speech(excited_start_s, excited_end_s, rng.uniform(0, 4))
        scene.add_speech(excited_end_s, duration_s)
    if rng.random() < 0.3:
        scene.add_confusers(15, 0)
    return scene


def simulate_documentary(bank: SoundBank, rng: Generator, duration_s: float) -> Scene:
    """Simulate consecutive `confuser` sounds (weather, animals, machines), with narration in half of the scenes."""
    scene, time_s = Scene(bank, rng, duration_s), 0.0
    while time_s < duration_s - 1:
        sound = bank.draw_audio(
            rng, "confuser", min(rng.uniform(2, 14), duration_s - time_s), speed_spread=0.2
        )
        faded = effects.apply_fades(sound, 0.05, 0.05)
        time_s = scene.add_sound(scene.venue_track, faded, time_s, rng.uniform(-20, 6))
    if rng.random() < 0.5:
        scene.add_speech(0, duration_s)
    return scene


INTERRUPTION_SIMULATORS = (*[simulate_advert_break] * 3, simulate_studio, simulate_documentary)
"""Drawn uniformly, so an advert break has probability 3/5."""
