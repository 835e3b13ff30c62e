"""Adapt the numeric types of `highlightd.constraints` to argparse."""

import argparse
from typing import Any, get_args

import msgspec

from highlightd.constraints import describe_range


class ConstrainedNumber:
    """An argparse `type` for a `type` alias of the form `Annotated[int | float, Meta(ge=..., le=...)]`."""

    def __init__(self, constraint: Any) -> None:
        self._constraint = constraint
        self._number_type, bounds = get_args(constraint.__value__)
        self.range_description = describe_range(bounds.ge, bounds.le)

    def __call__(self, text: str) -> float:
        try:
            return msgspec.convert(self._number_type(text), self._constraint)
        except ValueError, msgspec.ValidationError:
            expected = "an integer" if self._number_type is int else "a finite number"
            raise argparse.ArgumentTypeError(
                f"invalid value {text!r}; expected {expected}, {self.range_description}"
            ) from None
