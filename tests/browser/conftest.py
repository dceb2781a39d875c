import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.dashboard.serving import Dashboard
from tests.talk.conversation import Conversation

#: Milliseconds. Only a failing test waits this long.
PATIENCE = 90_000


@pytest.fixture(scope="session")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        pytest.fail("these tests need chromium on PATH")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@pytest.fixture
def project(sandbox):
    return Conversation(sandbox, "copy")


@pytest.fixture
def ui(project):
    return Dashboard(project)


@pytest.fixture
def page(browser, ui):
    """Fails the test if a script throws, breaks the page's policy, or asks for anything from elsewhere."""
    page = browser.new_page(viewport={"width": 1280, "height": 900})
    page.set_default_timeout(PATIENCE)
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda request: request.url.startswith(ui.url) or faults.append(request.url))
    yield page
    page.close()
    assert not faults
