"""The thread that keeps user data attached to the content of the recordings in one watched directory.

It may read whole files, so it is separate from the scanner, which must keep following live recordings.
"""

import logging
import math
import threading
from collections.abc import Callable, Sequence
from functools import partial, reduce

from highlightd.anchors import Anchor
from highlightd.corrections import Correction
from highlightd.once_logger import OnceLogger
from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.entry import CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier
from highlightd.service.identity.alignment import measure_shifts, shift_corrections
from highlightd.service.identity.file_comparison import is_same_file
from highlightd.service.identity.heir_search import find_possible_heirs, find_same_stem_sources, find_sources
from highlightd.service.identity.inheritance import (
    inherit_user_data,
    is_exact_copy,
    merge_corrections,
    select_latest_sources,
)
from highlightd.service.identity.probes import RecordingContent, decode_tokens
from highlightd.service.identity.reencoding import AnalysisSeries, measure_reencoding_shift
from highlightd.service.identity.signatures import create_signature, needs_signature
from highlightd.service.recording_files import is_within_directory, stat_recording
from highlightd.text import make_printable

ORPHANS_PER_SEARCH = 1000

log = logging.getLogger(__name__)


class IdentityTracker(threading.Thread):
    """Samples recordings that have user data, and passes that to the files that replace them.

    Any thread may queue work. The queues are dictionaries without values, which serve as ordered sets.
    """

    def __init__(
        self,
        root: bytes,
        catalog: RecordingCatalog,
        classifier: EntryClassifier,
        call_on_main_thread: Callable[[Callable[[], None]], None],
        get_first_undated_id: Callable[[], int | None],
    ) -> None:
        """`get_first_undated_id` returns the first id of this run during the initial scans, and then None."""
        super().__init__(name="identity", daemon=True)
        self._root = root
        self._catalog = catalog
        self._classifier = classifier
        self._call_on_main_thread = call_on_main_thread
        self._get_first_undated_id = get_first_undated_id
        self._unsigned_ids: dict[int, None] = {}
        self._unaligned_ids: dict[int, None] = {}
        self._analysed_ids: dict[int, None] = {}
        self._unmatched_paths: dict[bytes, None] = {}
        """Not ids, because a recording gets a new one when its settings change."""
        self._orphan_ids: dict[int, int | None] = {}
        """The values are those of `get_first_undated_id` when each file vanished."""
        self._lock = threading.Lock()
        self._has_work = threading.Event()
        self._error_logger = OnceLogger("errors in identifying recordings")

    def handle_entry(self, entry: CatalogEntry) -> None:
        """Queue the work that the current state of `entry` requires."""
        if entry.missing:
            if entry.fingerprint and entry.has_user_data and not entry.has_heir:
                with self._lock:
                    self._orphan_ids.setdefault(entry.id, self._get_first_undated_id())
                self._has_work.set()
        elif is_within_directory(entry.path, self._root):
            if needs_signature(entry):
                self._queue_key(self._unsigned_ids, entry.id)
            if entry.state == "done":
                self._queue_key(self._unaligned_ids if entry.unaligned_ids else self._analysed_ids, entry.id)

    def queue_new_content(self, path: bytes) -> None:
        """Look for user data that belongs to the recording at `path`."""
        self._queue_key(self._unmatched_paths, path)

    def run(self) -> None:
        while self._has_work.wait():
            self._has_work.clear()
            try:
                while self.run_next_task():
                    pass
            except Exception:
                log.exception("identifying a recording in %s failed", make_printable(self._root))
                self._has_work.set()

    def run_next_task(self) -> bool:
        """Return False if there is none. Sampling comes first, because a file may be about to vanish."""
        catalog = self._catalog
        if self._unsigned_ids:
            self._run_task(self._update_signature, catalog.find_by_id(self._pop_key(self._unsigned_ids)))
        elif self._unmatched_paths:
            self._run_task(
                self._inherit_from_sources, catalog.find_by_path(self._pop_key(self._unmatched_paths))
            )
        elif self._unaligned_ids:
            self._run_task(self._align_corrections, catalog.find_by_id(self._pop_key(self._unaligned_ids)))
        elif self._analysed_ids:
            self._run_task(self._inherit_by_results, catalog.find_by_id(self._pop_key(self._analysed_ids)))
        elif self._orphan_ids:
            self._queue_possible_heirs()
        else:
            return False
        return True

    def _queue_possible_heirs(self) -> None:
        with self._lock:
            orphan_ids = dict(
                self._orphan_ids.popitem() for _ in range(min(len(self._orphan_ids), ORPHANS_PER_SEARCH))
            )
        orphans = [entry for entry in map(self._catalog.by_id.get, orphan_ids) if entry and entry.missing]
        if orphans:
            first_undated_id = next(filter(None, orphan_ids.values()), None)
            for path in find_possible_heirs(self._catalog, self._root, orphans, first_undated_id):
                self.queue_new_content(path)

    def _queue_key[Key](self, queue: dict[Key, None], key: Key) -> None:
        with self._lock:
            queue[key] = None
        self._has_work.set()

    def _pop_key[Key](self, queue: dict[Key, None]) -> Key:
        """Return the newest key, so that a present change does not wait for the backlog of a scan."""
        with self._lock:
            return queue.popitem()[0]

    def _run_task(self, run_task: Callable[[CatalogEntry], None], entry: CatalogEntry | None) -> None:
        if not entry or not entry.fingerprint or entry.missing:
            return
        try:
            run_task(entry)
        except FileNotFoundError, NotADirectoryError:
            pass  # The task is queued again if the file reappears.
        except OSError as error:
            self._error_logger.log_warning(
                entry.path, "cannot sample the content of %s: %s", make_printable(entry.path), error.strerror
            )

    def _update_signature(self, entry: CatalogEntry) -> None:
        if needs_signature(entry):
            signature = create_signature(entry, self._fetch_anchors(entry) if entry.corrections else ())
            self._commit(
                entry, lambda current: self._catalog.save_entries(current.with_changes(signature=signature))
            )

    def _inherit_from_sources(self, entry: CatalogEntry) -> None:
        if sources := find_sources(self._catalog, entry):
            self._commit(entry, partial(self._apply_sources, [source.id for source in sources]))
        elif entry.state == "done":
            self._inherit_by_results(entry)

    def _inherit_by_results(self, entry: CatalogEntry) -> None:
        """Inherit from the recordings of which `entry` is a re-encoding."""
        sources = [
            source
            for source in find_same_stem_sources(self._catalog, entry)
            if measure_reencoding_shift(source, entry, self._fetch_series) is not None
        ]
        if sources := select_latest_sources(entry, sources):
            self._commit(entry, partial(self._apply_sources, [source.id for source in sources]))

    def _apply_sources(self, source_ids: list[int], entry: CatalogEntry) -> None:
        heir, replaced_entries = entry, []
        for source in filter(None, map(self._catalog.by_id.get, source_ids)):
            log.info("%s has the content of %s", make_printable(entry.path), make_printable(source.path))
            heir = inherit_user_data(heir, source)
            if source.missing and not source.is_offline:
                is_superseded = is_exact_copy(entry, source)
                replaced_entries.append(
                    source.to_removed().with_changes(has_heir=True, is_superseded=is_superseded)
                )
        heir = self._classifier.classify_entry(heir)
        if heir.corrections == entry.corrections:
            self._catalog.save_entries(heir)
        else:
            self._catalog.set_corrections(heir.with_changes(corrections=entry.corrections), heir.corrections)
        if replaced_entries:
            self._catalog.save_entries(*replaced_entries)

    def _align_corrections(self, entry: CatalogEntry) -> None:
        if entry.state != "done" or not entry.unaligned_ids:
            return
        anchors = self._fetch_anchors(entry)
        groups: list[Sequence[Correction]] = []
        for source in filter(None, map(self._catalog.by_id.get, entry.unaligned_ids)):
            if is_exact_copy(entry, source):  # It was still being copied when it was recognized.
                groups.append(source.corrections)
            elif signature := source.signature:
                hits = RecordingContent(entry.path).find_hits(set(decode_tokens(signature.tokens)))
                shifts = measure_shifts(signature, hits, anchors)
                if (
                    not shifts
                    and (shift_s := measure_reencoding_shift(source, entry, self._fetch_series)) is not None
                ):
                    shifts = [(0.0, shift_s), (math.inf, shift_s)]
                shifted = shift_corrections(source.corrections, shifts, entry.duration_s)
                log.info(
                    "located %d of the %d corrections of %s in %s",
                    len(shifted),
                    len(source.corrections),
                    make_printable(source.path),
                    make_printable(entry.path),
                )
                groups.append(shifted)

        def add_corrections(current: CatalogEntry) -> None:
            if current.unaligned_ids != entry.unaligned_ids:
                return  # That change has queued the entry again.
            self._catalog.set_corrections(
                current.with_changes(unaligned_ids=()),
                reduce(merge_corrections, groups, current.corrections),
            )

        self._commit(entry, add_corrections)

    def _fetch_anchors(self, entry: CatalogEntry) -> list[Anchor]:
        anchors: list[Anchor] = []
        self._call_on_main_thread(lambda: anchors.extend(self._catalog.store.get_anchors(entry.id)))
        return anchors

    def _fetch_series(self, entry: CatalogEntry) -> AnalysisSeries:
        series: list[AnalysisSeries] = []
        store = self._catalog.store
        self._call_on_main_thread(
            lambda: series.append(AnalysisSeries(store.get_curve(entry.id), store.get_events(entry.id)))
        )
        return series[0] if series else AnalysisSeries([], [])

    def _commit(self, entry: CatalogEntry, apply: Callable[[CatalogEntry], None]) -> None:
        """Call `apply` on the main thread with the current entry, unless the file was replaced meanwhile."""

        def apply_to_current_entry() -> None:
            if current := self._catalog.find_by_id(entry.id):
                apply(current)
            else:  # A change of settings gives a recording a new id.
                self.queue_new_content(entry.path)

        if is_same_file(entry, entry.path, stat_recording(entry.path)):
            self._call_on_main_thread(apply_to_current_entry)
