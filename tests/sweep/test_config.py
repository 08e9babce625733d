import contextlib
from pathlib import Path

import jsonschema
import pytest
from ruamel.yaml import YAML

from kuhn_jax.sweep.config.model import load_config
from kuhn_jax.sweep.config.schema import json_schema
from kuhn_jax.sweep.plan.grid import Grid, Shard
from tests.helpers import ROOT

SCHEMA = json_schema()
CLEAN = """\
iterations: 10000
games:
  - name: kuhn
    bet: [0.001, 0.5]
solvers:
  - name: cfr_plus
"""


def grid(text, *overrides, encoding="utf-8"):
    Path("c.yaml").write_bytes(text.encode(encoding))
    return Grid(*load_config("c.yaml", overrides=overrides))


def ids(text, *overrides, **options):
    return grid(text, *overrides, **options).ids(Shard()).tolist()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("10000", "10_000"),
        ("10000", "1e4"),
        ("0.001", "1e-3"),
        ("0.5", "1/2, 0.50, '0.5'"),
        ("cfr_plus", "CFR+"),
        ("kuhn", "Kuhn"),
        ("kuhn", "kuhn(cards=3.0)"),
        ("\n", "  # note\r\n"),
        ("iterations", "\ufeffiterations"),
        ("kuhn\n", "kuhn\n    ante: 1\n    players: [2, 2.0]\n    weights: null\n"),
        ("- name: cfr_plus", "- {name: cfr_plus, init: Uniform}\n  - cfr_plus"),
        ("[0.001, 0.5]", "{from: 0.001, to: 0.5, steps: 2, log: yes}"),
        ("[0.001, 0.5]", "[0.001, 0.5]\n    cards: [3, 3]\n    paired: [bet, cards]"),
        ("[0.001, 0.5]", "0.5\n  - {name: kuhn, bet: [0.5, 0.001]}"),
        ("games:", "save: []\nanalyses: [exact]\noutput: elsewhere\nseeds: [0]\ngames:"),
    ],
)
def test_spellings_of_the_same_runs(old, new):
    assert ids(CLEAN.replace(old, new)) == ids(CLEAN) == ids(CLEAN, encoding="utf-16")


@pytest.mark.parametrize(
    "change",
    [
        "iterations=1",
        "dtype=float64",
        "seeds=[1]",
        "target_exploitability=0.1",
        "games.kuhn.ante=2",
        "solvers.0.name=cfr",
    ],
)
def test_what_decides_a_result_changes_its_id(change):
    assert not set(ids(CLEAN, change)) & set(ids(CLEAN))


def test_axes():
    assert grid(CLEAN, "games.0.cards={from: 3, to: 6}", "seeds=5").runs == 2 * 4 * 5
    assert grid(CLEAN, "games.0.weights=[1, 2, 3]").runs == 2
    assert grid(CLEAN, "games.0.weights=[[1, 2, 3], [1, 1, 2]]").runs == 4
    assert grid(CLEAN, "games.0.ante=[1, 2]", "games.0.paired=[ante, bet]").runs == 2
    assert ids(CLEAN, "games.0.bet={from: 0.1, to: 0.5, steps: 5}") == ids(
        CLEAN, "games.0.bet=[0.1, 0.2, 0.3, 0.4, 0.5]"
    )
    assert len(grid(CLEAN, "solvers=[dcfr, {name: dcfr, alpha: [1, 2], gamma: 3}]").groups) == 1
    assert len(grid(CLEAN, "solvers=[cfr, cfr_plus, linear_cfr, dcfr]").groups) == 4


