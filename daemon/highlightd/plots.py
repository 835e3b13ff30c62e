"""Plot analysis and evaluation results. Requires the `plot` extra."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from highlightd.errors import HighlightdError
from highlightd.markers import CURVE_HOP_S, DEFAULT_THRESHOLD, Event, Marker

PLOT_SUFFIXES = (".png", ".svg", ".pdf")
CURVE_COLOR, MARKER_COLOR = "#1f3a5f", "#e8833a"


def validate_plot_path(path: Path) -> None:
    """Raise HighlightdError unless a plot can be saved to `path`. Call it before a long analysis.

    The suffix check also prevents a mistyped argument from overwriting a recording.
    """
    if find_spec("matplotlib") is None:
        raise HighlightdError(
            'plots require matplotlib: run `pip install ".[plot]"` in the project directory'
        )
    if path.suffix.lower() not in PLOT_SUFFIXES:
        raise HighlightdError(f"{path}: a plot's file name must end in {', '.join(PLOT_SUFFIXES)}")
    if not path.parent.is_dir():
        raise HighlightdError(f"{path.parent}: no such directory")


def _create_figure(width_inches: float, height_inches: float) -> Any:
    from matplotlib.figure import Figure

    return Figure(figsize=(width_inches, height_inches), dpi=110, layout="constrained")


def draw_analysis(
    path: Path, curve: Sequence[float], markers: Sequence[Marker], events: Sequence[Event]
) -> None:
    """Save a plot of the excitement curve and markers, above a timeline with one row per event kind."""
    figure = _create_figure(16, 5)
    curve_axes, event_axes = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    times_min = [index * CURVE_HOP_S / 60 for index in range(len(curve))]
    curve_axes.plot(times_min, curve, color=CURVE_COLOR, linewidth=0.8)
    curve_axes.axhline(DEFAULT_THRESHOLD, color="grey", linestyle=":")
    for marker in markers:
        curve_axes.fill_between(
            [marker.start / 60, marker.end / 60], marker.score, color=MARKER_COLOR, alpha=0.35, linewidth=0
        )
        curve_axes.text(
            marker.peak / 60, marker.score + 0.02, str(marker.id), horizontalalignment="center", fontsize=8
        )
    curve_axes.set(ylim=(0, 1.1), ylabel="excitement, and markers by id")
    duration_min = max(len(curve), 1) * CURVE_HOP_S / 60
    # A minimum bar width keeps zero-length events visible.
    min_width_min = duration_min / 1500
    kinds = sorted({event.kind for event in events})
    for row, kind in enumerate(kinds):
        bars = [
            (event.start / 60, max((event.end - event.start) / 60, min_width_min))
            for event in events
            if event.kind == kind
        ]
        event_axes.broken_barh(bars, (row - 0.35, 0.7), color=f"C{row}")
    event_axes.set_yticks(range(len(kinds)), [kind.replace("_", " ") for kind in kinds])
    event_axes.set(xlabel="minutes", xlim=(0, duration_min))
    figure.savefig(path)


def draw_excess_time(path: Path, curves: dict[str, Sequence[tuple[float, int]]]) -> None:
    """Save a plot of highlights found against viewing time (figure 4 of Rui et al.), one line per curve."""
    figure = _create_figure(7, 4.5)
    axes = figure.subplots()
    for name, points in curves.items():
        axes.step(*zip((0, 0), *points, strict=True), where="post", label=name)
    axes.axvline(1, color="grey", linestyle=":")
    axes.set(xlabel="time watched, over the true highlights' total length", ylabel="highlights found")
    axes.legend()
    figure.savefig(path)
