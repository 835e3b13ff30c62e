"""Value ranges shared by command-line options, configuration keys and protocol fields.

msgspec enforces these types when it decodes a struct, and `cli.argument_types` enforces them on options.
"""

import sys
from typing import Annotated

from msgspec import Meta

MAX_FINITE = sys.float_info.max
"""The upper bound of a range that excludes only infinity."""
MAX_LEAD_IN_S = 120.0
MAX_PADDING_S = 600.0
MAX_PORT = 65_535

type Threshold = Annotated[float, Meta(ge=0, le=1)]
type Share = Annotated[float, Meta(ge=0, le=1)]
type PaddingSeconds = Annotated[float, Meta(ge=0, le=MAX_PADDING_S)]
type LeadInSeconds = Annotated[float, Meta(ge=0, le=MAX_LEAD_IN_S)]
type PositionSeconds = Annotated[float, Meta(ge=0, le=MAX_FINITE)]
type TimeoutSeconds = Annotated[float, Meta(ge=0.1, le=7 * 86_400)]
type UnixTimeSeconds = Annotated[float, Meta(ge=0, le=2**40)]
type Minutes = Annotated[float, Meta(ge=0, le=MAX_FINITE)]
type PositiveCount = Annotated[int, Meta(ge=1)]
type ProgrammeNumber = Annotated[int, Meta(ge=1, le=65_535)]
type Port = Annotated[int, Meta(ge=1, le=MAX_PORT)]
type NonEmptyString = Annotated[str, Meta(min_length=1, pattern="^[^\0]*$")]


def describe_range(minimum: float, maximum: float | None) -> str:
    """Describe an inclusive range, such as `0 to 1` or `at least 1`."""
    if maximum is None or maximum == MAX_FINITE:
        return f"at least {minimum:.15g}"
    return f"{minimum:.15g} to {maximum:.15g}"
