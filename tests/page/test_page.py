"""The explorer, written by its command and used in a real browser."""

import re
from pathlib import Path

import jax
import pytest

import kuhn_jax as kj
from kuhn_jax.cli import explore as command
from tests.helpers import ROOT, efg

POLAR = "oop_range: 'KK,33', ip_range: QQ, pot: 100, stack: 100, bet_sizes: [1]"


def written(game, *vary, output="page.html", lock=None):
    with jax.enable_x64(False):
        command.explore(game, list(vary), Path(output), False, lock)
    return Path(output)


@pytest.fixture(scope="module")
def kuhn(tmp_path_factory):
    return written("kuhn", output=tmp_path_factory.mktemp("page") / "kuhn.html")


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).replace("−", "-").split())


def numbers(page, selector):
    return [float(x) for x in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text(page, selector))]


def press(page, selector, *keys):
    for key in keys:
        page.locator(selector).first.press(key)


def test_the_rules_the_proof_and_the_family(kuhn, visit):
    assert kuhn.stat().st_size < 1e6
    said = text(page := visit(kuhn), "main")
    for expected in (
        "worth -1/18",
        "check → bet 1 → fold player 1 wins 1",
        "best 1/4 of the time",
        "ratio 3:1",
        "call with probability 1/3",
        "bet at “J” with probability α, for any α from 0 to 1/3; bet at “K” with probability 3α; "
        "call at “Q: check bet” with probability α + 1/3",
    ):
        assert expected in said
    assert "J 25% -1 +2 K 75% -1 -2 Worth, in chips -1 -1" in text(page, "#decision table")
    assert page.locator("#infosets .marked").count() == 2
    assert page.locator("#infosets .pays").count() == 30


def test_the_solver_plays_by_keyboard(kuhn, visit):
    page = visit(kuhn)
    assert numbers(page, "#solver .status")[0] > 0.1
    press(page, "#solver button", "Enter")
    page.locator("#solver .control b", has_text="3").wait_for()
    press(page, "#solver input", "End")
    gap, _, value = numbers(page, "#solver .status")
    assert gap < 1e-4 and value == pytest.approx(-1 / 18, abs=1e-4)
    assert text(page, "#solver button") == "Play"


def test_the_best_response_flips_and_the_value_falls_on_both_sides(kuhn, visit):
    page = visit(kuhn)
    alpha = numbers(page, "#bluffs .control b")[0] / 100
    # In one deal of six, a bluff gains 1 from a Queen who folds, or loses 2 to one who calls.
    for key, reply, loss in (("Home", "fold", alpha / 6), ("End", "call", (1 - alpha) / 3)):
        press(page, "#bluffs input", key)
        assert f"Q {reply} 100%" in text(page, "#bluffs .decision")
        assert numbers(page, "#bluffs .status")[1] == pytest.approx(-1 / 18 - loss, abs=1e-3)
    page.select_option("#bluffs select", "1")
    assert "33.3% of the time" in text(page, "#bluffs") and "No equilibrium" in text(
        page, "#bluffs"
    )


def test_the_slider_follows_the_closed_form(kuhn, visit):
    page = visit(kuhn)
    for place in ("0", "4", "12", "20", "44"):
        page.fill("#variants input", place)
        (b,) = numbers(page, "#variants .control b")
        value = -b * max(0, min(b, 2 - b)) / (6 * (2 + b))
        assert numbers(page, "#variants .status")[1] == pytest.approx(value, abs=1e-4)


def test_mistakes_and_luck_add_up_to_the_winnings(kuhn, visit):
    page = visit(kuhn, color_scheme="dark")
    page.evaluate("let x = 1; Math.random = () => (x = (x * 16807) % 2147483647) / 2147483647")
    page.select_option("#play select", "2")
    page.locator("#play .choices button").first.focus()
    costs, folded_kings = 0, 0
    for _ in range(160):
        page.keyboard.press("Enter")  # always check or fold
        if "You get" in (log := text(page, "#play .log")):
            costs += sum(map(float, re.findall(r"mistake costs ([\d.]+)", log)))
            if "K: bet" in log:
                folded_kings += 1
                assert "mistake costs 3 chips" in log
    par, skill, luck, won = numbers(page, "#play td")
    assert folded_kings and skill == pytest.approx(-costs, abs=0.02)
    assert par + skill + luck == pytest.approx(won, abs=0.01)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 25, 28)"


