"""Drives the console in Chromium. Run it to retake the screenshot: `python tests/browsing.py docs/console.png`."""

import os
import shutil
import sys
import tempfile
from contextlib import contextmanager

from playwright.sync_api import sync_playwright
from serving import running

from dlos import Guard

CHROMIUM = shutil.which("chromium")


@contextmanager
def chromium():
    """Playwright itself turns off the background networking. The sandbox is off only for root, who cannot use it."""
    root = hasattr(os, "geteuid") and os.geteuid() == 0
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, chromium_sandbox=not root, args=["--disable-gpu", "--disable-quic"]
        )


def screenshot(path):
    with (
        tempfile.TemporaryDirectory() as folder,
        running(Guard(database_url=f"sqlite:///{folder}/dlos.db")) as server,
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1280, "height": 800}, device_scale_factor=1.25, locale="en-GB")
        page.goto(server.url)
        page.get_by_role("button", name="Wrong price").click()
        page.locator("mark").wait_for()
        page.screenshot(path=path, full_page=True)


if __name__ == "__main__":
    screenshot(sys.argv[1])
