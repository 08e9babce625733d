from pathlib import Path

import numpy as np
import pytest

import kuhn_jax as kj
from tests.helpers import random_policy

GRID = [[0, 0, 1], [0, 1, 2], [1, 0, 3], [1, 1, 4]]  # a matrix that resembles a long table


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
        ",2,-1,\n,-1.5,1,\n",
        '"(2, -2)", "(-1, 1)"\n"(-1.5, 1.5)", "(1, -1)"\n',
        "U,2,-1\nD,-1.5,1\n",
        ",0,1\n0,2,-1\n1,-1.5,1\n",
        "My game,,,\n,,,\n,row/column,1,2\n,U,2,-1\n,D,-1.5,1\nA note,,,\n",
        '"(2, -2)","-1, 1"\n"(-1.5,1.5)","(1; -1)"\n',
        "(2, -2),(-1, 1)\n(-1.5, 1.5),(1, -1)\n",
        "2,-2\t-1,1\n-1.5,1.5\t1,-1\n",
        "2,-1\r\r\n-1.5,1\r\r\n",
        "L,R\nU,2,-1\nD,-1.5,1\n",
        '"V1","V2"\n"1",2,-1\n"2",-1.5,1\n',
        '"V1" "V2"\n"1" 2 -1\n"2" -1.5 1\n',
        '"go left" "go right"\r\n"go up" 2 -1\r\n"go down" -1.5 1\r\n',
        "Unnamed: 0,L,R\n20,2,-1\n10,-1.5,1\n",
        ",min,max\nmin,2,-1\nmax,-1.5,1\n",
        "2 -2,-1 1\n-3/2 3/2,1 -1\n",
        ",L,R\n\nU,2,-1\n\nD,-1.5,1\nSource: Smith; 2020\n",
        ",Player 2,\n,L,R\nU,2,-1\nD,-1.5,1\n",
        ",Player 2,Bob\n,10,20\n10,2,-1\n20,-1.5,1\n",
        "# saved by numpy, 2 rows\n2.0e+00,-1.0e+00\n-1.5e+00,1.0e+00\n",
    ],
)
def test_spellings(text):
    game = loaded(text)
    np.testing.assert_allclose(kj.solve_exact(game).policy[0], [5 / 11, 6 / 11], atol=1e-6)


def test_labels_and_pairs():
    game = loaded(',quiet,talk\nquiet,"(3, 3)","(0, 5)"\ntalk,"(5, 0)","(1, 1)"\n')
    table = kj.policy_table(game, kj.equilibria(game)[0])
    assert table.query("probability == 1").action.tolist() == ["talk", "talk"]


def test_pairs_with_a_space_between():
    game = loaded(",hold,yield\nhold,0 0,7 2\nyield,2 7,6 6\n")
    paid = sorted(kj.expected_value(game, policy).tolist() for policy in kj.equilibria(game))
    np.testing.assert_allclose(paid, [[2, 7], [14 / 3, 14 / 3], [7, 2]], rtol=1e-5)


