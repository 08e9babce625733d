"""A sweep's report in the browser."""

import pytest

import kuhn_jax as kj

NASTY = "<b>&amp;</script>"
RIVERS = [f"Ks9h7d4c{rank}{suit}" for rank in "23568TJ" for suit in "shdc"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    spot = {"name": "holdem", "board": RIVERS, "oop_range": "AA,33", "ip_range": "QQ", "pot": 100}
    games = [
        spot | {"stack": 200, "raises": 0},
        {"name": NASTY, "game": kj.games.kuhn(bet=[0.5, 1, 10])},
    ]
    folder = tmp_path_factory.mktemp("report")
    kj.run_sweep({"games": games, "solvers": "dcfr", "iterations": 50}, folder)
    return folder / "report.html"


@pytest.fixture(scope="module")
def page(browser, report):
    """The report on a phone. It must raise no error and load nothing."""
    page, trouble = browser.new_page(viewport={"width": 360, "height": 700}), []
    for event in ("pageerror", "console", "dialog"):
        page.on(event, lambda found: trouble.append(found))
    page.on("request", lambda x: x.url.startswith(("file:", "data:")) or trouble.append(x))
    page.goto(report.as_uri())
    page.wait_for_selector("body[data-drawn]", timeout=120_000)
    yield page
    page.close()
    assert not trouble


@pytest.fixture
def table(page):
    return page.locator(".scroller", has_text="Ks9h7d4c2s").first


def test_it_fits_a_phone_and_opens_with_its_answers(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#answers li").first.evaluate("x => x.offsetTop") < 300
    assert f"In {NASTY}, the value" in page.inner_text("#answers")
    assert page.locator("main b").count() == 0


def test_every_chart_is_drawn_with_its_marks_inside_it(page):
    assert (
        page.locator(".chart").count() == page.locator(".chart:has(.scatterlayer .trace)").count()
    )
    marks = page.locator(".annotation-text")
    words = {text.partition(":")[0] for text in marks.all_text_contents()}
    assert words == {"best", "worst", "highest", "lowest"}
    for mark in marks.all():
        box = mark.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"] and box["height"] >= 11


def test_a_table_sorts_by_number_and_is_shaded(table):
    def evs():
        return [float(x) for x in table.locator("td:nth-child(2)").all_text_contents()]

    best_first = evs()
    assert best_first == sorted(best_first, reverse=True) and best_first[0] > 99 > best_first[-1]
    colors = table.locator("td:nth-child(2)").evaluate_all(
        "cells => cells.map((x) => getComputedStyle(x).backgroundColor)"
    )
    assert colors[0] != colors[-1]
    table.get_by_role("button", name="OOP EV").click()
    assert evs() == best_first[::-1]
    table.get_by_role("button", name="OOP EV").click()
    assert evs() == best_first


def test_a_table_keeps_its_header_and_first_column_in_view(table):
    assert min(table.evaluate("x => (x.scrollTo(400, 200), [x.scrollLeft, x.scrollTop])")) > 100
    frame = table.bounding_box()
    assert table.locator("th").last.bounding_box()["y"] == pytest.approx(frame["y"], abs=2)
    first_column = table.locator("td:first-child").last.bounding_box()
    assert first_column["x"] == pytest.approx(frame["x"], abs=2)
