"""Options and configuration keys accept the same numeric ranges."""

import argparse
from contextlib import suppress

import pytest

from highlightd.cli.argument_types import ConstrainedNumber
from highlightd.cli.main import build_parser
from highlightd.constraints import Minutes, PositiveCount, Threshold
from highlightd.errors import HighlightdError
from highlightd.service.config import load_config


@pytest.mark.parametrize(
    ("constraint", "text", "expected_range"),
    [
        (Threshold, "1.5", "a finite number, 0 to 1"),
        (Threshold, "nan", "a finite number, 0 to 1"),
        (Threshold, "high", "a finite number, 0 to 1"),
        (Minutes, "inf", "a finite number, at least 0"),
        (PositiveCount, "0", "an integer, at least 1"),
        (PositiveCount, "2.5", "an integer, at least 1"),
    ],
)
def test_error_names_the_value_and_the_range(constraint, text, expected_range):
    with pytest.raises(argparse.ArgumentTypeError) as error_info:
        ConstrainedNumber(constraint)(text)
    assert str(error_info.value) == f"invalid value {text!r}; expected {expected_range}"


@pytest.mark.parametrize(
    ("option", "table", "key", "expected_accepted"),
    [
        ("--share", "analysis", "share", ["0", "1"]),
        ("--before", "analysis", "before_s", ["0", "1", "120", "600"]),
        ("--after", "analysis", "after_s", ["0", "1", "120", "600"]),
        ("--threshold", "export", "threshold", ["0", "1"]),
        ("--threshold", "playback", "threshold", ["0", "1"]),
        ("--lead-in", "export", "lead_in_s", ["0", "1", "120"]),
        ("--lead-in", "playback", "lead_in_s", ["0", "1", "120"]),
        ("--minutes", "playback", "digest_minutes", ["0", "1", "120", "600", "601"]),
    ],
)
def test_option_and_configuration_key_accept_the_same_values(tmp_path, option, table, key, expected_accepted):
    parser, config_path = build_parser("play"), tmp_path / "highlightd.toml"
    accepted_as_option, accepted_as_key = [], []
    for text in ("-1", "0", "1", "120", "600", "601", "inf", "nan"):
        with suppress(SystemExit):
            parser.parse_args(["play", "match.ts", f"{option}={text}"])
            accepted_as_option.append(text)
        config_path.write_text(f"[{table}]\n{key} = {text}\n")
        with suppress(HighlightdError):
            load_config(config_path)
            accepted_as_key.append(text)
    assert accepted_as_option == accepted_as_key == expected_accepted
