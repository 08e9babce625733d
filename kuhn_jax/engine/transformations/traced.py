"""Runs under `jit`, `vmap` or `grad`: all at once, as one JAX operation."""

import jax
import jax.numpy as jnp
import numpy as np

from kuhn_jax.compiler import closures
from kuhn_jax.engine import devices, xla
from kuhn_jax.engine.choice import Target, kernel_form
from kuhn_jax.engine.run_data import Carry, Record
from kuhn_jax.engine.runs import Runs
from kuhn_jax.engine.schedule import Legs, Measurements, legs_through
from kuhn_jax.engine.tiles import Outcome, Solved
from kuhn_jax.engine.transformations import primitives


def solve_traced(runs: Runs, when: Measurements, wanted: str, truncate: int | None) -> Solved:
    """Derivatives flow through the last `truncate` iterations, or through all of them."""
    traced = runs.traced_solver
    iterations = when.iterations
    measured = when.measured
    target = Target.of(wanted, devices.default_device())
    form = kernel_form(target, traced, len(runs), iterations)
    inputs = [*closures.for_all_runs(traced.captured, len(runs)), *runs.inputs]
    records: list[list[jax.Array]] = []

    def advance(inputs: list, carry: list, legs: Legs) -> primitives.Results:
        found = primitives.run(traced.open_loop, inputs, carry, legs, form, target)
        records.append([record[:, : legs.measured.sum()] for record in found.records])
        return found

    carry = _first_carry(runs)
    # The first iterations may be run apart, with no derivative flowing through them.
    skipped = 0 if truncate is None else max(iterations - truncate, 0)
    if skipped:
        early = measured[measured < skipped]
        legs = legs_through(np.append(early, skipped), early, 0)
        carry = advance(*jax.lax.stop_gradient((inputs, carry)), legs).carry
    late = measured[measured >= skipped]
    found = advance(inputs, carry, legs_through(late, late, skipped))

    history = Record.of(jnp.concatenate(parts, axis=1) for parts in zip(*records))
    if len(measured) > len(when.checkpoints):
        history = history.columns(np.searchsorted(measured, when.checkpoints))
    outcome = Outcome(Carry.of(found.carry).state, history, found.finals)
    return Solved(outcome, Record.of(found.last), "fused" if form else "xla")


def _first_carry(runs: Runs) -> list:
    frozen = jnp.zeros(len(runs), bool)
    if runs.resumed:
        return [*runs.resumed, frozen]
    state = xla.for_each_run(runs.start.function.trace, [*runs.inputs, runs.keys])
    return Carry(state, jnp.zeros(len(runs), np.int32), frozen).arrays
