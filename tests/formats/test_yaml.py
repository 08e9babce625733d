"""What YAML makes of the things that people type, in spots, locks and configs."""

from pathlib import Path

import chex
import pytest

import kuhn_jax as kj

SPOT = {"board": "Qd8s6h3c2d", "oop_range": "QQ,JTs", "ip_range": "99", "pot": 80, "stack": 800}
TURN = {"board": "Qd8s6h3c"}


def from_file(text):
    Path("spot.yaml").write_text(text)
    return kj.load_game("spot.yaml")


def assert_same_game(game, expected):
    assert game.shape == expected.shape
    chex.assert_trees_all_equal(dict(game.numbers), dict(expected.numbers))


@pytest.mark.parametrize(
    ("key", "typed", "meant"),
    [
        ("oop_range", "22", "22"),
        ("oop_range", "99-66", "99-66"),
        ("oop_range", "99,88", "99,88"),
        ("oop_range", "AKs:0.25, 54", "AKs:0.25, 54"),
        ("oop_range", '"[25%]AKs[/25%],QQ"', "AKs:0.25,QQ"),
        ("board", "2d 3c 6h 8s Qd", "2d3c6h8sQd"),
        ("bet_sizes", "[1/4, 2e, 2e200%]", [0.25, "2e", "2e200%"]),
        ("bet_sizes", "2e200%", ["2e200%"]),
        ("stack", "1e3", 1000),
        ("stack", "1_000", 1000),
        ("stack", "'1000'", 1000),
        ("stack", "0100", 100),
        ("rake", "1e-3", 0.001),
        ("rake", "5%", 0.05),
        ("donk", "no", False),
        ("donk", "Off", False),
    ],
)
def test_typed_values(key, typed, meant):
    base = SPOT | TURN if key == "donk" else SPOT
    text = "".join(f"{name}: {value}\n" for name, value in (base | {key: typed}).items())
    assert_same_game(from_file(text), kj.games.holdem(**base | {key: meant}))


def test_sizes_need_no_quotes_in_a_name():
    game = kj.load_game("holdem('Qd8s6h3c2d', QQ, '99', 80, 800, [25%, 2e, 2e200%])")
    sizes = ["25%", "2e", "2e200%"]
    assert_same_game(game, kj.games.holdem("Qd8s6h3c2d", "QQ", "99", 80, 800, sizes))


def test_a_mappings_own_keys_win_over_merged_ones():
    game = from_file("<<: [{bet: 2, ante: 3}, {ante: 4, cards: 5}]\nname: kuhn\nbet: 1/2\n")
    assert_same_game(game, kj.games.kuhn(cards=5, ante=3, bet=0.5))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bet: 1\nbet: 2", "line 3: .*duplicate key 'bet', first at line 2"),
        ("<<: {ante: 2}\nbet: 1\nbet: 2", "line 4: .*duplicate key 'bet', first at line 3"),
        ("<<: 3", "line 2: .*merging"),
        ("<<:\n  bet: -1", "line 3: bet must be greater than 0"),
        ("bet: 2025-01-31", "line 2: bet must be a number"),
        ("bet: 1:30", "line 2: bet must be a number"),
        ("bet: 0,5", "line 2: 0,5 has a comma in a number"),
        ("cards: 1.000", "line 2: .*may mean 1 or 1000"),
        ("bet: !!python/name:os.getcwd ''", "line 2: not valid YAML"),
        ("bet: !!int one", "line 2: not valid YAML"),
        ("*: bet", r"put quotes around text that starts with \*"),
        ("[a, b]: 1", "line 2: a key must be text"),
        ("bet: 1\n\x07", "line 3: not valid YAML"),
        ("bet: 1\n---\nbet: 2", "line 3: not valid YAML"),
    ],
)
def test_mistakes_keep_their_line(text, message):
    with pytest.raises(kj.InputError, match=message):
        from_file(f"name: kuhn\n{text}\n")
