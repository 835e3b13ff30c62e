"""Sidecar content as other programs write it, and an ffprobe wrapper for reading exports back."""

import json
import struct
import subprocess

from tests.support.requirements import require_program

FOREIGN_CONTENT = {
    "edl": b"## Werbung f\xfcr\r\n60.00\t90.50\t0\r\n\r\n99 100 2\r\n#100 #200 3\r\n",
    "sm": b"\xef\xbb\xbf0 300 2\n",
    "cuts": struct.pack(">QIQIQI", 900, 0, 2_700_000, 2, 9_000_000, 3),
    "ffmetadata": b";FFMETADATA1\r\ntitle=a\\\r\n[CHAPTER]\r\n[CHAPTER]\r\nTIMEBASE=1/1\r\nSTART=30\r\nEND=40\r\n",
    "webvtt": "\ufeffWEBVTT mine\n\nNOTE hé\n\n00:30.000 --> 00:40.000\nHalf-time\n".encode(),
}
COMSKIP_HEADER = b"FILE PROCESSING COMPLETE  53999 FRAMES AT  2500\r\n-------------------\r\n"
COMSKIP_WITH_ADVERT = COMSKIP_HEADER + b"50\t2459\r\n"


def run_ffprobe(path, *options):
    command = [require_program("ffprobe"), "-v", "error", "-of", "json", *options, path]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
