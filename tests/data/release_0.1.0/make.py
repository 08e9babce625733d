"""How these files were made, in this folder, with commit cc4f0a5. It runs on no other."""

import json
import pickle
import shutil
import tempfile
from pathlib import Path

import jax
import numpy as np

import kuhn_jax as kj
from kuhn_jax.solvers.tiles import Tile
from kuhn_jax.sweep.worker import Worker

kj.run_sweep("finished.yaml", "finished", report=False)
for shard in ("0/3", "2/3"):
    kj.run_sweep("sharded.yaml", "sharded", shard=shard)

with tempfile.TemporaryDirectory() as folder:
    unbroken = kj.run_sweep("stopped.yaml", folder, report=False).runs
expected = {"unbroken": dict(zip(unbroken.run_id, unbroken.nash_conv))}


class StopAfterOneLaunch:
    asked = 0

    def is_set(self):
        self.asked += 1
        return self.asked > 1


def launch(tile, launch=Tile.launch):
    tile._stride = 12
    launch(tile)


def run(worker, chunk, run=Worker.run):
    run(Worker(worker.store, worker.settings, worker.device, StopAfterOneLaunch()), chunk)


originals, Tile.launch, Worker.run = (Tile.launch, Worker.run), launch, run
kj.run_sweep("stopped.yaml", "stopped", report=False)
Tile.launch, Worker.run = originals

game = kj.games.leduc(ranks=2, max_raises=1)
solution = kj.solve(game, iterations=50)
for suffix in ("csv", "json", "parquet"):
    kj.save_policy(game, solution.policy, f"policy.{suffix}")
expected["policy"] = float(solution.nash_conv)

jax.config.update("jax_enable_x64", True)
cases = [("kuhn(bet=[0.6, 1.3])", name) for name in kj.solvers.REGISTRY]
others = ("leduc(2, max_raises=1)", "liars_dice(2)", "matrix([[2, -1], [-1, 1]])", "pennies.efg")
cases += [(name, "dcfr") for name in (*others, "kuhn(players=3)")]
games = {name: kj.load_game(name) for name, _ in cases}
stored, expected["continued"] = {}, {}
for name, method in cases:
    solver = getattr(kj.solvers, method)(init="random")
    solution = kj.solve(games[name], solver, 12, horizon=30)
    stored[name, method] = games[name], solver, solution
    further = kj.solve(games[name], solver, 18, state=solution.state)
    expected["continued"][f"{name} {method}"] = np.asarray(further.nash_conv).tolist()
Path("solutions.pickle").write_bytes(pickle.dumps(stored))
Path("expected.json").write_text(json.dumps(expected, indent=1) + "\n")
shutil.rmtree("__pycache__", ignore_errors=True)
