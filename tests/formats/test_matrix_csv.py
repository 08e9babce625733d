from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj


def loaded(text, name="game.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return kj.load_game(name)


@pytest.mark.parametrize(
    "text",
    [
        "2,-1\n-1.5,1",
        "2;-1\r\n-1,5;1\r\n;\r\n",
        "2\t−1\n-3/2\t+1\n",
        ",L,R\nU,2,-1\nD,-1.5,1\n",
        "L,R\n2,-1\n-1.5,1\n",
        "U,2,-1\nD,-1.5,1\n",
        ",0,1\n0,2,-1\n1,-1.5,1\n",
        "My game,,,\n,,,\n,row/column,1,2\n,U,2,-1\n,D,-1.5,1\nA note,,,\n",
        '"(2, -2)","-1, 1"\n"(-1.5,1.5)","(1; -1)"\n',
    ],
)
def test_spellings(text):
    game = loaded(text)
    np.testing.assert_allclose(kj.solve_exact(game).policy[0], [5 / 11, 6 / 11], atol=1e-6)


def test_labels_and_pairs():
    game = loaded(',quiet,talk\nquiet,"(3, 3)","(0, 5)"\ntalk,"(5, 0)","(1, 1)"\n')
    table = kj.policy_table(game, kj.equilibria(game)[0])
    assert table.query("probability == 1").action.tolist() == ["talk", "talk"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2,-1\n-1\n3,4\n", "line 2: a cell is empty"),
        ("2,-1\n-1,x\n", "line 2: 'x' is not a payoff"),
        ("2,-1\nx,1\n", "line 2: 'x' is not a payoff"),
        ('"3,1",0\n0,1\n', "decimal point, or a pair"),
        ("1.000;2\n3;4\n", "may be in thousands"),
        ('"(3, 1)",0\n0,1\n', "every cell a pair"),
        ("a,b\nc,d\n", "found no payoffs"),
        ("#DIV/0!,2\n3,4\n", "line 1: '#DIV/0!' is not a payoff"),
        (",2,5\n3,4,1\n", "corner of labels"),
        (",L,R\nU,1,2\nTotal,1,2\n", "'Total' would be a strategy"),
        ("", "found no payoffs"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(ValueError, match=message):
        loaded(text)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"unknown game format '.dat'.*\.efg, \.nfg, \.csv"):
        loaded("1 2\n3 4\n", "game.dat")
