"""Follow a curve of roots by its arc length, until its parameter first reaches a goal.

This is the predictor-corrector method of Allgower and Georg, *Numerical Continuation Methods*.
Each step moves along the tangent, and Newton's method then returns to the curve at a right angle.
The parameter is just one more coordinate, so the curve may fold back on itself.

A *point* is the unknowns followed by the parameter. Each coordinate x is measured in units of
1 + |x|, and a vector's size is its largest entry in those units. So a step of length 0.1 changes
small coordinates by up to 0.1, and large ones by up to 10%.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from kuhn_jax.autodiff.linear_systems import solve_each

MOST_STEPS = 5000
_FIRST_LENGTH = 0.2
_ROUGH_ACCURACY = 0.02


class Pace(NamedTuple):
    """How boldly a curve is followed.

    Attributes:
        longest: the greatest length of a step.
        turn: how much the tangent may change in one step.
        drift: how far Newton's method may move a point, as a share of the step's length.
        accuracy: how closely each point is put on the curve, as a share of the step's length.
        watches_crossings: whether to make sure that no step jumps to another curve nearby.
    """

    longest: float
    turn: float
    drift: float
    accuracy: float
    watches_crossings: bool


CAREFUL = Pace(longest=0.7, turn=0.3, drift=0.15, accuracy=1e-4, watches_crossings=True)
BOLD = Pace(longest=3.0, turn=2.0, drift=1.0, accuracy=0.01, watches_crossings=False)
"""For equations with one root at each parameter, where there is no other curve to jump to."""


class Problem(NamedTuple):
    """A curve to follow.

    Attributes:
        equations: a function of a point that is 0 on the curve, in the units of the unknowns.
        start: a point of the curve. It is left towards a larger parameter.
        goal: the parameter at which to stop.
        pace: `CAREFUL` or `BOLD`.
        iterations: the most that Newton's method may take in one step.
    """

    equations: Callable[[Array], Array]
    start: Array
    goal: Array
    pace: Pace
    iterations: Array


class End(NamedTuple):
    """Where the curve was left.

    Attributes:
        point: the last point that was found on the curve.
        correction: the last change that Newton's method asked for there, which estimates its error.
        arrived: whether that point is at the goal.
        steps: how many steps were tried.
    """

    point: Array
    correction: Array
    arrived: Array
    steps: Array


class _Heading(NamedTuple):
    """What the Jacobian says at a point of the curve.

    Attributes:
        tangent: the direction of travel, of size 1.
        orientation: the sign of the determinant of the Jacobian with the tangent as its last row.
            It stays the same around a fold, and changes where another curve crosses.
        sensitivity: how the curve would move if a fixed vector were added to the equations. It has
            a pole at a crossing, even where two at once leave the orientation as it was.
    """

    tangent: Array
    orientation: Array
    sensitivity: Array


class _Walk(NamedTuple):
    """The state between steps: the last point, the heading there, and the next step's length."""

    end: End
    heading: _Heading
    length: Array


class _Newton(NamedTuple):
    """The state of Newton's method.

    Attributes:
        correction: the change that the last iteration asked for. It was made only if `improving`.
        error: the size of that change.
        improving: whether the error is under half of the one before, and shorter than any step.
    """

    point: Array
    correction: Array
    heading: _Heading
    error: Array
    improving: Array
    iterations: Array


def follow(problem: Problem) -> End:
    """Follow the curve to its goal, or until the steps get too short or too many."""
    start = problem.start

    def unfinished(walk: _Walk) -> Array:
        can_move = (walk.length > 16 * _epsilon(start)) & (walk.end.steps < MOST_STEPS)
        # A goal that lies behind the start, or is NaN, is given up at once.
        return ~walk.end.arrived & can_move & (problem.goal >= start[-1])

    first = _Walk(
        End(start, jnp.zeros_like(start), arrived=jnp.bool_(False), steps=jnp.int32(0)),
        _Heading(_parameter_axis(start), jnp.ones((), start.dtype), jnp.zeros_like(start)),
        length=jnp.asarray(_FIRST_LENGTH, start.dtype),
    )
    return lax.while_loop(unfinished, lambda walk: _step(problem, walk), first).end


def _step(problem: Problem, walk: _Walk) -> _Walk:
    """Try one step. If it may have left the curve, stay in place and halve the length."""
    here = walk.end.point
    tangent = walk.heading.tangent
    pace = problem.pace

    # The first step only finds the heading. Doing that before the loop would compile it twice.
    is_first = walk.end.steps == 0
    length = jnp.where(is_first, 0, walk.length)
    # A step that would pass the goal is cut short, and is corrected with the parameter held there.
    is_last = here[-1] + length * tangent[-1] >= problem.goal
    length = jnp.where(is_last, (problem.goal - here[-1]) / tangent[-1], length)
    normal = jnp.where(is_last, _parameter_axis(here), tangent)

    predicted = here + length * tangent
    accuracy = pace.accuracy * length + 64 * _epsilon(here)
    newton = _correct(problem, predicted, walk.heading, normal, jnp.where(is_last, 0, accuracy))

    drift = _size(newton.point - predicted, here)
    # Rounding may keep Newton's method from the accuracy that it aims at.
    slack = _ROUGH_ACCURACY * length + 256 * _epsilon(here)
    on_curve = (newton.error <= slack) & (drift <= pace.drift * length + slack)
    new_tangent = newton.heading.tangent
    turn = _size(new_tangent / _size(new_tangent, here) - tangent, here)
    on_course = (turn <= pace.turn) & (is_last | (newton.point[-1] < problem.goal))

    if pace.watches_crossings:
        on_course &= _is_clear_of_crossings(walk.heading, newton.heading, here, length)
    # The goal itself may lie on a crossing, where there is no tangent to judge.
    goal_is_very_near = is_last & (length <= _resolution(here))
    accepted = on_curve & (on_course | is_first | goal_is_very_near)

    # The turn grows in proportion to the length, and the next step aims at 60% of its limit.
    growth = jnp.clip(0.6 * pace.turn / turn, 0.5, 2)
    next_length = jnp.where(is_first, walk.length, jnp.minimum(growth * length, pace.longest))
    steps = walk.end.steps + 1
    moved = _Walk(End(newton.point, newton.correction, is_last, steps), newton.heading, next_length)
    stayed = _Walk(walk.end._replace(steps=steps), walk.heading, length / 2)
    return jax.tree.map(lambda new, old: jnp.where(accepted, new, old), moved, stayed)


