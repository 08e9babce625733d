"""Release 0.2.0 hashed a user's solver in another way, so its runs are matched by parameters."""

from typing import Any

import numpy as np

from kuhn_jax.sweep.plan.variants import Family


def find_by_parameters(families: list[Family], stored: dict[str, Any]) -> Any:
    """The variant that has the parameters of a stored row, or None."""
    for family in families:
        if family.error:
            continue
        for index, parameters in enumerate(family.columns(np.arange(len(family))).to_pylist()):
            if _agree(parameters, stored):
                return family.build_one(index)
    return None


def _agree(parameters: dict[str, Any], stored: dict[str, Any]) -> bool:
    """A column of mixed kinds was stored as text, so a value's text will do too."""
    shared = parameters.keys() & stored.keys()
    return all(stored[name] in (parameters[name], str(parameters[name])) for name in shared)
