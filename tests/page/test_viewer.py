"""The hold'em viewer, written by its command and used in a real browser."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.page.viewer import pages
from tests.page.spots import POLAR_FLOP, POLAR_RIVER, POLAR_TURN, command, serving

LAPTOP = {"width": 1366, "height": 768}
MANY_SIZES = """
board: AhTd7c4d2s
oop_range: 77,A5s,KQs,KJo:0.5
ip_range: AQo,JJ
pot: 80
stack: 400
bet_sizes: [10%, 25%, 50%, 75%, 100%, 150%, 250%]
raises: 0
all_in: true
"""


def written(folder, spot, *options):
    (folder / "spot.yaml").write_text(spot)
    page = folder / "page.html"
    command("explore", folder / "spot.yaml", *options, "--output", page, "--no-open")
    return page


def saved_and_written(folder, spot, *options):
    """The page of a saved solution. That lies beside it, as page.npz."""
    (folder / "spot.yaml").write_text(spot)
    command("solve", folder / "spot.yaml", *options, "--output", folder / "page.npz")
    command("explore", folder / "page.npz", "--output", folder / "page.html", "--no-open")
    return folder / "page.html"


@pytest.fixture(scope="module")
def river(tmp_path_factory):
    return written(tmp_path_factory.mktemp("river"), POLAR_RIVER)


@pytest.fixture(scope="module")
def turn(tmp_path_factory):
    return saved_and_written(tmp_path_factory.mktemp("turn"), POLAR_TURN)


@pytest.fixture(scope="module")
def many_sizes(tmp_path_factory):
    """A few iterations leave every action in use, with weights that differ from combo to combo."""
    return saved_and_written(tmp_path_factory.mktemp("sizes"), MANY_SIZES, "--iterations", 4)


def at(page_file, address):
    return f"{page_file.as_uri()}#{address}"


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).replace("−", "-").split())


def numbers(page, selector):
    return [float(number) for number in re.findall(r"-?\d+\.?\d*", text(page, selector))]


def cards(page, selector):
    return page.locator(f"{selector} .card").evaluate_all(
        "cards => cards.map((card) => card.getAttribute('aria-label'))"
    )


def wait_for_steps(page, count):
    page.wait_for_selector(f"nav a:nth-child({count + 1}):last-child")


def follow(page, *words):
    """Click on actions, by the start of their text, and on cards."""
    for word in words:
        steps = page.locator("nav a").count()
        action = page.locator(".actions a", has_text=re.compile(f"^{word}"))
        action.or_(page.locator(f".picker a [aria-label='{word}']")).click()
        wait_for_steps(page, steps)


def copied(page, button):
    button.click()
    page.locator(".copied [role=status]", has_text="range").wait_for()
    found = page.input_value(".copied textarea")
    page.click(".copied button")
    return found


def test_the_pot_the_stacks_and_both_players_figures_follow_the_line(river, visit):
    page = visit(river)
    assert cards(page, ".board") == ["Ks", "9h", "7d", "4c", "2s"]
    # Three sets and 1.5 of six bluffs bet the pot, which wins it in half of all hands.
    # The figures are the stack, the EV, the equity, its realization, and the combos.
    assert numbers(page, "#oop-range dd") == pytest.approx([100, 50, 33.3, 150, 9], abs=0.1)
    assert numbers(page, "#ip-range dd") == pytest.approx([100, 50, 66.7, 75, 6], abs=0.1)
    assert re.fullmatch(r"Check 50% \w.* 100 100% pot 50%", text(page, ".actions a"))
    assert not page.locator(".locked").count()

    page.locator(".actions a").last.click()
    wait_for_steps(page, 1)
    assert text(page, "#headline") == "IP to act" and text(page, ".pot") == "Pot 200"
    assert "100 (100% pot)" in text(page, "nav")
    assert numbers(page, "#oop-range dd") == pytest.approx([0, 200, 66.7, 150, 4.5], abs=0.1)
    assert numbers(page, "#ip-range dd") == pytest.approx([100, 0, 33.3, 0, 6], abs=0.1)
    assert numbers(page, ".actions b") == pytest.approx([50, 50], abs=0.1)
    first_combo = numbers(page, ".combos li:first-child td")
    assert first_combo[1::2] == pytest.approx([0, 0], abs=0.1)

    # A quarter of the bluffs is left, and their cell is filled that high.
    for mode, filled in (("strategy", 0.25), ("full", 1)):
        page.click(f"#show-{mode}")
        cell, bar = (page.locator(part).bounding_box() for part in ("#oop-33", "#oop-33 .bar"))
        assert bar["height"] / cell["height"] == pytest.approx(filled, abs=0.02)

    follow(page, "Call")
    assert text(page, "#headline") == "Showdown" and text(page, ".pot") == "Pot 300"


def test_the_grids_show_strategy_ev_or_equity_and_the_classes_add_up(river, visit):
    page = visit(river)
    check, bet = (part.bounding_box() for part in page.locator("#oop-33 .bar span").all())
    assert check["width"] / bet["width"] == pytest.approx(3, rel=0.02)
    for mode, expected in (("ev", [150, 0, 50]), ("equity", [100, 0, 67])):
        page.click(f"#show-{mode}")
        shown = [numbers(page, f"#{cell} i")[0] for cell in ("oop-KK", "oop-33", "ip-QQ")]
        assert shown == pytest.approx(expected, abs=0.2)
    assert text(page, "#oop-classes tbody") == "Set 33.3% 100% 150 100 Weak pair 66.7% 0% 0 75 25"
    assert text(page, "#ip-classes tbody") == "Second pair 100% 66.7% 50"


def test_back_reload_and_a_link_keep_the_node_and_the_hand(turn, visit):
    page = visit(turn)
    page.click("#oop-44")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    follow(page, "Check", "Check", "3s")
    page.click("#show-ev")
    shown = text(page, ".view")
    assert "OOP with 33" in shown and page.locator(".combos li").count() == 3
    assert text(visit(page.url), ".view") == shown
    page.reload()
    wait_for_steps(page, 3)
    assert text(page, ".view") == shown

    page.click("#oop-KK")
    page.evaluate("history.back()")
    wait_for_steps(page, 2)
    assert text(page, "#headline") == "Choose the river"
    assert page.get_attribute("#oop-KK", "aria-pressed") == "true"
    page.click("nav a:nth-child(2)")
    wait_for_steps(page, 1)
    assert "IP has no KK here" in text(page, ".hand")


def test_a_link_to_no_node_says_so_as_text(river, visit):
    page = visit(at(river, "line=<img+src=x>&hand=<b>&show=constructor"))
    assert "does not hold the line “<img src=x>”" in text(page, "[role=alert]")
    page.click(".view a")
    wait_for_steps(page, 0)
    assert "OOP with KK" in text(page, ".hand")


def test_a_river_is_picked_from_four_rows_and_compared_in_a_table(turn, visit):
    page = visit(at(turn, "line=check+check"))
    tops = [card.bounding_box()["y"] for card in page.locator(".picker .card").all()]
    assert [len(list(row)) for _, row in itertools.groupby(tops)] == [13] * 4
    assert sorted(cards(page, ".picker .dealt")) == ["4c", "7d", "9h", "Ks"]

    table = kj.spot_report(turn.with_suffix(".npz")).next_cards("check check")
    assert cards(page, ".next-cards tbody") == [row.card for row in table.cards]
    evs = ".next-cards tbody td:nth-child(2)"
    assert numbers(page, evs) == pytest.approx([row.evs[0] for row in table.cards], abs=0.06)
    page.locator(".next-cards thead button").nth(1).click()
    assert numbers(page, evs) == sorted(numbers(page, evs), reverse=True)
    assert cards(page, ".next-cards tbody")[0][0] == "3"

    follow(page, "Qh")
    page.click("#ip-QQ")
    assert cards(page, ".board")[-1] == "Qh" and set(cards(page, ".combos")) == {"Qs", "Qd", "Qc"}


def test_no_river_is_asked_for_after_an_all_in(turn, visit):
    page = visit(turn)
    page.locator(".actions a").last.click()
    wait_for_steps(page, 1)
    follow(page, "Call")
    assert text(page, "#headline").startswith("All in") and not page.locator(".picker").count()
    assert numbers(page, "#oop-range dd")[1] + numbers(page, "#ip-range dd")[1] == pytest.approx(
        300, abs=0.1
    )


def test_a_lock_is_named_and_an_empty_range_has_no_frequencies(visit, tmp_path):
    Path("lock.yaml").write_text('ip: {"*: bet_1": {fold: 70%, call: 30%}}')
    page = visit(written(tmp_path, POLAR_RIVER, "--lock", "lock.yaml"))
    assert "locked" in text(page, "h1") and "locked" not in text(page, ".view")
    page.locator(".actions a").last.click()
    wait_for_steps(page, 1)
    assert text(page, "#headline") == "IP to act locked"
    assert numbers(page, ".actions b") == [70, 30]
    follow(page, "Fold")
    assert text(page, "nav [aria-current]") == "IP fold locked"

    # Against so many folds every hand bets, and so none is left to check.
    page.click("nav a")
    wait_for_steps(page, 0)
    follow(page, "Check")
    page.locator(".actions a").last.click()
    wait_for_steps(page, 2)
    assert text(page, "#headline") == "OOP to act" and "never gets here" in text(page, ".moves")
    assert "No hand of OOP's gets here" in text(page, "#oop-range")
    assert "%" not in text(page, ".actions, dd")

    # After that check IP's whole range is still there, but it has no strategy to show or to copy.
    page.evaluate("history.back()")
    wait_for_steps(page, 1)
    assert text(page, "#headline") == "IP to act" and "never gets here" in text(page, ".moves")
    assert page.locator(".combos li").count() == 6
    assert not page.locator(".combos .bar, .classes .bar, .actions .copy:enabled").count()
    assert page.locator("#ip-QQ .bar span").count() == 1


def test_every_range_is_copied_as_the_library_writes_it(many_sizes, visit):
    report = kj.spot_report(many_sizes.with_suffix(".npz"))
    page = visit(many_sizes)
    assert "far from solved" in text(page, "header")
    assert copied(page, page.locator("#oop-range .copy")) == report.node().range_text()
    follow(page, "Check")
    node = report.node("check")
    buttons = [page.locator("#oop-range .copy"), *page.locator(".actions .copy").all()[::4]]
    texts = [node.range_text(player=0), *map(node.range_text, node.actions[::4])]
    for button, expected in zip(buttons, texts, strict=True):
        found = kj.games.range_weights(copied(page, button))
        np.testing.assert_allclose(found, kj.games.range_weights(expected), atol=1.1e-4)


def test_many_sizes_have_their_own_colors_and_fit_a_laptop(many_sizes, visit):
    page = visit(many_sizes, viewport=LAPTOP)
    assert "Bet 8 10% pot" in text(page, ".actions") and "400 500% pot" in text(page, ".actions")
    for part in page.locator(".grid, .actions, .combos li:first-child").all()[:4]:
        box = part.bounding_box()
        assert box["y"] + box["height"] <= LAPTOP["height"]
    box = page.locator("#ip-range").bounding_box()
    assert box["x"] + box["width"] > 0.95 * LAPTOP["width"]

    def colors():
        styles = page.locator(".actions a").evaluate_all(
            "links => links.map((link) => getComputedStyle(link).backgroundColor)"
        )
        return [tuple(map(int, re.findall(r"\d+", style))) for style in styles]

    check, *wagers = colors()
    follow(page, "Bet 8 ?10%")
    fold, call = colors()
    assert call == check and len(wagers) == 8
    for one, other in itertools.combinations([fold, call, *wagers], 2):
        assert np.linalg.norm(np.subtract(one, other)) > 40


def test_a_served_page_is_the_page_of_the_file(turn, visit):
    with serving(turn.with_suffix(".npz"), "--port", 0) as address:
        page = visit(address)
        follow(page, "Check", "Check", "3s")
        from_the_file = visit(at(turn, page.url.partition("#")[2]))
        assert text(page, ".view") == text(from_the_file, ".view")


@pytest.mark.slow
def test_a_file_for_too_large_a_spot_ends_at_the_next_card(turn, visit, monkeypatch):
    monkeypatch.setattr(pages, "MOST_NODES", 100)
    command("explore", turn.with_suffix(".npz"), "--output", "first.html", "--no-open")
    page = visit(Path("first.html"))
    follow(page, "Check", "Check")
    assert text(page, "#headline") == "All rivers"
    assert 'run: kuhn-jax explore "page.npz"' in text(page, ".moves")
    assert page.locator(".next-cards tbody tr").count() == 48
    assert not page.locator(".picker a, .next-cards a").count()


@pytest.mark.slow
def test_a_flop_is_solved_saved_and_served_down_to_the_river(visit):
    Path("flop.yaml").write_text(POLAR_FLOP)
    with serving("flop.yaml") as address:
        page = visit(address)
        follow(page, "Check", "Check", "2c", "Check", "Check", "3s")
        node = kj.spot_report("flop.npz").node("check check 2c check check 3s")
        assert cards(page, ".board") == ["Ks", "9h", "7d", "2c", "3s"]
        assert numbers(page, ".actions b") == pytest.approx(100 * node.frequencies, abs=0.06)
