"""The daemon's thread that subscribes to its events and sends each alert to the webhook."""

import logging
import threading
from pathlib import Path

import msgspec

from highlightd.alerts.delivery import DeliveryError, post_alert
from highlightd.alerts.settings import AlertSettings
from highlightd.alerts.tracker import AlertHistory, AlertTracker, HighlightAlert
from highlightd.client import Client
from highlightd.disk_sync import sync_to_disk
from highlightd.once_logger import OnceLogger
from highlightd.protocol import HEARTBEAT_INTERVAL_S

HISTORY_FILE_NAME = "alerts.json"
FIRST_RETRY_DELAY_S = 1.0
MAX_CONCURRENT_DELIVERIES = 64
ORDERING_TIMEOUT_S = 0.1
"""An alert waits this long for the previous one, so that a responsive receiver gets them in order."""

logger = logging.getLogger(__name__)


class WebhookAlerter:
    """Each alert is recorded on disk and then delivered by its own thread, so none repeats or delays another."""

    def __init__(self, settings: AlertSettings, runtime_dir: Path, state_dir: Path) -> None:
        self.problems: list[str] = []
        """Why the latest alert was not delivered; empty if it was."""
        self._settings = settings
        self._history_path = state_dir / HISTORY_FILE_NAME
        self._client = Client(runtime_dir)
        self._free_delivery_slots = threading.Semaphore(MAX_CONCURRENT_DELIVERIES)
        self._stop_requested = threading.Event()
        self._write_error_logger = OnceLogger("errors writing the alert history")
        threading.Thread(target=self._run, name="alerts", daemon=True).start()

    def stop(self) -> None:
        """Send no further alert or retry."""
        self._stop_requested.set()

    def _run(self) -> None:
        tracker = AlertTracker(self._settings.threshold, self._read_histories())
        with self._client, self._client.subscribe(live_only=True) as subscription:
            while True:
                messages = subscription.poll(2 * HEARTBEAT_INTERVAL_S)
                if self._stop_requested.is_set():
                    return
                alerts = tracker.process_messages(messages)
                if tracker.has_unsaved_changes:
                    tracker.has_unsaved_changes = False
                    self._write_histories(tracker.histories)
                for alert in alerts:
                    self._start_delivery(alert)

    def _start_delivery(self, alert: HighlightAlert) -> None:
        if not self._free_delivery_slots.acquire(blocking=False):
            self._report_failure(alert, f"{MAX_CONCURRENT_DELIVERIES} earlier alerts are pending")
            return
        thread = threading.Thread(target=self._deliver_alert, args=[alert], name="webhook", daemon=True)
        thread.start()
        thread.join(ORDERING_TIMEOUT_S)

    def _deliver_alert(self, alert: HighlightAlert) -> None:
        settings = self._settings
        try:
            for retry_count in range(settings.retries + 1):
                try:
                    post_alert(settings.webhook or "", alert, settings.timeout_s)
                except DeliveryError as error:
                    if not error.is_retryable or retry_count == settings.retries:
                        self._report_failure(alert, str(error))
                        return
                    if self._stop_requested.wait(FIRST_RETRY_DELAY_S * 2**retry_count):
                        return
                else:
                    self.problems = []
                    return
        finally:
            self._free_delivery_slots.release()

    def _report_failure(self, alert: HighlightAlert, reason: str) -> None:
        self.problems = [f"the webhook did not confirm alert {alert.id}: {reason}"]
        logger.warning("%s", *self.problems)

    def _read_histories(self) -> dict[int, AlertHistory]:
        try:
            return msgspec.json.decode(self._history_path.read_bytes(), type=dict[int, AlertHistory])
        except FileNotFoundError:
            return {}
        except (OSError, msgspec.DecodeError, UnicodeDecodeError) as error:
            logger.warning("ignoring the alert history %s: %s", self._history_path, error)
            return {}

    def _write_histories(self, histories: dict[int, AlertHistory]) -> None:
        temporary_path = self._history_path.with_suffix(".tmp")
        try:
            temporary_path.write_bytes(msgspec.json.encode(histories))
            sync_to_disk(temporary_path)
            temporary_path.replace(self._history_path)
        except OSError as error:
            self._write_error_logger.log_warning(
                error.errno,
                "cannot write %s: %s; a restart may repeat alerts",
                temporary_path,
                error.strerror,
            )
