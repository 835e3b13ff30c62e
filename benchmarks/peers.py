"""The baseline detectors that highlightd is compared with. Curves have one value per half second."""

import csv
import sys
from functools import partial
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from highlightd.markers import CURVE_HOP_S, Marker

SAMPLE_RATE_HZ = 16_000
STEP_SAMPLES = int(CURVE_HOP_S * SAMPLE_RATE_HZ)
MEAN_STEPS, MEDIAN_STEPS, PEAK_GAP_STEPS = 10, 120, 40
MEAN_S = MEAN_STEPS * CURVE_HOP_S
YAMNET_SAMPLES, YAMNET_HOP_SAMPLES = 15_600, 7_680
YAMNET_CLASSES = ("Cheering", "Applause", "Crowd", "Clapping", "Shout", "Yell", "Screaming", "Whoop")
AUBIO_WINDOW, AUBIO_HOP = 512, 160


def compute_loudness(samples: np.ndarray) -> np.ndarray:
    """Return the mean power of each step, in dB."""
    steps = samples[: len(samples) // STEP_SAMPLES * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    return 10 * np.log10((steps**2).mean(axis=1) + 1e-10)


def compute_relative_loudness(samples: np.ndarray) -> np.ndarray:
    """Return the loudness minus its trailing one-minute median, in dB."""
    levels = compute_loudness(samples)
    return levels - [
        np.median(levels[max(0, index - MEDIAN_STEPS) : index + 1]) for index in range(len(levels))
    ]


class Yamnet:
    """Callable that returns the summed scores of YAMNET_CLASSES for each hop."""

    def __init__(self, model_directory: Path) -> None:
        self.interpreter = Interpreter(str(model_directory / "yamnet.tflite"), num_threads=1)
        self.interpreter.allocate_tensors()
        self.input = self.interpreter.get_input_details()[0]["index"]
        self.output = self.interpreter.get_output_details()[0]["index"]
        with (model_directory / "yamnet_class_map.csv").open(encoding="utf-8") as class_map:
            self.classes = [
                int(row["index"])
                for row in csv.DictReader(class_map)
                if row["display_name"] in YAMNET_CLASSES
            ]

    def __call__(self, samples: np.ndarray, hop_samples: int = STEP_SAMPLES) -> np.ndarray:
        padded, scores = np.pad(samples, (YAMNET_SAMPLES // 4, YAMNET_SAMPLES)), []
        for start in range(0, len(samples), hop_samples):
            self.interpreter.set_tensor(self.input, padded[start : start + YAMNET_SAMPLES])
            self.interpreter.invoke()
            scores.append(self.interpreter.get_tensor(self.output).ravel()[self.classes].sum())
        return np.array(scores)


def run_aubio_mfcc_and_pitch(samples: np.ndarray) -> None:
    """Compute and discard aubio's MFCC and pitch for every 10 ms hop, for timing."""
    import aubio

    spectrum = aubio.pvoc(AUBIO_WINDOW, AUBIO_HOP)
    mfcc = aubio.mfcc(AUBIO_WINDOW, 40, 13, SAMPLE_RATE_HZ)
    pitch = aubio.pitch("yinfft", AUBIO_WINDOW, AUBIO_HOP, SAMPLE_RATE_HZ)
    for hop in samples[: len(samples) // AUBIO_HOP * AUBIO_HOP].reshape(-1, AUBIO_HOP):
        mfcc(spectrum(hop))
        pitch(hop)


def smooth_curve(curve: np.ndarray) -> np.ndarray:
    """Return the trailing 5 s mean."""
    return np.convolve(np.pad(curve, (MEAN_STEPS - 1, 0), "edge"), np.ones(MEAN_STEPS) / MEAN_STEPS, "valid")


def find_peak_markers(curve: np.ndarray) -> list[Marker]:
    """Return markers at the highest points at least 20 s apart, scored on the curve's own scale."""
    is_available, markers = np.ones(len(curve), bool), []
    for index in np.argsort(-curve).tolist():
        if is_available[index]:
            is_available[max(0, index - PEAK_GAP_STEPS + 1) : index + PEAK_GAP_STEPS] = False
            peak_s = index * CURVE_HOP_S
            markers.append(
                Marker(len(markers), peak_s - 8, peak_s, peak_s + 2, float(curve[index]), {}, True)
            )
    return markers


def main() -> None:
    """`python -m benchmarks.peers aubio|YAMNET_DIRECTORY` processes 16 kHz float32 from standard input."""
    process_block = (
        run_aubio_mfcc_and_pitch
        if sys.argv[1] == "aubio"
        else partial(Yamnet(Path(sys.argv[1])), hop_samples=YAMNET_HOP_SAMPLES)
    )
    while block := sys.stdin.buffer.read(4 * 125 * YAMNET_HOP_SAMPLES):
        process_block(np.frombuffer(block, np.float32))


if __name__ == "__main__":
    main()
