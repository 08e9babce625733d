import dataclasses
from typing import NamedTuple
import jax, jax.numpy as jnp
from kuhn_jax.core import simplex
from kuhn_jax.core.game import plans, treeplexes
from kuhn_jax.core.evaluation import own_values
