"""The lesson, written by its command and used in a real browser."""

import re
from pathlib import Path

import jax
import pytest

import kuhn_jax as kj
from kuhn_jax.cli.commands import explore as command
from kuhn_jax.display import numbers as formats_of
from tests.helpers import ROOT, efg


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


def test_kuhns_page_makes_both_arguments_in_order(kuhn, visit):
    assert kuhn.stat().st_size < 1e6
    page = visit(kuhn)
    said, place = text(page, "main"), 0
    for expected in (
        "Kuhn poker",
        "the Jack, the Queen and the King",
        "never a tie",
        "player 0: check → player 1: bet 1 → player 0: fold player 1 wins 1",
        "Look at one decision: player 1, after a check",
        "bets only the King is never paid",
        "The chance that your hand is weaker than the King is then 1/2",
        "Bluff: 1/2 × (+1) + 1/2 × (-2) = -1/2",
        "One bluff to three value bets leaves the Queen indifferent",
        "(1/6) ÷ (1/2) = 1/3",
        "Call: 1/4 × (+2) + 3/4 × (-2) = -1",
        "Calling 1/3 of the time with the Queen leaves the Jack indifferent",
        "one fold pays for 2 ÷ 1 = 2 calls",
        "2 ÷ (2 + 1) = 2/3",
        "2/3 - 1/2 = 1/6",
        "Bluff: 1/3 × (+1) + 2/3 × (-2) = -1",
        "Q 1/2 1/3 1/2 × 1/3 = 1/6",
        "1/6 × (+2) + 5/6 × (+1) = +7/6",
        "worth -1/18",
        "any α from 0 to 1/3",
        "Holding the King, acting first: bet with probability 3α",
        "Holding the Queen, facing a bet, after a check: call with probability α + 1/3",
    ):
        place = said.index(expected, place)
    explained = page.locator(".glossary dt").all_inner_texts()
    assert {"Hand", "Check", "Call", "Bluff", "Ante", "Showdown"} <= set(explained)
    assert text(page, "#rules .card") == "J Q K" and "Q: bet" not in said
    assert "J 25% -1 +2 K 75% -1 -2 Worth, in chips -1 -1" in text(page, "#decision table")
    assert page.locator("#infosets .marked").count() == 2
    assert page.locator("#infosets .pays").count() == 30


def test_scripts_write_numbers_as_python_does(kuhn, visit):
    values = [0, 2.98e-8, -1 / 18, 0.5, -2, 1234.56, 123456.7, 8.71e-5, -3.2e-4, 9999.9]
    script = """async (values) => {
        const { amount, signed, errorSize, given, setScale } = await import("numbers.js");
        setScale(1);
        return values.map((x) => [amount(x), signed(x), errorSize(x), given(x)].join(" "));
    }"""
    formats = (formats_of.amount, formats_of.signed, formats_of.error_size, formats_of.given)
    expected = [" ".join(write(value) for write in formats) for value in values]
    assert [x.replace("−", "-") for x in visit(kuhn).evaluate(script, values)] == expected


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
    assert "33.3% of the time" in text(page, "#bluffs") and "No equilibrium" in text(
        page, "#bluffs"
    )
    page.select_option("#bluffs select", "1")
    assert "optional" in text(page, "#bluffs")
    alpha = numbers(page, "#bluffs .control b")[0] / 100
    # In one deal of six, a bluff gains 1 from a Queen who folds, or loses 2 to one who calls.
    for key, reply, loss in (("Home", "fold", alpha / 6), ("End", "call", (1 - alpha) / 3)):
        press(page, "#bluffs input", key)
        assert f"Q {reply} 100%" in text(page, "#bluffs .decision")
        assert numbers(page, "#bluffs .status")[1] == pytest.approx(-1 / 18 - loss, abs=1e-3)


def test_the_slider_follows_the_closed_form(kuhn, visit):
    page = visit(kuhn)
    for place in ("0", "4", "12", "20", "44"):
        page.fill("#variants input", place)
        (b,) = numbers(page, "#variants .control b")
        value = -b * max(0, min(b, 2 - b)) / (6 * (2 + b))
        assert numbers(page, "#variants .status")[1] == pytest.approx(value, abs=1e-4)


def played(page, hands, button):
    """The log of each hand, when the reader always presses the first (0) or last (-1) button."""
    script = """([hands, button]) => {
        let seed = 1;
        Math.random = () => (seed = (seed * 16807) % 2147483647) / 2147483647;
        const logs = [];
        while (logs.length < hands) {
            [...document.querySelectorAll("#play .choices button")].at(button).click();
            const log = document.querySelector("#play .log").innerText;
            if (log.includes("You get")) logs.push(log);
        }
        return logs;
    }"""
    return page.evaluate(script, [hands, button])


