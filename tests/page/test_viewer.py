"""The hold'em viewer, written by its command and used in a real browser."""

import re
from pathlib import Path

import jax
import pytest

from kuhn_jax.cli.commands import explore as command

POLAR = "oop_range: 'KK,33', ip_range: QQ, pot: 100, stack: 100, bet_sizes: [1]"


def written(game, *vary, output="page.html", lock=None):
    with jax.enable_x64(False):
        command.explore(game, list(vary), Path(output), False, lock)
    return Path(output)


def text(page, selector):
    return " ".join(" ".join(page.locator(selector).all_inner_texts()).replace("−", "-").split())


def numbers(page, selector):
    return [float(x) for x in re.findall(r"-?\d+\.?\d*(?:e-?\d+)?", text(page, selector))]


def press(page, selector, *keys):
    for key in keys:
        page.locator(selector).first.press(key)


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
