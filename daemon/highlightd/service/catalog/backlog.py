"""Choose the next finished recording to analyse, in a time that does not depend on the backlog's size."""

from collections.abc import Callable, Iterator
from itertools import islice

from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_reader import EntryReader
from highlightd.service.catalog.entry_table import KeyKind

HEAD_LENGTH = 32
SWEEP_STEP_LENGTH = 256


class Backlog:
    """Each search examines the highest priorities, then continues a sweep over the remainder.

    The sweep matters when many entries cannot start, such as those on an unmounted disk.
    """

    def __init__(self, reader: EntryReader) -> None:
        self._reader = reader
        self._sweep: Iterator[int] | None = None

    @property
    def is_sweeping(self) -> bool:
        """True if a further search would examine entries that the last one did not."""
        return self._sweep is not None

    def find_entry(self, is_startable: Callable[[CatalogEntry], bool]) -> CatalogEntry | None:
        """Return the examined entry of the highest priority that `is_startable`."""

        def load_if_startable(entry_id: int) -> CatalogEntry | None:
            entry = self._reader.find_by_id(entry_id)
            return (
                entry if entry and entry.needs_analysis and not entry.live and is_startable(entry) else None
            )

        entry_ids = self._iterate_ids()
        if entry := next(filter(None, map(load_if_startable, islice(entry_ids, HEAD_LENGTH))), None):
            return entry
        sweep = self._sweep = self._sweep or entry_ids
        for _ in range(SWEEP_STEP_LENGTH):
            if (entry_id := next(sweep, None)) is None:
                self._sweep = None
                break
            if entry := load_if_startable(entry_id):
                break
        return entry

    def _iterate_ids(self) -> Iterator[int]:
        return (entry_id for _, entry_id in self._reader.store.entries.iterate_keys(KeyKind.BACKLOG))
