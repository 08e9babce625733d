"""Reference data, small games, and slow but obvious ways to evaluate them."""

import io
import json
import pickle
import random
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np

import kuhn_jax as kj
from kuhn_jax.games import Chance, Decision, Terminal

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"
OPENSPIEL = json.loads((DATA / "openspiel.json").read_text())["games"]
COMMAND = [sys.executable, "-m", "kuhn_jax"]


def command(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=600, **options
    )


def assert_identical(found, expected):
    """Two pytrees have the same classes, and arrays of the same shapes, dtypes and values."""
    assert jax.tree.structure(found) == jax.tree.structure(expected)
    for own, theirs in zip(jax.tree.leaves(found), jax.tree.leaves(expected)):
        if isinstance(theirs, jax.Array) and jax.dtypes.issubdtype(
            theirs.dtype, jax.dtypes.prng_key
        ):
            own, theirs = jax.random.key_data(own), jax.random.key_data(theirs)
        np.testing.assert_array_equal(own, theirs, strict=True)


def our_names_in(pickled):
    """The classes and functions of the package that a pickle refers to."""
    names = set()

    class Watching(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Watching(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("kuhn_jax")}


def efg(body, players='"A" "B"'):
    Path("game.efg").write_text(f'EFG 2 R "g" {{ {players} }}\n{body}\n')
    return kj.load_game("game.efg")


def random_rules(seed, players=2, zero_sum=True, depth=4):
    """A random tree with perfect recall: players see their own moves and some of the others'."""

    def shape(history):
        public = tuple(move for move in history if move[0] != "hidden")
        generator = random.Random(f"{seed} {len(history)} {public}")
        mover = generator.randrange(-1, players)
        ends = len(history) == depth or (len(history) > 1 and generator.random() < 0.15)
        return (
            ends,
            mover,
            generator.choice(["hidden", "hidden", "shown"]),
            generator.choice([1, 2, 2, 3]),
        )

    def rules(history):
        ends, mover, kind, count = shape(history)
        generator = random.Random(f"{seed} {history}")
        if ends:
            payoffs = [generator.uniform(-1, 2) for _ in range(players)]
            return Terminal([*payoffs[:-1], -sum(payoffs[:-1])] if zero_sum else payoffs)
        moves = [(kind, mover, k) for k in range(count)]
        if mover < 0:
            weights = [generator.random() for _ in moves]
            return Chance({move: weight / sum(weights) for move, weight in zip(moves, weights)})
        return Decision(
            mover, moves, tuple(m if m[0] == "shown" or m[1] == mover else "?" for m in history)
        )

    return rules


def random_game(seed, players=2, zero_sum=True):
    return kj.games.from_rules(random_rules(seed, players, zero_sum), players)


def random_policy(game, seed, batch=(), pure=False):
    generator, policy = np.random.default_rng(seed), []
    for labels in game.shape.labels:
        draws = [generator.dirichlet(np.ones(len(actions)), batch) for actions in labels.actions]
        draws = [1.0 * (d == d.max(-1, keepdims=True)) if pure else d for d in draws]
        policy.append(np.concatenate([np.zeros((*batch, 0)), *draws], axis=-1))
    return policy


def outcomes(rules, game, policy, history=(), reach=1.0):
    """Each play's probability and payoffs, by recursion over the user's own rules."""
    node = rules(history)
    if isinstance(node, Terminal):
        return [(reach, np.array(node.payoffs))]
    if isinstance(node, Chance):
        moves = node.outcomes.items()
    else:
        labels = game.shape.labels[node.player]
        words = [" ".join(map(str, m)) if isinstance(m, tuple) else m for m in node.sees]
        rows = labels.row_infosets == labels.infosets.index(" ".join(words) or "start")
        moves = zip(node.actions, np.asarray(policy[node.player])[rows])
    return [
        end
        for move, p in moves
        for end in outcomes(rules, game, policy, (*history, move), reach * p)
    ]


@jax.jit
def figures_of_even_play(game):
    """Each player's value, and then NashConv."""
    policy = kj.uniform_policy(game)
    return jax.numpy.append(kj.expected_value(game, policy), kj.nash_conv(game, policy))


def kuhn_family(alpha):
    """Kuhn's equilibria, for alpha from 0 to 1/3."""
    aggressive = [[alpha, 0, 3 * alpha, 0, alpha + 1 / 3, 1], [1 / 3, 0, 1, 0, 1 / 3, 1]]
    return [np.array([[1 - p, p] for p in own]).ravel() for own in aggressive]


def kuhn_value(bet):
    return -bet * np.clip(np.minimum(bet, 2 - bet), 0, None) / (6 * (2 + bet))


def coin_game(prize=1.0, heads=0.5):
    """Player 0 sees a coin and names a side; player 1 believes or doubts."""

    def rules(history):
        if not history:
            return Chance({"heads": heads, "tails": 1 - heads})
        if len(history) == 1:
            return Decision(0, ["claim", "pass"])
        if history[1] == "pass":
            return Terminal([-0.5, 0.5])
        if len(history) == 2:
            return Decision(1, ["believe", "doubt"], sees="claim")
        won = 0.5 if history[2] == "believe" else prize if history[0] == "heads" else -1.5
        return Terminal([won, -won])

    return kj.games.from_rules(rules)
