"""The commands that the supervisor sends to the worker, and the reports that the worker returns."""

from msgspec import Struct

from highlightd.feed_protocol import FeedBlock
from highlightd.markers import Marker
from highlightd.service.catalog.progress import AnalysisProgress
from highlightd.settings import AnalysisSettings

HANG_DESCRIPTION = "the worker hung"


class StartJob(Struct):
    """The base class of the commands that start a job. It resumes from `checkpoint` if there is one."""

    job_id: int
    settings: AnalysisSettings
    checkpoint: bytes | None
    live: bool


class StartFileJob(StartJob, tag=True):
    """Analyse a recording on disk. The job fails if one read exceeds `hang_timeout_s`."""

    path: bytes
    hang_timeout_s: float


class StartCaptureJob(StartJob, tag=True):
    """Analyse a sound device."""

    device: str


class StoredFeed(Struct):
    """What the store holds of a feed's recording."""

    duration_s: float
    origin_s: float
    last_marker_id: int
    recent_markers: list[Marker]
    event_count: int


class StartFeedJob(StartJob, tag=True):
    """Analyse the blocks of the `AppendFeedBlocks` commands that follow, as the continuation of `stored`."""

    stored: StoredFeed


class AppendFeedBlocks(Struct, tag=True):
    """A feed's next blocks. Only the last may be an end."""

    job_id: int
    blocks: list[FeedBlock]


class FinishJob(Struct, tag=True):
    """The recording has stopped growing: analyse it to the end."""

    job_id: int


class CancelJob(Struct, tag=True):
    """Discard the job without a further report."""

    job_id: int


class WorkerReady(Struct, tag=True):
    """The worker has warmed up. `kernel_mode` is `jit` or `aot`."""

    kernel_mode: str


class WorkerStartupFailed(Struct, tag=True):
    """The worker cannot load its models or kernels, and exits."""

    reason: str


class JobProgress(Struct, tag=True):
    """A job's results since its previous report."""

    job_id: int
    progress: AnalysisProgress
    dropped_s: float
    """The live audio that was lost since the previous report."""


class FeedConsumed(Struct, tag=True):
    """A feed's next `block_count` blocks are analysed. They end at the sender's time `end_s`."""

    job_id: int
    block_count: int
    end_s: float


class JobFailed(Struct, tag=True):
    """The job raised an exception and was discarded."""

    job_id: int
    reason: str
    has_stale_checkpoint: bool = False
    is_hang: bool = False
    """True if a thread of the worker is still blocked in the job's file."""


type WorkerCommand = StartFileJob | StartCaptureJob | StartFeedJob | AppendFeedBlocks | FinishJob | CancelJob
type WorkerReport = WorkerReady | WorkerStartupFailed | JobProgress | FeedConsumed | JobFailed
