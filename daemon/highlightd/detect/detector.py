"""The streaming detector that the daemon, `analyze` and evaluation all run, and its checkpoints."""

from collections.abc import Collection
from dataclasses import replace

import msgpack
import numpy as np

from highlightd.detect.ablation import Ablation
from highlightd.detect.methods.base import DetectionMethod
from highlightd.detect.numeric import FloatArray
from highlightd.detect.pipeline import METHOD_CLASSES, DetectorUpdate, Pipeline
from highlightd.detect.step import STEP_SAMPLES
from highlightd.errors import HighlightdError
from highlightd.models import Models
from highlightd.settings import AnalysisSettings
from highlightd_kernels.loader import kernels

STATE_VERSION = 2


class Detector:
    """Detects markers and events in one stream of 16 kHz mono samples.

    The output does not depend on block boundaries, and later audio never changes a closed marker.

    `state` is a result of `get_state` to resume from; `HighlightdError` is raised if it is damaged or was
    made with other models or settings. `ablations` and `method` are for accuracy studies: the first disables
    parts of the pipeline, and the second replaces the method that `settings` names.
    """

    def __init__(
        self,
        settings: AnalysisSettings,
        models: Models,
        state: bytes | None = None,
        *,
        ablations: Collection[Ablation] = (),
        method: DetectionMethod | None = None,
    ) -> None:
        self._pipeline = Pipeline(settings, models, ablations=ablations, method=method)
        self._identity = [STATE_VERSION, models.fingerprint, repr(settings)]
        self._identity += sorted(ablation.value for ablation in ablations)
        if state is not None:
            self._restore_state(state)

    @property
    def position_s(self) -> float:
        """The duration of all samples received."""
        return self._pipeline.position_s

    def process_samples(self, samples: FloatArray) -> DetectorUpdate:
        """Process the next block, of any length."""
        return self._pipeline.process_samples(samples)

    def finish_stream(self) -> DetectorUpdate:
        """Close all open markers and events, limited to the stream's duration. Process no samples afterwards."""
        update, end_s = self._pipeline.flush(), round(self.position_s, 2)
        update.markers = [
            replace(
                marker,
                start=min(marker.start, end_s),
                peak=min(marker.peak, end_s),
                end=min(marker.end, end_s),
            )
            for marker in update.markers
        ]
        update.events = [
            replace(event, end=min(event.end, end_s)) for event in update.events if event.start <= end_s
        ]
        return update

    def get_state(self) -> bytes:
        """Return a checkpoint of every stage, encoded with msgpack."""
        state: bytes = msgpack.packb([self._identity, self._pipeline.get_state()])
        return state

    def get_state_without_samples(self) -> bytes:
        """Return `get_state` with zeros in place of the only audio that it holds: the front end's input."""
        pending = self._pipeline.frame_window.front_end.pending
        samples, pending[:] = pending.copy(), 0
        state = self.get_state()
        pending[:] = samples
        return state

    def _restore_state(self, state: bytes) -> None:
        try:
            identity, pipeline_state = msgpack.unpackb(state)
            if identity != self._identity:
                raise HighlightdError(
                    "the checkpoint was made with other models or settings: "
                    f"version, model checksum and settings are {identity}; expected {self._identity}"
                )
            self._pipeline.restore_state(pipeline_state)
        except (ValueError, KeyError, TypeError) as error:
            raise HighlightdError(f"the checkpoint is damaged: {type(error).__name__}: {error}") from error


def warm_up_detectors(models: Models) -> None:
    """Validate every model and load every kernel, so that neither delays the first recording."""
    # Generate noise without importing numpy.random, which would stay in the daemon's memory.
    samples = (np.sin(np.arange(3.0 * STEP_SAMPLES) ** 2) / 100).astype(np.float32)
    samples[STEP_SAMPLES] = 1
    kernels.load_all()
    for method in METHOD_CLASSES:
        Detector(AnalysisSettings("tennis", method), models).process_samples(samples)
