import shutil

import pytest

from tests.command import Shell
from tests.llama_server import absent
from tests.serve.site import serving


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with serving(Shell(tmp_path_factory.mktemp("site"))) as site:
        yield site


@pytest.fixture(scope="module")
def browser():
    """For one module only, since Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not program:
        absent("chromium isn't installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, site):
    """It must log no error of its own, and ask no other host."""
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        page.goto(site.address)
        yield page
    assert not faults
