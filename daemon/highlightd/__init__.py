"""Marks the highlights of sport from its sound while a DVR records it. docs/python.md describes this API."""

__version__ = "0.2.0"
__all__ = [
    "Analysis",
    "AnalysisOptions",
    "DetectionUpdate",
    "Event",
    "HighlightdError",
    "InvalidInputError",
    "Marker",
    "StreamingDetector",
    "analyze",
]

# Type checkers treat this name as true. Importing it from `typing` would slow the package's import.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from highlightd.api.analyze import analyze
    from highlightd.api.options import AnalysisOptions, InvalidInputError
    from highlightd.api.result import Analysis
    from highlightd.api.streaming import DetectionUpdate, StreamingDetector
    from highlightd.errors import HighlightdError
    from highlightd.markers import Event, Marker
else:
    _MODULE_NAMES = {
        "Analysis": "api.result",
        "AnalysisOptions": "api.options",
        "DetectionUpdate": "api.streaming",
        "Event": "markers",
        "HighlightdError": "errors",
        "InvalidInputError": "api.options",
        "Marker": "markers",
        "StreamingDetector": "api.streaming",
        "analyze": "api.analyze",
    }

    def __getattr__(name: str) -> object:
        """Import a public name on first use, since the analysis needs numpy and PyAV."""
        if name not in _MODULE_NAMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_MODULE_NAMES[name]}"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
