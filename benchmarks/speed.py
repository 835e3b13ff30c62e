"""Speed of the default detector and its peers: from PCM, from files, and as a daemon.

Comparisons with peers use CPU time on one core, user plus system.
"""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks import peers
from benchmarks.decoding import AUDIO_OPTIONS, DECODE_OPTIONS, FFMPEG_COMMAND, create_recording
from benchmarks.timing import measure_min_cpu_s, run_quietly
from highlightd.demo.match import generate_match
from highlightd.detect.detector import Detector
from highlightd.detect.front_end import FrontEnd, FrontEndInput, get_max_frame_count
from highlightd.models import Models, load_models
from highlightd.settings import AnalysisSettings
from highlightd_kernels import layout
from highlightd_kernels.loader import kernels

PCM_DURATION_S = 300
BLOCK_DURATIONS_S = (0.1, 0.5, 10.0)


def run_front_end(blocks: list[np.ndarray]) -> None:
    stage, frames = FrontEnd(), np.empty((get_max_frame_count(len(blocks[0])), layout.COLUMNS), np.float32)
    for block in blocks:
        stage.process_step(FrontEndInput(block, frames))


def run_detector(settings: AnalysisSettings, models: Models, blocks: list[np.ndarray]) -> None:
    stage = Detector(settings, models)
    for block in blocks:
        stage.process_samples(block)
    stage.finish_stream()


def report_pcm_speed(yamnet_directory: Path) -> None:
    samples, models = generate_match(PCM_DURATION_S, range(30, PCM_DURATION_S, 45)), load_models()
    workloads = [("Front end with pitch", run_front_end, BLOCK_DURATIONS_S)]
    workloads.append(("Whole detector", partial(run_detector, AnalysisSettings(), models), BLOCK_DURATIONS_S))
    for settings in (AnalysisSettings("baseball"), AnalysisSettings("tennis")):
        workloads.append(
            (f"The same, `--sport {settings.sport}`", partial(run_detector, settings, models), (0.5,))
        )
    highlightd_runs = {
        f"{name} | {block_s:g} s": partial(process_blocks, np.split(samples, round(PCM_DURATION_S / block_s)))
        for name, process_blocks, blocks_s in workloads
        for block_s in blocks_s
    }
    aubio = partial(peers.run_aubio_mfcc_and_pitch, samples)
    network = partial(peers.Yamnet(yamnet_directory), samples, peers.YAMNET_HOP_SAMPLES)
    aubio_s, yamnet_s, *times_s = measure_min_cpu_s([aubio, network, *highlightd_runs.values()])
    print(
        f"Kernels: {kernels.mode}. aubio: {PCM_DURATION_S / aubio_s:,.0f}x real time. "
        f"YAMNet: {PCM_DURATION_S / yamnet_s:,.0f}x.\n"
    )
    print("| From PCM | Block | Real time | Against aubio | Against YAMNet |\n|---|---|---|---|---|")
    for label, highlightd_s in zip(highlightd_runs, times_s, strict=True):
        print(
            f"| {label} | {PCM_DURATION_S / highlightd_s:,.0f}x "
            f"| {aubio_s / highlightd_s:.1f}x | {yamnet_s / highlightd_s:.1f}x |"
        )


def pipe_ffmpeg_into_peer(peer: object, path: Path) -> None:
    with subprocess.Popen(
        [*FFMPEG_COMMAND, "-i", path, *DECODE_OPTIONS, "-f", "f32le", "-"], stdout=subprocess.PIPE
    ) as ffmpeg:
        command = [sys.executable, "-m", "benchmarks.peers", str(peer)]
        subprocess.run(command, stdin=ffmpeg.stdout, stderr=subprocess.DEVNULL, check=True)


def measure_peak_rss_mb(command: list[str]) -> float:
    """Measure with GNU time, because a child forked from this process would inherit its peak RSS."""
    result = subprocess.run(["time", "-f", "%M", *command], check=True, capture_output=True, text=True)
    return int(result.stderr.split()[-1]) / 1024


def report_file_speed(program: list[str], yamnet_directory: Path, lengths_min: list[float]) -> None:
    print(
        f"\n| Recording | `analyze`, s | Its peak RSS, MB | Faster than ffmpeg + aubio | + YAMNet |\n{'|---' * 5}|"
    )
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "recording.ts")
        command = [*program, "analyze", str(path), "--json"]
        functions = [partial(run_quietly, *command)]
        functions += [partial(pipe_ffmpeg_into_peer, peer, path) for peer in ("aubio", yamnet_directory)]
        for minutes in lengths_min:
            for name, audio_options in AUDIO_OPTIONS.items():
                create_recording(path, audio_options, 60 * minutes)
                memory_mb = measure_peak_rss_mb(command)  # This also loads the file into the page cache.
                highlightd_s, aubio_s, yamnet_s = measure_min_cpu_s(functions)
                print(
                    f"| {name}, {minutes:g} min | {highlightd_s:.2f} | {memory_mb:.0f} "
                    f"| {aubio_s / highlightd_s:.1f}x | {yamnet_s / highlightd_s:.1f}x |",
                    flush=True,
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("yamnet", type=Path, help="the directory with yamnet.tflite and its class map")
    parser.add_argument(
        "--highlightd", default=f"{sys.executable} -m highlightd", help="the executable to measure"
    )
    parser.add_argument("--minutes", type=float, nargs="*", default=[1, 15], help="the recordings' lengths")
    parser.add_argument("--no-daemon", action="store_true", help="skip the daemon and key-press benchmarks")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    report_pcm_speed(arguments.yamnet)
    other_benchmarks = [["benchmarks.classifiers"]]
    if not arguments.no_daemon:
        other_benchmarks += [
            ["benchmarks.live", "--highlightd", arguments.highlightd],
            ["benchmarks.keypress", "--program", arguments.highlightd],
        ]
    if arguments.minutes:
        report_file_speed(shlex.split(arguments.highlightd), arguments.yamnet, arguments.minutes)
    for benchmark_arguments in other_benchmarks:
        print(flush=True)
        subprocess.run([sys.executable, "-m", *benchmark_arguments], check=True)


if __name__ == "__main__":
    main()
