"""The parts of the pipeline that an accuracy study can disable."""

from enum import Enum


class Ablation(Enum):
    ADVERT_DETECTION = "advert_detection"
    """Classify all audible audio as sport. Requires a pipeline with the sound classifier."""
    AROUSAL = "arousal"
    """Give arousal no weight. This and the next two require the `fused` method."""
    HIGHLIGHT_NETWORK = "highlight_network"
    """Give the highlight network's log odds no weight. Its play probability still applies."""
    HISTORY = "history"
    """Do not calibrate the log odds against the broadcast's history."""
    UMPIRE = "umpire"
    """Detect no umpire calls. Requires a sport with rallies."""
