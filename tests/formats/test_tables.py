import csv
import json
import types
from pathlib import Path

import chex
import numpy as np
import pandas as pd
import psutil
import pytest

import kuhn_jax as kj
from kuhn_jax.games import Decision, Terminal
from tests.helpers import random_policy

pytestmark = pytest.mark.usefixtures("x64")
CLEAN = (
    "player,infoset,action,probability\n0,start,row 0,0.25\n0,start,row 1,0.75\n1,start,column "
    "0,1\n"
)


def read(text, encoding="utf-8"):
    Path("policy.csv").write_bytes(text.encode(encoding))
    return [
        own.tolist()
        for own in kj.policy_from_table(kj.games.matrix([[1, 2], [3, 4]]), "policy.csv")
    ]


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
@pytest.mark.parametrize(
    ("name", "batch"), [("leduc", ()), ("liars_dice(2)", (2, 3)), ("von_neumann(5)", ())]
)
def test_round_trip(name, batch, suffix):
    policy = random_policy(game := kj.load_game(name), 0, batch)
    kj.save_policy(game, policy, f"policy.{suffix}")
    chex.assert_trees_all_close(
        list(kj.policy_from_table(game, f"policy.{suffix}")), policy, atol=1e-15
    )


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r\n"),
        "\ufeff" + CLEAN.upper(),
        CLEAN.replace("0.25", "1/4").replace("0.75", "75.0 %"),
        CLEAN.replace("0.25", '"0,25"').replace(",s", ", s"),
        "My policy\n# made by hand\n" + CLEAN + "#end\n",
        CLEAN.replace("\n1,", "\nplayer,infoset,action,probability\n1,"),
        CLEAN.replace(",start,", ', "start", '),
        CLEAN.replace("y\n", "y,note\n").replace("75\n", "75,a;b|c\n"),
        "My policy,,,\n\n" + CLEAN.replace("\n", "\n,,,\n\n"),
    ],
)
def test_spreadsheet_forms(text):
    assert read(text) == read(text, "utf-16") == [[0.25, 0.75], [1, 0]]


def test_rounded_probabilities_are_rescaled():
    assert read(CLEAN.replace("0.25", "33.3%").replace("0.75", "2/3"))[0] == pytest.approx(
        [1 / 3, 2 / 3], abs=1e-3
    )


def test_poker_rows_need_no_infoset_column():
    policy = random_policy(game := kj.games.leduc(), 0)
    table = kj.policy_table(game, policy).drop(columns="infoset").sample(frac=1, random_state=0)
    chex.assert_trees_all_close(list(kj.policy_from_table(game, table)), policy)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            CLEAN.replace("0.25", "0.5").replace("0.75", "0.4"),
            "player 0's infoset 'start' sum to 0.9",
        ),
        (
            CLEAN.replace("1,start", "1,strat"),
            "line 4: unknown infoset of player 1 .from 0. 'strat'",
        ),
        (CLEAN.rpartition("1,start")[0], "player 1's infoset 'start' is missing"),
        (CLEAN.replace("row 1", "row 0"), "line 3: .* twice"),
        (CLEAN.replace("0.25", "0,25"), "line 2: more cells"),
        (CLEAN.replace("0.25", "-0.25"), "line 2: expected a probability"),
        (CLEAN.replace("0.25", "nan"), "line 2: expected a probability"),
        (CLEAN.replace("0.75", ""), "line 3: expected a probability"),
        (CLEAN.replace("row 1", "row 2"), "line 3: .*unknown action 'row 2'"),
        ("Title\n\n" + CLEAN.replace("\n1,", "\n\n2,"), "line 7: there is no player 2"),
        (CLEAN.replace("row 1", '"row 1'), "never closed"),
        (CLEAN.replace("action", "move"), "no header"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(ValueError, match=message):
        read(text)


def test_labels_stay_text_in_a_spreadsheet():
    labels = ["=1+1", "'=1+1", "@x", "1-2", "007", "TRUE", "plain", "Plain"]
    game = kj.games.from_rules(lambda h: Terminal([0]) if h else Decision(0, labels), 1)
    kj.save_policy(game, policy := random_policy(game, 0), "policy.csv")
    written = [row["action"] for row in csv.DictReader(Path("policy.csv").read_text().splitlines())]
    assert written == ["'" + label for label in labels[:-2]] + labels[-2:]
    for source in ("policy.csv", kj.policy_table(game, policy)):
        chex.assert_trees_all_close(list(kj.policy_from_table(game, source)), policy)


def test_other_programs_read_the_files_as_the_table():
    labels = ["a, b", 'say "hi"', "größe", "x;y|z", "back\\slash"]
    game = kj.games.from_rules(lambda h: Terminal([0]) if h else Decision(0, labels), 1)
    policy = [np.array([[1, 0, 0, 0, 0], [1e-9, 0.1, 0.2, 0.3, 0.4 - 1e-9]])]
    table = kj.policy_table(game, policy)
    for suffix in ("csv", "json", "parquet"):
        kj.save_policy(game, policy, f"policy.{suffix}")
        chex.assert_trees_all_close(list(kj.policy_from_table(game, f"policy.{suffix}")), policy)

    compared = ["batch_0", "player", "infoset", "action", "probability"]
    from_csv = pd.read_csv("policy.csv")
    from_json = pd.DataFrame(json.loads(Path("policy.json").read_text()))
    for other in (from_csv, from_json, pd.read_parquet("policy.parquet")):
        pd.testing.assert_frame_equal(other[compared], table[compared], rtol=1e-14, atol=0)
    assert pd.read_parquet("policy.parquet").hand.dtype == table.hand.dtype


@pytest.mark.parametrize(
    "edit",
    [
        lambda table: table.astype({"infoset": "category", "action": "category"}),
        lambda table: table.set_index(["player", "infoset"]),
        lambda table: table.assign(infoset=table.infoset.str.lower()),
        lambda table: table.assign(infoset=table.infoset.where(table.index % 2 == 0)),
        lambda table: table.assign(probability=["1/2", 0.5, "50%"] * 8, player=1.0 * table.player),
        lambda table: table.assign(notes=[[1, "a"], None] * 12),
        lambda table: table.to_dict("records"),
    ],
)
def test_edited_frames(edit):
    game = kj.games.kuhn()
    table = edit(kj.policy_table(game, kj.uniform_policy(game)))
    assert [own.tolist() for own in kj.policy_from_table(game, table)] == [[0.5] * 12] * 2


def test_a_batch_must_be_whole():
    game = kj.games.kuhn()
    table = kj.policy_table(game, random_policy(game, 0, (3,)))
    with pytest.raises(kj.InputError, match="player 0's infoset 'J' is missing, and 5 more"):
        kj.policy_from_table(game, table.query("batch_0 != 1"))
    with pytest.raises(kj.InputError, match="members of the batch .* are missing"):
        kj.policy_from_table(game, table.assign(batch_0=10**15))


def test_a_table_that_cannot_fit_is_refused_at_once(monkeypatch):
    game = kj.games.kuhn()
    policy = [np.broadcast_to(0.5, (10**9, 12))] * 2
    with pytest.raises(kj.InputError, match=r"24,000,000,000 rows needs about .*\.npz"):
        kj.save_policy(game, policy, "policy.csv")

    Path("policy.csv").write_text("\n" * 10**7)
    monkeypatch.setattr(
        psutil, "virtual_memory", lambda: types.SimpleNamespace(total=0, available=0)
    )
    with pytest.raises(kj.InputError, match=r"policy.csv: reading it needs about .*\.npz"):
        kj.policy_from_table(game, "policy.csv")