def test_after_a_hand_the_cards_and_the_bluffs_are_told(kuhn, visit):
    page = visit(kuhn)
    assert page.locator("#play .card").count() == 2 and page.locator("#play .back").count() == 1
    page.locator("#play .choices button").first.focus()
    page.keyboard.press("Enter")
    assert "You: check" in text(page, "#play .log")
    logs = played(page, 80, -1)
    for log in logs:
        assert re.search(r"[Yy]ou held the \w+", log) and re.search(r"layer \d held the \w+", log)
        is_bluff = "You: bet" in log and "ou held the Jack" in log
        assert ("Your “bet 1” was a bluff" in log) == is_bluff
    assert any("Player 0's “bet 1” was a bluff" in log for log in logs)
    assert page.locator("#play .back").count() == 0


def test_mistakes_and_luck_add_up_to_the_winnings(kuhn, visit):
    page = visit(kuhn, color_scheme="dark")
    page.select_option("#play select", "2")
    logs = played(page, 80, 0)  # The reader always checks or folds.
    costs = sum(map(float, re.findall(r"mistake costs ([\d.]+)", " ".join(logs))))
    folded_kings = [log for log in logs if "holding the King, facing a bet" in log]
    assert all("mistake costs 3 chips" in log for log in folded_kings)
    par, skill, luck, won = numbers(page, "#play td")
    assert folded_kings and skill == pytest.approx(-costs, abs=0.02)
    assert par + skill + luck == pytest.approx(won, abs=0.02)
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == "rgb(21, 25, 28)"


def test_labels_stay_text_and_what_does_not_apply_is_left_out(visit):
    names = '"</script><img src=x onerror=alert(1)>" "{{ 7*7 }} &amp;"'
    efg(f'p "" 1 1 "<h1>x" {{ {names} }} 0 t "" 1 "" {{ 1 -1 }} t "" 2 "" {{ 0 0 }}')
    page = visit(written(str(Path("game.efg").resolve())))
    said = text(page, "#play")
    assert "<img src=x onerror=alert(1)>" in said and "{{ 7*7 }} &amp;" in said
    assert text(page, "h1") == "g" and "game.efg" in text(page, ".note")
    assert not page.locator("img, #bluffs, #variants").count()


def test_a_users_game_has_its_title_its_players_and_the_moves_that_were_seen(visit):
    Path("own.efg").write_text(
        'EFG 2 R "Red or black" { "Ann" "Bob" }\n'
        'c "" 1 "" { "red" 1/2 "black" 1/2 } 0\n'
        + "".join(
            f'p "" 1 {card} "" {{ "push" "stop" }} 0 p "" 2 1 "" {{ "meet" "quit" }} 0 '
            f't "" {card} "" {{ {won} {-won} }} t "" 3 "" {{ 1 -1 }} t "" 4 "" {{ -1 1 }}\n'
            for card, won in ((1, 2), (2, -2))
        )
    )
    page = visit(written("own.efg"))
    assert text(page, "h1") == "Red or black" and "infoset" not in text(page, "main")
    assert "Bob, after an unseen move by chance → Ann: push" in text(page, "#strategy")
    assert "+1/3 points to Ann" in text(page, "#strategy")
    assert "Your turn, after chance: " in played(page, 1, 0)[0]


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


@pytest.mark.slow
def test_the_page_is_opened_and_replaces_no_one_elses_file(monkeypatch):
    monkeypatch.setattr("webbrowser.open", (opened := []).append)
    Path("coin-toss.html").write_text("mine")
    for _ in range(2):
        command.explore(f"{ROOT}/configs/casino.py:coin_toss")
    assert opened == [Path("coin-toss-2.html").resolve().as_uri()] * 2
    assert Path("coin-toss.html").read_text() == "mine"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "vary", "expected"),
    [
        ("akq", ["bet=5:20", "ante=5:20"], "Call: 1/4 × (+20) + 3/4 × (-20) = -10"),
        ("von_neumann(50)", [], "0 to 0.1: bet 0.1 to 0.7: check 0.7 to 1: bet"),
        ("von_neumann(400)", ["bet=5:20"], "too many histories"),
        ("leduc", [], "worth -0.08561"),
        ("clairvoyance", ["bets=0.5:2"], "Calling 1/2 of the time with the bluff-catcher"),
        ("clairvoyance", [], "holding the bluff-catcher. You face"),
        ("kuhn(cards=5, bet=0.5)", ["bet=0.5:1"], "holds the 9 is 1/4. So with that hand"),
        ("kuhn(players=3)", [], "need not get there"),
        ("goofspiel(3)", [], "after “bid 3 and won”"),
        ("matrix([[1, -1], [-1, 2]])", [], "worth +1/5"),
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
    for log in played(page, 40, -1) if page.locator("#play").count() else []:
        for move, mix in re.findall(r"You: (.*?)\. That mistake .*? plays (.*)", log):
            assert f"{move} (" not in mix
    if game == "von_neumann(50)":
        assert "makes this bluff with every hand below 0.1" in text(page, "#bluffs")
        assert "0.4 fold, worth -10 call, worth -10" in text(page, "#cutoffs")
