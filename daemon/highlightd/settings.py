"""Analysis settings and per-sport parameters. The supervisor and client commands import this, so it avoids numpy."""

from dataclasses import dataclass

from highlightd.constraints import PaddingSeconds, PositiveCount, ProgrammeNumber, Share

METHODS = ("fused", "rui", "xiong")


@dataclass(frozen=True, slots=True)
class Sport:
    """The parameters that adapt detection to one sport. The store persists the field names."""

    lead_s: float
    """Seconds from a marker's start to the reaction's onset when no hit locates the play."""
    hit: str | None = None
    """The kind of hit that starts a play: one of `detect.cues.hits.HIT_KINDS`."""
    hit_reach_s: float = 0.0
    """The maximum interval from that hit to the reaction's onset."""
    merge_gap_s: float = 4.0
    """A gap shorter than this does not end a strong reaction."""
    max_gap_s: float = 0.0
    """That gap grows with the reaction's duration, up to this value, so that a jingle does not split a celebration."""
    bias: float = 0.0
    """Added to the fused method's log odds of a highlight."""
    network_weight: float = 0.5
    """The highlight network's share of those log odds: high where it was trained on real audio of the sport."""
    has_silent_plays: bool = False
    """Whether a play may have no audible hit, such as a putt."""
    applauds_every_play: bool = False
    """Whether the crowd also applauds plays that are not highlights."""
    has_rallies: bool = False
    """Whether a play is a sequence of hits that ends with an umpire's call."""


SPORTS = {
    "generic": Sport(lead_s=8.0, merge_gap_s=5.0, max_gap_s=12.0),
    "american-football": Sport(lead_s=11.0, merge_gap_s=5.0, max_gap_s=10.0),
    "athletics": Sport(lead_s=15.0, merge_gap_s=5.0, max_gap_s=10.0, bias=4.0),
    "baseball": Sport(lead_s=5.0, hit="bat", hit_reach_s=6.0, network_weight=0.3),
    "basketball": Sport(lead_s=7.0, merge_gap_s=2.5),
    "cricket": Sport(lead_s=11.0, merge_gap_s=2.5, bias=0.3, network_weight=0.7),
    "golf": Sport(
        lead_s=7.0,
        hit="club",
        hit_reach_s=10.0,
        network_weight=0.3,
        has_silent_plays=True,
        applauds_every_play=True,
    ),
    "ice-hockey": Sport(lead_s=10.0, merge_gap_s=6.0, max_gap_s=12.0),
    "motorsport": Sport(lead_s=12.0, merge_gap_s=6.0, max_gap_s=12.0),
    "rugby": Sport(lead_s=18.0, merge_gap_s=8.0, max_gap_s=12.0),
    "soccer": Sport(lead_s=18.5, merge_gap_s=9.0, max_gap_s=12.0, network_weight=0.7),
    "tennis": Sport(
        lead_s=8.0,
        hit="racket",
        hit_reach_s=5.0,
        network_weight=0.3,
        applauds_every_play=True,
        has_rallies=True,
    ),
}


@dataclass(frozen=True, slots=True)
class AnalysisSettings:
    """The user's choices for one analysis. The store persists the field names, and checkpoints their order."""

    sport: str = "generic"
    """A key of SPORTS, or the name of `custom_sport`."""
    method: str = "fused"
    """One of METHODS."""
    before_s: PaddingSeconds | None = None
    """Seconds from a marker's start to the reaction's onset. None derives it from the sport and the hits."""
    after_s: PaddingSeconds | None = None
    """Seconds from the reaction's onset to the marker's end. None derives it from the reaction."""
    share: Share = 0.33
    """For `xiong`: the fraction of the longest reaction's duration at which a reaction becomes a highlight."""
    custom_sport: Sport | None = None
    """The parameters of `sport` if the configuration adds or changes it."""
    programme: ProgrammeNumber | None = None
    """The service id of the programme to analyse. None selects the best one that carries sound."""
    audio_track: PositiveCount | None = None
    """The audio track to analyse, from 1. None selects the best one that carries sound."""

    @property
    def sport_parameters(self) -> Sport:
        return self.custom_sport or SPORTS[self.sport]
