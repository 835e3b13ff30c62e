"""Runs Chromium with a phone's viewport."""

from contextlib import closing, contextmanager

from benchmarks.harness.daemon import TIMEOUT_S
from benchmarks.harness.programs import find_program

OFFLINE_FLAGS = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
    " --disable-component-update --disable-sync"
)
PHONE_CONTEXT_OPTIONS = {
    "viewport": {"width": 390, "height": 844},
    "is_mobile": True,
    "has_touch": True,
    "locale": "en-GB",
}


@contextmanager
def launch_chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_S * 1000)
    options = {"executable_path": find_program("chromium"), "args": OFFLINE_FLAGS.split()}
    with sync_playwright() as playwright, closing(playwright.chromium.launch(**options)) as browser:
        yield browser
