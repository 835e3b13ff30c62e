"""Counting and formatting of a source's non-fatal errors."""

from collections.abc import Callable
from datetime import timedelta

import msgspec


class FaultRecord(msgspec.Struct, frozen=True, array_like=True):
    """How often one fault occurred, and the position of its first occurrence."""

    count: int
    first_position_s: float


class FaultLog:
    """Counts faults by message. Messages must not contain variable values, so that the log stays bounded."""

    def __init__(self) -> None:
        self.get_position_s: Callable[[], float] = lambda: 0.0
        self.records: dict[str, FaultRecord] = {}

    def record_fault(self, message: str) -> None:
        """Count one occurrence of `message` at the current position."""
        previous = self.records.get(message, FaultRecord(0, self.get_position_s()))
        self.records[message] = FaultRecord(previous.count + 1, previous.first_position_s)

    def format_faults(self) -> list[str]:
        """Return one line per message, with its count and first position."""
        return [
            f"{message} ({f'{record.count} times, first ' if record.count > 1 else ''}"
            f"at {timedelta(seconds=round(record.first_position_s))})"
            for message, record in self.records.items()
        ]
