"""Analyse a whole file or array with one call."""

import os
from pathlib import Path
from typing import Unpack, overload

from numpy.typing import ArrayLike

from highlightd.analysis import analyze_recording
from highlightd.api.options import AnalysisOptions, InvalidInputError, resolve_options
from highlightd.api.result import Analysis, build_analysis
from highlightd.api.streaming import StreamingDetector


@overload
def analyze(source: str | os.PathLike[str], **options: Unpack[AnalysisOptions]) -> Analysis: ...
@overload
def analyze(source: ArrayLike, sample_rate: float, **options: Unpack[AnalysisOptions]) -> Analysis: ...
def analyze(
    source: str | os.PathLike[str] | ArrayLike,
    sample_rate: float | None = None,
    **options: Unpack[AnalysisOptions],
) -> Analysis:
    """Find the highlights of a recording, or of an array of samples. Thread-safe.

    Args:
        source: The path of a recording, an audio file or a VDR `.rec` directory; or samples of the shape
            (frames,) or (frames, channels). Integers use their dtype's range, and floats -1 to 1.
        sample_rate: The array's sample rate in Hz. A file states its own.
        options: Those of `highlightd analyze`, such as `sport`, `threshold` and `top`; see `AnalysisOptions`.

    Raises:
        InvalidInputError: An argument cannot be interpreted, or the array is empty or silent.
        HighlightdError: The file cannot be read, or has no usable audio.
    """
    if isinstance(source, str | os.PathLike):
        if sample_rate is not None:
            raise InvalidInputError("sample_rate applies only to an array; a file states its own")
        settings, criteria, models = resolve_options(options)
        return build_analysis(analyze_recording(Path(os.fsdecode(source)), settings, models), criteria)
    if sample_rate is None:
        raise InvalidInputError(
            f"source is {type(source).__name__}; expected a path, or samples and sample_rate"
        )
    detector = StreamingDetector(sample_rate, **options)
    detector.process_block(source)
    detector.finish_stream()
    if not detector.has_sound:
        raise InvalidInputError("samples is empty or entirely silent")
    return detector.result