def _correct(
    problem: Problem, guess: Array, heading: _Heading, normal: Array, accuracy: Array
) -> _Newton:
    """Newton's method at a right angle to `normal`, for as long as it converges quickly."""

    def unfinished(newton: _Newton) -> Array:
        may_go_on = newton.improving & (newton.iterations < problem.iterations)
        return may_go_on & (newton.error > accuracy)

    def iterate(newton: _Newton) -> _Newton:
        correction, heading = _linearize(problem, newton.point, newton.heading, normal)
        error = _size(correction, guess)
        improving = error < jnp.minimum(newton.error / 2, problem.pace.longest)
        point = jnp.where(improving, newton.point + correction, newton.point)
        return _Newton(point, correction, heading, error, improving, newton.iterations + 1)

    first = _Newton(
        guess,
        jnp.zeros_like(guess),
        heading,
        error=jnp.asarray(jnp.inf, guess.dtype),
        improving=jnp.bool_(True),
        iterations=jnp.int32(0),
    )
    return lax.while_loop(unfinished, iterate, first)


def _linearize(
    problem: Problem, point: Array, previous: _Heading, normal: Array
) -> tuple[Array, _Heading]:
    """Newton's correction and the heading, which solve one system for different right sides.

    The system is the Jacobian in the point's units, with `normal` as one more row.
    """
    units = _units(point)
    residual, derivative = jax.linearize(problem.equations, point)
    residual = jnp.append(residual / units[:-1], 0)
    last_row = _unit_vector(normal / units)

    def product(change: Array) -> Array:
        return jnp.append(derivative(units * change) / units[:-1], jnp.sum(last_row * change))

    # Any vector serves as the disturbance if it shares no symmetry with the equations.
    disturbance = np.append(np.random.default_rng(0).normal(size=len(point) - 1), 0)
    if not problem.pace.watches_crossings:
        disturbance[:] = 0  # An iterative linear solver then spends no time on it.
    vectors = jnp.stack([-residual, _parameter_axis(point), jnp.asarray(disturbance, point.dtype)])
    old_tangent = previous.tangent / units
    old_tangent /= jnp.sum(last_row * old_tangent)
    guesses = jnp.stack([jnp.zeros_like(point), old_tangent, previous.sensitivity / units])
    (correction, tangent, sensitivity), orientation = solve_each(product, vectors, guesses)

    # At a crossing the system is singular, and would blow up a residual that is mere rounding.
    correction = jnp.where(jnp.abs(residual).max() <= _epsilon(point), 0, correction)
    # A move along the curve is no move of the curve, and depends on `normal`.
    along = _unit_vector(tangent)
    sensitivity -= along * jnp.sum(along * sensitivity)
    tangent /= jnp.abs(tangent).max()
    return units * correction, _Heading(units * tangent, orientation, units * sensitivity)


def _is_clear_of_crossings(before: _Heading, after: _Heading, point: Array, length: Array) -> Array:
    """Whether a step can be trusted, where another curve may be near.

    A step that seems to pass a crossing has usually jumped to a curve that only comes close.
    Shorter steps tell the two cases apart, as far as rounding allows. A true crossing, which takes
    a symmetry, is passed straight through. No step may end right beside one, since rounding decides
    the tangent there.
    """
    old_size = _size(before.sensitivity, point)
    new_size = _size(after.sensitivity, point)
    change = _size(after.sensitivity - before.sensitivity, point)
    passes_pole = change > jnp.maximum(old_size, new_size)
    passes_crossing = passes_pole | (before.orientation != after.orientation)
    ends_beside_crossing = new_size > 4 * old_size
    return ~ends_beside_crossing & (~passes_crossing | (length <= _resolution(point)))


def _resolution(point: Array) -> float:
    """The length of a step below which two curves that come close are taken to cross."""
    return _epsilon(point) ** 0.25


def _units(point: Array) -> Array:
    return 1 + jnp.abs(point)


def _size(vector: Array, point: Array) -> Array:
    """The vector's largest entry, in the units at the point."""
    return jnp.abs(vector / _units(point)).max()


def _unit_vector(vector: Array) -> Array:
    return vector / jnp.linalg.norm(vector)


def _parameter_axis(point: Array) -> Array:
    """The direction in which only the parameter grows."""
    return jnp.zeros_like(point).at[-1].set(1)


def _epsilon(point: Array) -> float:
    """The relative rounding error of the point's dtype. Tolerances are multiples of it."""
    return float(jnp.finfo(point.dtype).eps)
