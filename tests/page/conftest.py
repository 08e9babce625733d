"""The browsers. Every test of a page runs in Chromium, and among the slow tests in Firefox too."""

import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT

PHONE = {"width": 360, "height": 700}

# No name resolves in either browser, so they can talk only to a server that a test starts.
CHROMIUM_OFFLINE = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--no-proxy-server",
]
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,  # This turns off DNS over HTTPS.
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.update.disabledForTesting": True,
    "app.normandy.enabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "toolkit.telemetry.enabled": False,
    "dom.push.connection.enabled": False,
}
# Playwright cannot set the colour scheme of a stock Firefox page by page, so there all are dark.
FIREFOX_DARK = {"layout.css.prefers-color-scheme.content-override": 0}


def find_program(*names):
    return next(filter(None, map(shutil.which, names)), None)


def launch_chromium(driver):
    path = find_program("chromium", "chromium-browser", "google-chrome")
    return driver.chromium.launch(executable_path=path, args=CHROMIUM_OFFLINE)


def launch_firefox(driver):
    """The channel "moz-firefox" drives a Firefox as it is shipped, through WebDriver BiDi."""
    path = find_program("firefox-esr", "firefox", ROOT / ".venv-firefox/bin/firefox")
    if path is None:
        pytest.fail("Firefox is not installed; `make browser` installs it")
    return driver.firefox.launch(
        channel="moz-firefox",
        executable_path=path,
        firefox_user_prefs=FIREFOX_OFFLINE | FIREFOX_DARK,
    )


# A running Playwright holds the thread's event loop, so it must end before other modules' tests.
@pytest.fixture(
    scope="module",
    params=[
        pytest.param(launch_chromium, id="chromium"),
        pytest.param(launch_firefox, id="firefox", marks=pytest.mark.slow),
    ],
)
def browser(request):
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        browser = request.param(driver)
        yield browser
        browser.close()


@pytest.fixture
def visit(browser):
    """Open a file or an address, by default on a phone's screen.

    The page must raise no error, load nothing from elsewhere, and fit the screen's width.
    """
    pages, trouble = [], []

    def visit(place, viewport=PHONE, **options):
        address = place.resolve().as_uri() if isinstance(place, Path) else place
        allowed = ("data:", address.partition("#")[0])

        def check_request(request):
            if not request.url.startswith(allowed):
                trouble.append(request)

        page = browser.new_page(viewport=viewport, **options)
        pages.append(page)
        page.set_default_timeout(30_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.on("request", check_request)
        page.goto(address)
        page.wait_for_selector(".view *", state="attached")
        return page

    yield visit
    overhangs = [
        page.evaluate("document.documentElement.scrollWidth") - page.viewport_size["width"]
        for page in pages
    ]
    texts = [page.inner_text("main") for page in pages]
    for page in pages:
        page.close()
    assert not trouble
    assert all(overhang <= 0 for overhang in overhangs)
    assert not any(word in text for text in texts for word in ("NaN", "undefined", "null"))
