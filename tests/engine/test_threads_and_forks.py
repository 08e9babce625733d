"""Solving from several threads, and in a process that was forked."""

import os
import subprocess
import sys
import textwrap

import pytest

RIVER = 'kj.games.holdem("Qd8s6h3c2d", "any", "any", 80, 800, bet_sizes=["50%"], raises=0)'

FORKING = f"""
import multiprocessing
import kuhn_jax as kj

def in_a_fork(function):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return pool.apply_async(function).get(timeout=300)
        except RuntimeError as error:
            return str(error)

def river():
    return float(kj.solve({RIVER}, iterations=2).value)

def value():
    return float(kj.game_value(kj.games.kuhn()))
"""

can_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="this platform cannot fork")


def check_in_a_new_process(*parts):
    script = "\n".join(map(textwrap.dedent, parts))
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
@can_fork
def test_a_fork_works_until_jax_has_started_and_then_says_to_spawn():
    script = """
        def earlier_value():
            return float(kj.game_value(earlier))

        def earlier_solve():
            return float(kj.solve(earlier).value)

        assert abs(in_a_fork(value) + 1 / 18) < 1e-6
        earlier = kj.games.kuhn()
        earlier_value()
        for function in (river, value, earlier_value, earlier_solve):
            assert "spawn" in in_a_fork(function), function
    """
    check_in_a_new_process(FORKING, script)


@pytest.mark.slow
@can_fork
def test_a_river_is_solved_in_a_fork_before_jax_has_started():
    check_in_a_new_process(FORKING, "assert in_a_fork(river) == river()")


@pytest.mark.slow
def test_threads_that_load_the_same_loops_at_once():
    script = f"""
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import kuhn_jax as kj

        together = threading.Barrier(2)

        def value(game, solver):
            together.wait()
            return float(kj.solve(game, solver, 2, engine="fused").value)

        solvers = [kj.solvers.cfr_plus(), kj.solvers.pcfr_plus()]
        for game in ({RIVER}, kj.games.goofspiel(5)):
            with ThreadPoolExecutor(2) as pool:
                found = list(pool.map(value, [game, game], solvers))
            assert found == [kj.solve(game, x, 2, engine="fused").value for x in solvers]
    """
    check_in_a_new_process(script)
