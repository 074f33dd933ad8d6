import shutil

import pytest

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    """For one module only, as Playwright keeps an event loop running on this thread."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("Chromium is not on PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def tab(browser):
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.set_default_timeout(20_000)
    return page


@pytest.fixture
def visit(tab, tmp_path):
    """Opens text as a local file. The test fails on any console message, error or request."""
    complaints = []
    listeners = {
        "console": lambda message: complaints.append(message.text),
        "pageerror": lambda error: complaints.append(error),
        "request": lambda request: request.is_navigation_request() or complaints.append(request),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def open_file(text, suffix="html"):
        path = tmp_path / f"page.{suffix}"
        path.write_text(text, "utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_file
    tab.evaluate("0")  # delivers the events that are still on their way
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert complaints == []
