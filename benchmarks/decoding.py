"""CPU time to decode an HD transport stream to 16 kHz mono: highlightd's source and the ffmpeg command."""

import argparse
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import av
import numpy as np
import soxr

from benchmarks.timing import measure_cpu_s
from highlightd.demo.match import generate_match
from highlightd.sources.base import SAMPLE_RATE_HZ
from highlightd.sources.demux.decoder import AudioDecoder, create_packet
from highlightd.sources.faults import FaultLog
from highlightd.sources.recording import open_recording

AUDIO_OPTIONS = {
    "AC-3 5.1": "-c:a ac3 -ac 6 -b:a 384k -f ac3",
    "MP2": "-c:a mp2 -ac 2 -b:a 192k -f mp2",
    "AAC": "-c:a aac -ac 2 -b:a 128k -f adts",
}
FLOAT_DECODER_NAMES = {"mp2": "mp2float"}
LOOP_S = 60
CHANNELS = "0.0-FL|1.0-FR|2.0-FC|3.0-LFE|4.0-BL|5.0-BR"
FFMPEG_COMMAND = ["ffmpeg", "-v", "fatal", "-nostdin", "-y"]
DECODE_OPTIONS = ["-vn", "-ac", "1", "-ar", "16000"]


def create_recording(path: Path, audio_options: str, duration_s: float) -> None:
    """Write looped 8 Mbit/s H.264, with a generated match in the centre channel and noise in the others."""
    video = path.with_name("video.mkv")
    if not video.exists():
        video_options = (
            "-f lavfi -i testsrc2=s=1280x720:r=50:d=2,noise=alls=12:allf=t -c:v libx264 -preset ultrafast"
        )
        rate_options = "-b:v 8M -minrate 8M -maxrate 8M -bufsize 2M -x264-params nal-hrd=cbr"
        subprocess.run([*FFMPEG_COMMAND, *video_options.split(), *rate_options.split(), video], check=True)
    # Encoding hours of audio would take longer than the benchmark, so one minute's elementary stream is repeated.
    samples, audio_path = generate_match(LOOP_S, [30]), path.with_name("minute")
    noise = "".join(f"anoisesrc=c=pink:a=0.03:r=48000:seed={seed}[{seed}n];" for seed in range(5))
    graph = f"{noise}[1:a]aresample=48000[match];[0n][1n][match][2n][3n][4n]"
    graph += f"join=inputs=6:channel_layout=5.1:map={CHANNELS}"
    options = f"-f f32le -ar {SAMPLE_RATE_HZ} -i - -filter_complex {graph} -vn {audio_options} -t {LOOP_S}"
    subprocess.run(
        [*FFMPEG_COMMAND, "-i", video, *options.split(), audio_path], input=samples.tobytes(), check=True
    )
    repeated = "concat:" + "|".join([str(audio_path)] * (int(duration_s / LOOP_S) + 1))
    looped = ["-stream_loop", "-1", "-i", video, "-i", repeated]
    subprocess.run(
        [*FFMPEG_COMMAND, *looped, *f"-map 0:v -map 1:a -c copy -t {duration_s}".split(), path], check=True
    )


def measure_source_cpu_s(path: Path, duration_s: float) -> float:
    def read_recording() -> None:
        sample_count = 0
        with closing(open_recording(path)) as source:
            while (block := source.read()) is not None:
                sample_count += len(block.samples)
            if abs(sample_count / SAMPLE_RATE_HZ - duration_s) > 0.5 or source.faults:
                raise SystemExit(f"read {sample_count / SAMPLE_RATE_HZ} s of {duration_s} s: {source.faults}")

    return measure_cpu_s(read_recording)


def prepare_library_run(path: Path) -> Callable[[], None]:
    """Return a function that only decodes and resamples the audio packets of `path`, which it holds in memory.

    Its time is a lower bound for any analysis that uses these libraries.
    """
    with av.open(path) as container:
        stream = container.streams.audio[0]
        packets = [create_packet(memoryview(packet)) for packet in container.demux(stream) if packet.size]
        codec_name, extradata, rate_hz = stream.codec.name, stream.codec_context.extradata, stream.rate
        duration_s = container.duration // av.time_base

    def run_libraries() -> None:
        context = av.CodecContext.create(FLOAT_DECODER_NAMES.get(codec_name, codec_name), "r")
        context.extradata = extradata
        AudioDecoder(context, FaultLog())  # Sets the options that highlightd decodes with.
        for packet in packets:
            context.decode(packet)
        resampler, one_second = soxr.ResampleStream(rate_hz, SAMPLE_RATE_HZ, 1), np.ones(rate_hz, np.float32)
        for _ in range(duration_s):
            resampler.resample_chunk(one_second)

    return run_libraries


def measure_ffmpeg_cpu_s(path: Path, *options: str) -> float:
    return measure_cpu_s(
        lambda: subprocess.run(
            [*FFMPEG_COMMAND, "-i", path, *options, *DECODE_OPTIONS, "-f", "null", "-"], check=True
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--runs", type=int, default=3, help="the minimum time is reported")
    arguments = parser.parse_args()
    duration_s, runs = 60 * arguments.minutes, range(arguments.runs)
    print(f"{arguments.minutes:g} minutes from the page cache. Start-up time is excluded for both.\n")
    print("| Audio | Total Mbit/s | highlightd | ffmpeg | CPU relative to ffmpeg |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, audio_options in AUDIO_OPTIONS.items():
            create_recording(path := Path(directory, "recording.ts"), audio_options, duration_s)
            measure_source_cpu_s(path, duration_s)  # loads the kernel
            highlightd_s = min(measure_source_cpu_s(path, duration_s) for _ in runs)
            start_up_s = min(measure_ffmpeg_cpu_s(path, "-t", "0.01") for _ in runs)
            ffmpeg_s = min(measure_ffmpeg_cpu_s(path) for _ in runs) - start_up_s
            print(
                f"| {name} | {path.stat().st_size * 8e-6 / duration_s:.1f} "
                f"| {duration_s / highlightd_s:,.0f}x real time | {duration_s / ffmpeg_s:,.0f}x "
                f"| {highlightd_s / ffmpeg_s:.2f} |"
            )


if __name__ == "__main__":
    main()