def test_shards_partition_the_runs_and_keep_shared_solves_whole():
    whole = grid(CLEAN, "games.0.bet={from: 1, to: 2, steps: 50}", "seeds=4")
    shards = [whole.ids(Shard(k, 3)).tolist() for k in range(3)]
    assert sorted(run for shard in shards for run in shard) == whole.ids(Shard()).tolist()
    assert all(shard and len(shard) % 4 == 0 for shard in shards)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("iterations", "iteration", "line 1: unknown key 'iteration'; did you mean 'iterations'"),
        ("10000", "0", "line 1: iterations must be at least 1"),
        ("10000", "10.000", "line 1: iterations is written 10.000, which may mean 10 or 10000"),
        ("10000", "[1,000, 5,000]", "line 1: .*no separator"),
        ("bet: [0.001, 0.5]", "cards: {from: 3, to: 1.000}", "line 4: .*may mean 1 or 1000"),
        ("games:", "metrics: [exploit]\ngames:", "line 2: unknown metric 'exploit'"),
        ("games:", "metrics: {seed: last_exploitability}\ngames:", "line 2: .*column is taken"),
        ("games:", "metrics: kuhn_jax:expected_value\ngames:", "line 2: .*must give one number"),
        ("kuhn", "khun", "line 3: unknown game 'khun'; did you mean 'kuhn'"),
        ("kuhn", "missing.efg", "line 4: unknown missing.efg parameter"),
        ("cfr_plus", "cfr_pluss", "line 6: .*did you mean 'cfr_plus'"),
        ("bet:", "bets:", "line 4: .*did you mean 'bet'"),
        ("0.5", "-1", "line 4: bet must be greater than 0, not -1"),
        ("0.5", ".nan", "line 4: bet must be a finite number"),
        ("0.5", "big", "line 4: bet must be a number"),
        ("bet: [0.001, 0.5]", "cards: [3, 1]", "line 4: cards must be at least 2"),
        ("bet: [0.001, 0.5]", "cards: 3:13", "line 4: cards must be one whole number"),
        ("[0.001, 0.5]", "[]", "line 4: bet is an empty list"),
        ("[0.001, 0.5]", "0,5", "line 4: .*decimal point"),
        ("[0.001, 0.5]", "[1,5, 2,5]", "line 4: .*decimal point"),
        ("[0.001, 0.5]", "{from: 0,5, to: 2, steps: 3}", "line 4: .*decimal point"),
        ("[0.001, 0.5]", "{from: 1, to: 2}", "line 4: .*needs `steps`"),
        (
            "[0.001, 0.5]",
            "[1, 2]\n    ante: 1\n    paired: [bet, ante]",
            "line 6: .*bet has 2, ante has 1",
        ),
        ("    bet", "\tbet", "line 4: a tab"),
        (
            "solvers:",
            "iterations: 5\nsolvers:",
            "line 5: duplicate key 'iterations', first at line 1",
        ),
        ("0.5]", "0.5", "line 5: not valid YAML"),
        ("[0.001, 0.5]", "&a [*a]", "contains itself"),
        (
            "[0.001, 0.5]",
            "{from: 1, to: 2, steps: 1e5}\n    ante: {from: 1, to: 2, steps: 1e5}",
            "limit is 100,000,000",
        ),
    ],
)
def test_mistakes_name_the_file_the_line_and_the_cause(old, new, message):
    with pytest.raises(ValueError, match=f"^c.yaml, .*{message}"):
        grid(CLEAN.replace(old, new))


@pytest.mark.parametrize(
    "override", ["iterations", "iterations=many", "games.leduc.bet=1", "games.0.bet=0"]
)
def test_a_bad_override_is_named(override):
    with pytest.raises(ValueError, match=f"^--set {override}: "):
        grid(CLEAN, override)


@pytest.mark.parametrize(
    "path",
    [*sorted((ROOT / "configs").glob("*.yaml")), ROOT / "kuhn_jax/cli/starter.yaml"],
    ids=lambda p: p.name,
)
def test_shipped_configs_are_valid(path):
    jsonschema.validate(YAML(typ="safe").load(path), SCHEMA)
    config, file = load_config(path)
    if path.stem != "landscape":  # Its trees take long to build, so only the slow test does that.
        assert Grid(config, file).runs >= (5000 if path.stem == "grid" else 1)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ("games: kuhn", True),
        ("games: {name: kuhn, bet: '1/3'}\nsolvers: CFR+", True),
        ("games: [kuhn]\nanalyses: Exact\ndtype: FLOAT64\nsave: {state: true}", True),
        ("games: [{name: kuhn, weights: [[1, 2, 3]]}]\nseeds: {from: 1, to: 3}", True),
        ("games: kuhn\niterations: [10, 1e3]\ncheckpoints: 5\nmetrics: last_exploitability", True),
        ("games: [{name: kuhn, bets: 1}]", False),
        ("games: [{name: kuhn, bet: big}]", False),
        ("games: [{bet: 1}]", False),
        ("games: kuhn\nseeds: {from: 1, too: 3}", False),
        ("games: kuhn\ndtype: float16", False),
        ("game: kuhn", False),
        ("solvers: cfr", False),
    ],
)
def test_the_schema_and_the_loader_agree(text, is_valid):
    assert jsonschema.Draft202012Validator(SCHEMA).is_valid(YAML(typ="safe").load(text)) == is_valid
    with contextlib.nullcontext() if is_valid else pytest.raises(ValueError, match="^c.yaml"):
        grid(text)


def test_commas_between_whole_numbers_need_no_spaces():
    assert ids(CLEAN + "seeds: [3,4, 5]") == ids(CLEAN + "seeds: [3, 4, 5]")
    assert grid(CLEAN.replace("bet: [0.001, 0.5]", "cards: [3,4, 5]")).runs == 3


def test_checkpoints_are_part_of_an_id_only_with_a_target():
    assert ids(CLEAN, "checkpoints=[5]", "metrics=last_exploitability") == ids(CLEAN)
    short = CLEAN.replace("10000", "4") + "target_exploitability: 0.1"
    assert ids(short, "checkpoints=[1, 2, 3, 9]") == ids(short) != ids(short, "checkpoints=[2]")
