"""The incremental analysis results that the catalog stores."""

from msgspec import Struct

from highlightd.anchors import Anchor
from highlightd.markers import Event, Marker


class AnalysisProgress(Struct):
    """The results for one recording since the previous report. They are stored in one transaction."""

    position_s: float
    markers: list[Marker]
    """The markers that were added or changed."""
    last_marker_id: int
    """The highest marker id that the detector has assigned."""
    lag_s: float = 0.0
    faults: list[str] = []
    curve_start_index: int = 0
    """The index of `curve[0]` in the recording's complete curve."""
    curve: list[float] = []
    anchors_start_index: int = 0
    """The index of `anchors[0]` in the recording's complete list of anchors."""
    anchors: list[Anchor] = []
    checkpoint: bytes | None = None
    done: bool = False
    events_start_index: int = 0
    """The index of `events[0]` in the recording's complete list of events."""
    events: list[Event] = []
    origin_s: float = 0.0
    """For a feed, the sender's time minus `position_s`."""
