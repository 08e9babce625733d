"""A user's spots. Release 0.2.0 made `results` with `kuhn-jax sweep --config config.yaml`."""

import kuhn_jax as kj


def turn(pot=80.0):
    return kj.games.holdem("Qd8s6h3c", "QsQh,JsTs", "9s9h", pot, 60, raises=0)


def river():
    return kj.games.holdem("Qd8s6h3c2d", "QQ,JTs", "99", 10, 800, raise_sizes="3e", raises=2)
