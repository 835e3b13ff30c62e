"""A PortAudio input stream that queues captured audio and is reopened after a failure."""

import time
from collections import deque
from functools import partial
from types import ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from highlightd.errors import HighlightdError

_CHUNK_DURATION_S = 0.1
_STREAM_LATENCY_S = 0.4
_QUEUE_DURATION_S = 30.0
_STALL_TIMEOUT_S = 3.0
_RETRY_INTERVAL_S = 2.0

# Unlike CLOCK_MONOTONIC, CLOCK_BOOTTIME advances while the system is suspended.
get_boot_time_s = partial(time.clock_gettime, time.CLOCK_BOOTTIME)


class CaptureChunk(NamedTuple):
    """The audio of one PortAudio callback."""

    samples: NDArray[np.float32]
    """Shape (frames, channels)."""
    sample_rate_hz: int
    start_s: float
    """The duration that the device delivered before this chunk, including dropped chunks."""
    end_s: float
    arrival_s: float
    """`get_boot_time_s()` at the callback."""
    has_overflowed: bool


class CaptureDevice:
    """Fills `chunks` from PortAudio's thread. `error_message` is non-empty while the device is unusable."""

    _open_stream_count: ClassVar[int] = 0

    def __init__(self, device_name: str) -> None:
        self.chunks: deque[CaptureChunk] = deque(maxlen=round(_QUEUE_DURATION_S / _CHUNK_DURATION_S))
        self.error_message = ""
        self._device_name = device_name
        self._stream: Any = None
        self._delivered_s = 0.0
        self._last_activity_s = get_boot_time_s()
        self._open_stream()

    def supervise_stream(self) -> bool:
        """Close a stalled stream, or reopen a closed one when a retry is due. Return True if it stalled."""
        idle_s = get_boot_time_s() - self._last_activity_s
        if self._stream is None:
            if idle_s >= _RETRY_INTERVAL_S:
                self._open_stream(rescan_devices=True)
            return False
        if self._stream.active and idle_s < _STALL_TIMEOUT_S:
            return False
        self.close()
        self.error_message = f"the capture device {self._device_name!r} stopped delivering audio"
        return True

    def close(self) -> None:
        if self._stream is not None:
            self._stream.close(ignore_errors=True)
            self._stream = None
            CaptureDevice._open_stream_count -= 1

    def _open_stream(self, *, rescan_devices: bool = False) -> None:
        sounddevice = _import_sounddevice()
        try:
            # PortAudio enumerates devices only on initialisation, and terminating it closes every stream.
            if rescan_devices and not CaptureDevice._open_stream_count:
                sounddevice._terminate()
                sounddevice._initialize()
            settings = query_input_settings(self._device_name)
            sample_rate_hz = settings["samplerate"]
            self._stream = sounddevice.InputStream(
                **settings,
                blocksize=round(_CHUNK_DURATION_S * sample_rate_hz),
                latency=_STREAM_LATENCY_S,
                callback=partial(self._enqueue_chunk, sample_rate_hz),
            )
            CaptureDevice._open_stream_count += 1
            self._stream.start()
            self.error_message = ""
        except HighlightdError as error:
            self.close()
            self.error_message = str(error)
        except sounddevice.PortAudioError as error:
            self.close()
            self.error_message = _format_device_error(self._device_name, error)
        self._last_activity_s = get_boot_time_s()

    def _enqueue_chunk(
        self, sample_rate_hz: int, samples: NDArray[np.float32], frame_count: int, _time: Any, status: Any
    ) -> None:
        """The stream callback: it runs in PortAudio's thread, so it only copies.

        A full queue drops its oldest chunk.
        """
        start_s = self._delivered_s
        arrival_s = self._last_activity_s = get_boot_time_s()
        self._delivered_s += frame_count / sample_rate_hz
        self.chunks.append(
            CaptureChunk(
                samples.copy(), sample_rate_hz, start_s, self._delivered_s, arrival_s, status.input_overflow
            )
        )


def query_input_settings(device_name: str) -> dict[str, Any]:
    """Return `InputStream` arguments for a device index or partial name, or raise HighlightdError.

    They select at most two channels, and the native sample rate to avoid ALSA's low-quality resampler.
    """
    sounddevice = _import_sounddevice()
    try:
        device = int(device_name) if device_name.isdecimal() else device_name
        device_info = sounddevice.query_devices(device, "input")
        settings = {
            "device": device_info["index"],
            "samplerate": round(device_info["default_samplerate"]),
            "channels": min(2, device_info["max_input_channels"]),
        }
        sounddevice.check_input_settings(**settings)
    except (ValueError, OverflowError, sounddevice.PortAudioError) as error:
        raise HighlightdError(_format_device_error(device_name, error)) from error
    return settings


def _format_device_error(device_name: str, error: Exception) -> str:
    return f"cannot capture from {device_name!r}: {' '.join(str(error).split())}"


def _import_sounddevice() -> ModuleType:
    try:
        import sounddevice
    except OSError as error:
        raise HighlightdError("capture needs the PortAudio library (libportaudio2)") from error
    return sounddevice