def test_labels_stay_text_and_what_does_not_apply_is_left_out(visit):
    names = '"</script><img src=x onerror=alert(1)>" "{{ 7*7 }} &amp;"'
    efg(f'p "" 1 1 "<h1>x" {{ {names} }} 0 t "" 1 "" {{ 1 -1 }} t "" 2 "" {{ 0 0 }}')
    page = visit(written(str(Path("game.efg").resolve())))
    said = text(page, "#play")
    assert "<img src=x onerror=alert(1)>" in said and "{{ 7*7 }} &amp;" in said
    assert text(page, "h1") == "game.efg" and not page.locator("img, #bluffs, #variants").count()


@pytest.mark.parametrize(
    ("game", "vary", "message"),
    [
        ("liars_dice", [], "too large for a page"),
        ("von_neumann(10000)", [], "too large for a page"),
        ("kuhn(bet=[1, 2])", [], "one game"),
        ("kuhn", ["bet"], "NAME=LOW:HIGH"),
        ("kuhn", ["bett=1:2"], "did you mean 'bet'"),
        ("kuhn", ["cards=3:5"], "continuous"),
        ("kuhn", ["bet=2:1"], "LOW the smaller"),
        ("kuhn", ["bet=-1:1"], "greater than 0"),
        ("kuhn", ["bet=1:2", "bet=1:3"], "has a slider already"),
        ("kuhn", ["rake=0:0.1"], "another tree"),
        ("poker(bets=[1, 2])", ["bets=1:2"], "one number"),
    ],
)
def test_refusals(game, vary, message):
    with pytest.raises(kj.InputError, match=message):
        written(game, *vary)
    assert not list(Path().iterdir())


def test_the_page_is_opened_and_replaces_no_one_elses_file(monkeypatch):
    monkeypatch.setattr(command.webbrowser, "open", (opened := []).append)
    Path("coin-toss.html").write_text("mine")
    for _ in range(2):
        command.explore(f"{ROOT}/configs/casino.py:coin_toss")
    assert opened == [Path("coin-toss-2.html").resolve().as_uri()] * 2
    assert Path("coin-toss.html").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "vary", "expected"),
    [
        ("akq", ["bet=5:20", "ante=5:20"], "decides at “K: bet”"),
        ("von_neumann", [], "0–9 bet · 10–69 check · 70–99 bet"),
        ("von_neumann(50)", [], "50% of the time, and only with 0 to 4"),
        ("von_neumann(400)", ["bet=5:20"], "too many histories"),
        ("leduc", [], "worth -0.08561"),
        ("clairvoyance", ["bets=0.5:2"], "call with probability 1/2"),
        ("kuhn(players=3)", [], "it need not get there"),
        ("matrix([[1, -1], [-1, 2]])", [], "worth 1/5"),
    ],
)
def test_other_games(game, vary, expected, visit):
    page = visit(written(game, *vary))
    assert expected in text(page, "main")
    for control in page.locator("input").all():
        control.press("Home")
        control.press("End")
    for menu in page.locator("select").all():
        menu.select_option(index=menu.locator("option").count() - 1)
    for _ in range(12 * page.locator("#play").count()):
        page.locator("#play .choices button").last.click()


@pytest.mark.slow
def test_a_holdem_spot(visit):
    Path("spot.yaml").write_text(f"{{board: Ks9h7d4c2s, {POLAR}}}")
    page = visit(written("spot.yaml"))
    page.locator(".choices button").last.click()
    assert "IP to act. The pot is 200." in text(page, "h3")
    assert numbers(page, ".choices") == pytest.approx([50, 100, 50], abs=1)
    assert numbers(page, ".range tbody tr:first-child td")[::2] == pytest.approx([0, 0], abs=0.3)
    press(page, ".grid [aria-pressed=true]", "ArrowDown")
    assert "QJo does not get here" in text(page, ".range")
    page.locator(".choices button").last.click()
    assert "Showdown. The pot is 300." in text(page, "h3")


@pytest.mark.slow
def test_a_turn_lets_the_reader_choose_the_river(visit):
    Path("spot.yaml").write_text(f"{{board: Ks9h7d4c, {POLAR}}}")
    page = visit(written("spot.yaml"))
    for _ in range(2):
        page.locator(".choices button").first.click()
    assert page.locator(".choices button").count() == 48
    page.get_by_role("button", name="3s", exact=True).click()
    assert "33 " in text(page, ".range") and page.locator(".range tbody tr").count() == 3
