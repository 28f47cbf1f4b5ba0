"""Headless Chromium."""

import shutil
from contextlib import contextmanager

from tests.llama_server import absent

# With no GPU, Chromium would imitate one, at several times the cost of drawing without.
_FLAGS = ["--disable-gpu", "--disable-software-rasterizer"]


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread meanwhile, so no other can."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        absent("chromium isn't installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)
