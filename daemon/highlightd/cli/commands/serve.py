"""`highlightd serve`: run the daemon."""

import argparse
import logging
import os
import sys

from highlightd.cli.options.daemon_config import add_config_options, resolve_config
from highlightd.service.supervisor import run_daemon


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)


def run(arguments: argparse.Namespace) -> int:
    logging.basicConfig(level=logging.INFO, format="highlightd: %(message)s")
    run_daemon(resolve_config(arguments))
    # Skip interpreter shutdown, which a thread blocked on a stalled mount could delay indefinitely.
    sys.stderr.flush()
    os._exit(0)
