"""`highlightd next`."""

import argparse

from highlightd.cli import skip

add_arguments = skip.add_skip_arguments


def run(arguments: argparse.Namespace) -> int:
    return skip.skip("next", arguments)
