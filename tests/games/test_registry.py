"""What every built-in game does with its traced numbers."""

import numpy as np
import pytest

import kuhn_jax as kj
from kuhn_jax.core import registry
from kuhn_jax.games import REGISTRY

NUMBERS = [
    (name, key, default)
    for name in REGISTRY
    if name not in ("holdem", "matrix")  # they have arguments without a default
    for key, default in registry.defaults(REGISTRY[name]).items()
    if registry.parameters(REGISTRY[name])[key].continuous and isinstance(default, float)
]


@pytest.mark.parametrize(("name", "key", "default"), NUMBERS)
def test_a_list_is_a_batch_and_a_bad_number_is_named(name, key, default):
    assert REGISTRY[name](**{key: [default] * 2}).batch_shape == (2,)
    for bad in (np.nan, "big"):
        with pytest.raises(kj.InputError, match=key):
            REGISTRY[name](**{key: bad})
