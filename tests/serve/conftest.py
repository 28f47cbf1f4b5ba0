import pytest

from tests.browser import chromium
from tests.command import Shell
from tests.serve.site import serving

WINDOW = {"width": 1280, "height": 720}


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    with serving(Shell(tmp_path_factory.mktemp("site"))) as site:
        yield site


@pytest.fixture(scope="package")
def only_tab():
    """One for all of these tests, since each new one is a process to start. None of them may be `async`."""
    with chromium() as browser:
        yield browser.new_context(viewport=WINDOW, reduced_motion="reduce").new_page()


@pytest.fixture
def tab(only_tab):
    """It must log no error of its own, and try nothing that the page's policy forbids, such as another host."""
    page, faults = only_tab, []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "console": lambda message: "Content Security" in message.text and faults.append(message.text),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    yield page
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    for other in page.context.pages[1:]:
        other.close()
    page.unroute_all(behavior="ignoreErrors")
    page.evaluate("location.protocol === 'http:' && (localStorage.clear(), sessionStorage.clear())")
    page.context.clear_permissions()
    page.set_viewport_size(WINDOW)
    page.mouse.move(0, 0)
    assert not faults


@pytest.fixture
def page(tab, site):
    tab.goto(site.address)
    return tab
