"""Unlist the recordings that are no longer watched, and bound what is kept of deleted ones."""

import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import batched, islice

from highlightd.service.catalog.catalog import RecordingCatalog
from highlightd.service.catalog.catalog_updater import CatalogUpdater
from highlightd.service.catalog.entry import ORPHAN_KEY_PREFIX, CatalogEntry
from highlightd.service.catalog.entry_classifier import EntryClassifier

REMOVED_ENTRY_RETENTION_S = 86_400
RETAINED_SIGNATURE_COUNT = 1000
BATCH_SIZE = 50


def apply_retention(
    catalog: RecordingCatalog,
    classifier: EntryClassifier,
    call_on_main_thread: Callable[[Callable[[], None]], None],
) -> None:
    """Run on a thread of its own. The clock decides only about results, which analysis can recompute."""
    cutoff = time.time() - REMOVED_ENTRY_RETENTION_S

    def apply_in_batches(
        entries: Iterable[CatalogEntry], apply: Callable[[list[CatalogEntry]], None]
    ) -> None:
        def apply_to_unchanged(batch: Iterable[CatalogEntry]) -> None:
            apply([entry for entry in batch if catalog.by_id.get(entry.id) == entry])

        for batch in batched(entries, BATCH_SIZE, strict=False):
            call_on_main_thread(partial(apply_to_unchanged, batch))

    def is_expired(entry: CatalogEntry) -> bool:
        return entry.removed_at is not None and entry.removed_at < cutoff

    def discard_signatures(entries: list[CatalogEntry]) -> None:
        catalog.save_entries(*(entry.with_changes(signature=None) for entry in entries))

    unwatched_paths = (path for path in catalog.iterate_paths(b"/") if not classifier.find_watched_root(path))
    apply_in_batches(
        filter(None, map(catalog.find_by_path, unwatched_paths)),
        CatalogUpdater(catalog, classifier).remove_entries,
    )
    expired_entries = filter(is_expired, catalog.iterate_removed_entries())
    apply_in_batches(
        (entry for entry in expired_entries if entry.is_superseded or not entry.has_user_data),
        catalog.delete_entries,
    )
    apply_in_batches(
        (entry for entry in catalog.iterate_removed_entries() if is_expired(entry) and entry.has_results),
        catalog.discard_results,
    )
    old_orphans = islice(catalog.iterate_entries_by_key(ORPHAN_KEY_PREFIX), RETAINED_SIGNATURE_COUNT, None)
    apply_in_batches(
        (entry for entry in old_orphans if is_expired(entry) and not entry.corrections), discard_signatures
    )
