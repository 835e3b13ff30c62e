"""The base class of the errors that are reported to users."""


class HighlightdError(Exception):
    """An expected failure. Its message is one line that names the cause."""
