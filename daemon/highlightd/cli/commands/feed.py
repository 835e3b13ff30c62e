"""`highlightd feed`: send standard input to the daemon for analysis."""

import argparse
import sys

import msgspec

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.options.runtime_dir import add_runtime_dir_option
from highlightd.cli.output import print_warnings
from highlightd.feed_protocol import FEED_FORMATS, PCM_SAMPLE_BYTES, ChannelCount, SampleRate, SendAudio
from highlightd.feed_sender import FeedSender
from highlightd.text import make_printable

DEFAULT_RATE_HZ = 48_000
DEFAULT_CHANNEL_COUNT = 2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", metavar="NAME", help="the recording is feed:NAME; if it exists, the input is appended to it"
    )
    parser.add_argument(
        "--format",
        choices=FEED_FORMATS,
        type=str.lower,
        required=True,
        help="the format of standard input: interleaved PCM, a transport stream, or raw AAC or (E-)AC-3",
    )
    parser.add_argument(
        "--rate",
        type=ConstrainedNumber(SampleRate),
        metavar="HZ",
        help=f"for PCM: the sample rate (default: {DEFAULT_RATE_HZ})",
    )
    parser.add_argument(
        "--channels",
        type=ConstrainedNumber(ChannelCount),
        metavar="N",
        help=f"for PCM: the number of channels (default: {DEFAULT_CHANNEL_COUNT})",
    )
    parser.add_argument("--title", type=make_printable, help="the programme's title (default: NAME)")
    parser.add_argument("--channel", type=make_printable, help="the TV channel's name")
    parser.add_argument(
        "--sport", type=str.lower, help="the sport (default: from the daemon's rules, or else from the title)"
    )
    add_runtime_dir_option(parser)


def run(arguments: argparse.Namespace) -> int:
    fields = {name: getattr(arguments, name) for name in ("name", "format", "title", "channel", "sport")}
    if arguments.format in PCM_SAMPLE_BYTES:
        fields["rate"] = arguments.rate or DEFAULT_RATE_HZ
        fields["channels"] = arguments.channels or DEFAULT_CHANNEL_COUNT
    elif arguments.rate or arguments.channels:
        raise argparse.ArgumentError(None, f"--rate and --channels do not apply to {arguments.format}")
    try:
        template = msgspec.convert(fields | {"data": b""}, SendAudio)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise argparse.ArgumentError(None, str(error).replace("`$.", "`")) from error
    if not sys.stdin or sys.stdin.isatty():
        raise argparse.ArgumentError(None, "expected audio on standard input, from a pipe or a file")
    sender = FeedSender(template, arguments.runtime_dir)
    print_warnings(sender.send_stream(sys.stdin.fileno()).errors)
    if sender.partial_frame:
        print_warnings(
            [f"the last {len(sender.partial_frame)} bytes are not a whole frame, and were ignored"]
        )
    return 0