@pytest.mark.parametrize(
    ("text", "payoffs"),
    [
        ("Bid,L,R\n1,3,4\n2,5,2\n", [[3, 4], [5, 2]]),
        ("Price,cheap,dear\n0,3,4\n1,5,2\n", [[3, 4], [5, 2]]),
        (",L,R\n10,3,4\n20,5,2\n", [[3, 4], [5, 2]]),
        ("L,M,R\n1,3,4\n2,5,2\n", [[1, 3, 4], [2, 5, 2]]),
        ("Left,Middle,Right\n1,3,4\n2,5,2\n", [[1, 3, 4], [2, 5, 2]]),
        ("s1,1,2\ns2,3,4\ns3,5,2\n", [[1, 2], [3, 4], [5, 2]]),
        ("rock,paper,scissors\n0,-1,1\n1,0,-1\n-1,1,0\n", [[0, -1, 1], [1, 0, -1], [-1, 1, 0]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("0.0,1,2\n-3,-1,-2\n-2,-4,-1\n", [[0, 1, 2], [-3, -1, -2], [-2, -4, -1]]),
        ("1/2,1/3\n1/4,2/3\n", [[1 / 2, 1 / 3], [1 / 4, 2 / 3]]),
        ("1,05;2,5\n0,5;1,5\n", [[1.05, 2.5], [0.5, 1.5]]),
        (",A,B,C\na,0,0,1\nb,0,1,2\nc,1,0,3\nd,1,1,4\n", GRID),
        ("1,1,4\n1,0,3\n0,1,2\n0,0,1\n", GRID[::-1]),
        ("U,1,2\n", [[1, 2]]),
        ("3\n4\n", [[3], [4]]),
    ],
)
def test_which_numbers_are_payoffs(text, payoffs):
    game, expected = loaded(text), kj.games.matrix(payoffs)
    assert [len(own) for own in kj.uniform_policy(game)] == list(np.shape(payoffs))
    policy = tuple(random_policy(expected, 0))
    np.testing.assert_allclose(
        kj.expected_value(game, policy), kj.expected_value(expected, policy), atol=1e-6
    )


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
        ("4,4\t1,6\n6,1\t2,2\n", r"pairs as \(4, 4\), or decimals as 4\.4"),
        (";C;D\nC;3,3;0,5\nD;5,0;1,1\n", "line 2: .* may be pairs or decimals"),
        ('"3,3","0,5"\n"5,0","1,1"\n', "may be pairs or decimals"),
        ("4/4,1/6\n6/1,2/2\n", "may be pairs or fractions"),
        ("3|3,0|5\n5|0,1|1\n", "every cell a pair"),
        ("2 -1\n-1 1\n", "may be a pair or two cells"),
        ("1 500,2 500\n3 500,1 500\n", "may be in thousands"),
        ("1,000,2\n3,000,4\n", "'000' is not a payoff"),
        ("0,1,2\n-3,-1,-2\n-2,-4,-1\n", "first row counts up from 0"),
        ("0,-3,-1,-2\n1,-2,-4,-1\n", "first column counts up from 0"),
        ("Bid,L,R\n20,3,4\n10,5,2\n", "under 'Bid' may be labels or payoffs"),
        ("Price,cheap,dear\n5,3,4\n10,5,2\n", "under 'Price' may be labels or payoffs"),
        ("Bid,1,2\nU,3,4\nD,5,2\n", "beside 'Bid' may be labels or payoffs"),
        (",C,D\nC,3,3,0,5\nD,5,0,1,1\n", "line 1: some payoffs have no label.*in one cell"),
        (",C,C,D,D\nC,3,3,0,5\nD,5,0,1,1\n", "'C' appears twice"),
        ("3,0\n5,1\n\n3,5\n0,1\n", "line 3: an empty row .* two matrices"),
        ("C,3,0\nD,5,1\n,,\nC,3,5\nD,0,1\n", "line 3: an empty row"),
        ("C,3,0\nD,5,1\nC,3,5\nD,0,1\n", "line 3: the label 'C' appears twice"),
        ("3,0\n5,1\nPlayer 2\n3,5\n0,1\n", "line 3"),
        ("3,0,,3,5\n5,1,,0,1\n", "column 3 is empty"),
        (",L,R\nU,1,2\nM,3,4\nD,,\n", "line 4: a cell is empty"),
        (",L,R\nU,n/a,tbd\nD,1,2\n", "line 2: 'n/a' is not a payoff"),
        ("#N/A,#N/A\n1,2\n3,4\n", "line 1: '#N/A' is not a payoff"),
        (",L,R,Row min\nU,1,2,1\nD,4,3,3\n", "'Row min' would be a strategy"),
        (",L,R,min\nU,3,1,1\nD,2,4,2\n", "'min' would be a strategy"),
        (",L,R\nU,3,1\nD,2,4\nMax.,3,4\n", "line 4: 'Max.' would be a strategy"),
        (",L,R,rowMeans\nU,3,1,2\nD,2,4,3\n", "'rowMeans' would be a strategy"),
        (",L,R\nU,1 1/2,2 1/4\nD,3 1/2,1 3/4\n", r"pairs as \(1, 1/2\), or fractions as 3/2"),
        ("2,1/2\n-1 1/4,3\n", r"line 2: .* pairs as \(-1, 1/4\), or fractions as -5/4"),
        ("row,col,payoff\n0,0,1\n0,1,-1\n1,0,-1\n1,1,1\n", "long table"),
        ("a;b;u;v\n10;5;1;2\n20;5;3;4\n20;7;5;6\n10;7;7;8\n", "long table"),
        ("me,you,win\nU,L,1\nU,R,2\nD,L,3\nD,R,4\n", "long table"),
        (",i,j,x\n0,0,0,1\n1,0,1,2\n2,1,0,3\n3,1,1,4\n", "long table"),
        ("1,1,5\n1,2,6\n2,1,7\n2,2,8\n", "long table"),
        (",Unnamed: 0,0,1\n0,0,3,1\n1,1,2,4\n", "'Unnamed: 0' is what pandas calls.*index_col=0"),
        (",Unnamed: 0,L,R\n0,0,3,1\n1,1,2,4\n", "index_col=0"),
        ("L,R\n5,3,1\n2,2,4\n", "line 1"),
        ('1,2\n"3,4\n5,6\n', "never closed"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(ValueError, match=message):
        loaded(text)


def test_an_unknown_format_lists_the_known_ones():
    with pytest.raises(ValueError, match=r"unknown game format '.dat'.*\.efg, \.nfg, \.csv"):
        loaded("1 2\n3 4\n", "game.dat")
