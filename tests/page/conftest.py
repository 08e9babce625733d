import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    found = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    # No name resolves, so the browser can talk to nothing.
    offline = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=next(found, None), args=offline)


@pytest.fixture
def visit(browser):
    """Open a file on a phone's screen. It must raise no error, load nothing, and fit the width."""
    pages, trouble = [], []

    def visit(path, **options):
        pages.append(page := browser.new_page(viewport={"width": 360, "height": 700}, **options))
        page.set_default_timeout(10_000)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda found: trouble.append(found))
        page.on("request", lambda x: x.url.startswith(("file:", "data:")) or trouble.append(x))
        page.goto(path.resolve().as_uri())
        page.wait_for_selector(".view *", state="attached")
        return page

    yield visit
    widths = [page.evaluate("document.documentElement.scrollWidth") for page in pages]
    texts = [page.inner_text("main") for page in pages]
    for page in pages:
        page.close()
    assert not trouble and set(widths) <= {360}
    assert not any(word in text for text in texts for word in ("NaN", "undefined", "null"))
