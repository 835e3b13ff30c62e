"""Simulate sport: venue ambience, commentary, ball hits, crowd reactions and umpire calls."""

import numpy as np
from numpy.random import Generator

from highlightd.detect.numeric import FloatArray
from highlightd.evaluation.truth import TruthSpan
from highlightd.settings import SPORTS
from highlightd.training.simulation import effects
from highlightd.training.simulation.effects import db_to_gain
from highlightd.training.simulation.scenes import Scene
from highlightd.training.simulation.sound_bank import SoundBank, choose_item
from highlightd_kernels.layout import FRAMES_PER_S, SAMPLE_RATE_HZ


class PlayScene(Scene):
    """A scene of consecutive plays of `sport`. The constructor generates all of its content."""

    def __init__(
        self, bank: SoundBank, rng: Generator, duration_s: float, sport: str, setup_seed: int
    ) -> None:
        super().__init__(bank, rng, duration_s, setup_seed)
        setup_rng = self.setup_rng
        self.sport = SPORTS[sport]
        self.is_quiet_venue = self.sport.applauds_every_play
        self.ambience_db = setup_rng.uniform(-32, -10) if self.is_quiet_venue else setup_rng.uniform(-22, -3)
        has_quiet_commentary = self.is_quiet_venue and setup_rng.random() < 0.3
        self.commentary_db = -setup_rng.uniform(0, 10) if has_quiet_commentary else 0.0
        self.umpire_speaker = bank.draw_group(setup_rng, "speech")
        self.real_broadcast: FloatArray | None = None
        """Recorded ordinary play that replaces the simulated commentary and ambience."""
        if not self.sport.hit and "ordinary_play" in bank.groups and setup_rng.random() < 0.3:
            group = bank.draw_group(setup_rng, "ordinary_play")
            self.real_broadcast = bank.draw_audio(
                rng, "ordinary_play", duration_s, speed_spread=0.12, group=group
            )
            self.ambience_db = -10.0
            self.truth.append(TruthSpan("unknown_speech", 0, duration_s))
        else:
            self._add_ambience()
        self.truth.append(TruthSpan("venue", 0, duration_s))
        if setup_rng.random() < 0.3:
            self._add_venue_music()
        self.add_confusers(45, min(self.ambience_db + 10, -2))
        time_s = 0.0
        while time_s < duration_s:
            time_s = self._add_play(time_s)

    def add_speech(self, start_s: float, end_s: float, level_db: float = 0.0) -> None:
        """Fill the interval with commentary, taken from `real_broadcast` if the scene has one."""
        if self.real_broadcast is None:
            super().add_speech(start_s, end_s, level_db + self.commentary_db)
            return
        excerpt = self.real_broadcast[int(start_s * SAMPLE_RATE_HZ) : int(end_s * SAMPLE_RATE_HZ)]
        if len(excerpt):
            self.add_sound(self.voice_track, effects.apply_fades(excerpt, 0.005, 0.005), start_s, level_db)

    def _add_venue_music(self) -> None:
        """Add loudspeaker music between and during plays: reverberant, near the crowd's level, not an advert."""
        rng, time_s = self.rng, 0.0
        while (time_s := time_s + rng.exponential(15)) < self.duration_s:
            music = self.bank.draw_audio(rng, "music", rng.uniform(6, 40), speed_spread=0.2)
            music = effects.apply_band_pass(music, rng.uniform(50, 250), rng.uniform(2000, 7000), 1)
            music = effects.apply_reverb(music, rng, rng.uniform(0.8, 2.5), rng.uniform(0, 12))
            music = effects.apply_fades(effects.normalize_level(music), 0.5, 1)
            level_db = min(self.ambience_db + rng.uniform(-3, 9), -4)
            time_s = self.add_sound(self.venue_track, music, time_s, level_db, "music")

    def _add_ambience(self) -> None:
        """Add slowly modulated crowd noise and chants, and optionally low-frequency noise and weather."""
        rng, setup_rng, track, time_s = self.rng, self.setup_rng, self.venue_track, 0.0
        crowd = self.bank.draw_audio(
            setup_rng.spawn(1)[0], "crowd_ambience", self.duration_s, speed_spread=0.25
        )
        hop_count = int(self.duration_s * FRAMES_PER_S)
        modulation_db = effects.smooth_hop_values(rng.normal(0, rng.uniform(10, 55), hop_count), 3.0)
        self.add_sound(track, effects.apply_hop_gains(crowd, 10 ** (modulation_db / 20)), 0, self.ambience_db)
        while (time_s := time_s + rng.exponential(35)) < self.duration_s:
            chant = self.bank.draw_audio(rng, "crowd_ambience", rng.uniform(5, 25), speed_spread=0.2)
            chant = effects.apply_fades(chant, rng.uniform(0.3, 4), 2)
            time_s = self.add_sound(track, chant, time_s, self.ambience_db + rng.uniform(-5, 6))
        if setup_rng.random() < 0.6:
            # Wind, traffic or air conditioning: noise that is independent of crowd reactions.
            noise = rng.standard_normal(len(track), np.float32)
            rumble = effects.normalize_level(
                effects.apply_band_pass(noise, 20, setup_rng.uniform(60, 160), 1)
            )
            self.add_sound(track, rumble, 0, self.ambience_db + setup_rng.uniform(-14, 0))
        if "weather" in self.bank.groups and setup_rng.random() < (0.5 if self.is_quiet_venue else 0.15):
            start_s = max(0, rng.uniform(-2, 0.8) * self.duration_s)
            weather = self.bank.draw_audio(rng, "weather", self.duration_s - start_s, speed_spread=0.2)
            level_db = min(self.ambience_db + rng.uniform(-5, 12), -6)
            self.add_sound(track, effects.apply_fades(weather, 2, 0), start_s, level_db)

    def _add_crowd_reaction(self, kind: str, start_s: float, duration_s: float, level_db: float) -> None:
        rng = self.rng
        sound = self.bank.draw_audio(rng, kind, duration_s, speed_spread=0.22)
        if rng.random() < 0.4:
            layer_label = choose_item(rng, (kind, "applause", "cheering"))
            layer = self.bank.draw_audio(rng, layer_label, duration_s, speed_spread=0.22)
            sound = effects.normalize_level(sound + layer * db_to_gain(rng.uniform(-12, -2)))
        if rng.random() < 0.35:
            # Distance attenuates the high frequencies of a stadium crowd.
            sound = effects.normalize_level(effects.apply_band_pass(sound, 150, rng.uniform(1200, 4000), 1))
        fade_in_s = rng.uniform(0.1, min(1.2, duration_s / 4))
        sound = effects.apply_fades(sound, fade_in_s, duration_s * rng.uniform(0.1, 0.4))
        self.add_sound(self.venue_track, sound, start_s, level_db, kind)

    def _add_hits(self, start_s: float) -> float:
        """Add one hit, or a rally if the sport has rallies. Return the time of the last hit."""
        rng, time_s = self.rng, start_s
        assert self.sport.hit
        for hit_index in range(rng.integers(1, 10) if self.sport.has_rallies else 1):
            time_s += rng.uniform(0.9, 1.8) if hit_index else 0
            level_db = max(self.ambience_db + rng.uniform(2, 17), rng.uniform(-16, 6))
            level_db += rng.uniform(0, 12) * (rng.random() < 0.15)
            self.add_sound(self.venue_track, self.bank.draw_impact(rng, self.sport.hit), time_s, level_db)
            self.truth.append(TruthSpan("hit", time_s, time_s))
        return time_s

    def _add_highlight(self, play_start_s: float, onset_s: float) -> float:
        """Add a reaction at `onset_s` by the crowd, the commentator or both. Return its end time."""
        rng, is_real = self.rng, self.real_broadcast is not None
        duration_s = rng.uniform(5, 12) if self.sport.hit or rng.random() < 0.85 else rng.uniform(12, 30)
        end_s = onset_s + duration_s
        sources = ("both", "crowd") if self.is_quiet_venue else ("both", "both", "both", "crowd", "voice")
        source = choose_item(rng, sources)
        if source != "voice":
            kind = "applause" if rng.random() < (0.65 if self.is_quiet_venue else 0.2) else "cheering"
            level_db = self.ambience_db + rng.uniform(4, 16)
            if self.is_quiet_venue:
                level_db = max(level_db, rng.uniform(-12, 3))
            self._add_crowd_reaction(kind, onset_s, duration_s, level_db)
        if source == "crowd":
            self.add_speech(onset_s if is_real else onset_s + rng.uniform(0, 6), end_s)
        elif is_real and rng.random() < 0.5:
            # Accelerated real commentary. Otherwise real commentary would occur only in negative examples.
            speed = rng.uniform(1.35, 1.75)
            commentary = self.bank.draw_audio(rng, "ordinary_play", duration_s * speed, speed_spread=0)
            commentary = effects.apply_fades(effects.change_speed(commentary, speed), 0.1, 0.3)
            self.add_sound(self.voice_track, commentary, onset_s, rng.uniform(0, 6), "excited_speech")
        else:
            if is_real:
                ambience = self.bank.draw_audio(rng, "crowd_ambience", duration_s, speed_spread=0.2)
                self.add_sound(self.venue_track, ambience, onset_s, -10)
            self.add_excited_speech(
                onset_s + rng.uniform(0, 0.6),
                end_s,
                rng.uniform(1, 8),
                allow_sustained_shout=not self.sport.hit,
            )
        self.truth += [
            TruthSpan("highlight", play_start_s, end_s, source),
            TruthSpan("reaction", onset_s, end_s, source),
        ]
        return end_s

    def _add_umpire_call(self, start_s: float) -> float:
        """Add a band-limited, reverberant utterance. Return the time at which commentary may resume."""
        utterance = self.draw_utterance("speech", self.umpire_speaker, self.rng.uniform(0.7, 1.4))
        call = effects.apply_band_pass(utterance, 250, 3800)
        reverberant = effects.apply_reverb(effects.normalize_level(call), self.rng, 0.5, -6)
        reverb_end_s = self.add_sound(self.venue_track, reverberant, start_s, -4)
        end_s = start_s + len(call) / SAMPLE_RATE_HZ
        self.truth += [TruthSpan(kind, start_s, end_s) for kind in ("umpire", "speech")]
        return reverb_end_s - 0.3

    def _add_play(self, start_s: float) -> float:
        """Add commentary from `start_s`, then one play with its reaction. Return the end time."""
        rng, sport, time_s = self.rng, self.sport, start_s
        play_start_s = start_s + (rng.uniform(7, 18) if sport.has_rallies else rng.uniform(9, 32))
        is_commentary_paused = sport.hit and rng.random() < 0.8
        if rng.random() < 0.15:
            # A negative example: under 2 s of excited speech is not a highlight.
            time_s += rng.uniform(1, 4)
            self.add_speech(start_s, time_s)
            if self.real_broadcast is None and time_s < self.duration_s - 2:
                excited_end_s = time_s + rng.uniform(0.8, 1.8)
                self.add_excited_speech(time_s, excited_end_s, rng.uniform(0, 4))
                time_s = excited_end_s
        if play_start_s > self.duration_s - 8:
            self.add_speech(time_s, self.duration_s)
            return self.duration_s
        self.add_speech(time_s, play_start_s - (rng.uniform(0.2, 3) if is_commentary_paused else 0))
        if not sport.hit:
            return self._add_highlight(play_start_s - 1, play_start_s) if rng.random() < 0.6 else play_start_s
        is_silent_play = sport.has_silent_plays and rng.random() < 0.3
        last_hit_s = play_start_s if is_silent_play else self._add_hits(play_start_s)
        end_s = last_hit_s + rng.uniform(0.4, 2.4)
        if not is_commentary_paused and not sport.has_rallies:
            self.add_speech(play_start_s, end_s)
        if rng.random() < 0.5:
            end_s = self._add_highlight(last_hit_s - 0.3, end_s)
        elif rng.random() < (0.95 if self.is_quiet_venue else 0.2):
            applause_s = rng.uniform(1.8, 3.8)
            level_db = max(self.ambience_db + rng.uniform(2, 10), rng.uniform(-16, -3))
            self._add_crowd_reaction("applause", end_s, applause_s, level_db)
            end_s += applause_s
        if sport.has_rallies and rng.random() < 0.9:
            return self._add_umpire_call(end_s + rng.uniform(0, 1.1))
        return end_s
