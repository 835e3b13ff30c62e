"""Classification of the broadcast content as sport, an advert break, or neither."""

from highlightd.detect.cues.types import ContentProbabilities, SoundProbabilities
from highlightd.detect.stage import Stage

ADVERT_MUSIC_STEPS = 8.0
"""This many steps of music without venue ambience give an advert probability of 1."""
MAX_MUSIC_STEPS = 20.0
VENUE_DECAY_RATE, NON_MUSIC_DECAY_RATE = 0.6, 0.3
"""The decrease of the music count for each step of venue ambience, and for each other step without music."""
VENUE_ATTACK, VENUE_RELEASE = 0.06, 0.02
"""The smoothing coefficients for a rising and a falling venue probability."""
SPORT_VENUE_RANGE = (0.3, 0.6)
"""The smoothed venue probabilities that map to sport probabilities of 0 and 1."""


class AdvertDetector(Stage[SoundProbabilities, ContentProbabilities]):
    """Both outputs are smoothed, so that a noisy chorus is not sport and a quiet crowd does not end it."""

    state_fields = ("music_steps", "smoothed_venue")

    def __init__(self) -> None:
        self.music_steps = 0.0
        self.smoothed_venue = SPORT_VENUE_RANGE[1]

    @property
    def advert_probability(self) -> float:
        return min(self.music_steps / ADVERT_MUSIC_STEPS, 1.0)

    def process_step(self, sounds: SoundProbabilities, /) -> ContentProbabilities:
        music, venue = sounds.music, sounds.venue
        # Music played at the venue is part of the sport.
        self.music_steps += (1 - venue) * (
            music - NON_MUSIC_DECAY_RATE * (1 - music)
        ) - VENUE_DECAY_RATE * venue
        self.music_steps = min(max(self.music_steps, 0.0), MAX_MUSIC_STEPS)
        coefficient = VENUE_ATTACK if venue > self.smoothed_venue else VENUE_RELEASE
        self.smoothed_venue += coefficient * (venue - self.smoothed_venue)
        advert, (low, high) = self.advert_probability, SPORT_VENUE_RANGE
        sport = (1 - advert) * min(max((self.smoothed_venue - low) / (high - low), 0.0), 1.0)
        return ContentProbabilities(advert, sport)
