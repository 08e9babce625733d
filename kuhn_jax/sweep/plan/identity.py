"""Run ids: 64-bit hashes of what decides a run's result, computed for many runs at once.

A parameter at its default adds nothing to the hash, so that one added in a later release leaves
old ids as they are. Changing anything here would orphan every stored result.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

import jax
import numpy as np

from kuhn_jax.core.batch import is_key
from kuhn_jax.core.game import Game
from kuhn_jax.sweep.plan.axes import canonical

# A built-in solver whose results are corrected gets a new name here. Its runs then have new ids, so
# those that an earlier release stored are kept, and are never taken for the new ones.
CORRECTED = {"dcfr_plus": "dcfr_plus, revision 2"}


def corrected_rule(game: Game) -> str:
    """Likewise, the name of any corrected rule that a game depends on. It is empty for most."""
    lines = getattr(game.shape, "lines", None)
    return "geometric re-raises" if lines and lines.has_geometric_reraise else ""


def mix(x: Any) -> np.ndarray:
    """SplitMix64's finalizer: a bijection that spreads each bit over all."""
    x = np.array(x, np.uint64, ndmin=1)
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)


def of_value(*parts: Any) -> np.ndarray:
    """The hash of some plain values, as an array of one number."""
    digest = hashlib.sha256(json.dumps(canonical(parts)).encode()).digest()
    return np.frombuffer(digest[:8], "<u8").astype(np.uint64)


def as_text(*parts: Any) -> str:
    return f"{of_value(*parts)[0]:016x}"


def of_arrays(arrays: Iterable[Any]) -> str:
    """Arrays by their shapes and values, whatever their precision."""
    digest = hashlib.sha256()
    for array in arrays:
        values = np.asarray(jax.random.key_data(array) if is_key(array) else array)
        if values.dtype.kind == "f":
            values = values.astype("<f8")
        digest.update(f"{values.dtype}{values.shape}".encode() + values.tobytes())
    return digest.hexdigest()


def of_content(game: Game, code: str) -> str:
    """A game that is not built in, by its tree, labels and numbers, and some code."""
    digest = hashlib.sha256((game.shape.fingerprint + code).encode())
    for name in sorted(game.numbers):
        digest.update(name.encode() + (np.asarray(game.numbers[name], "<f8") + 0.0).tobytes())
    return digest.hexdigest()


def of_variants(
    name: str,
    fixed: Mapping[str, Any],
    traced: Mapping[str, np.ndarray],
    defaults: Mapping[str, Any],
) -> np.ndarray:
    """One hash for each variant of a game or solver, along the first axis of `traced`."""
    # The hash is a sum with a term for each parameter, so their order does not matter.
    hashes = of_value(name)
    for key, value in fixed.items():
        if key not in defaults or canonical(value) != canonical(defaults[key]):
            hashes = hashes + of_value(key, value)
    for key, values in traced.items():
        term = of_value(key, values.shape[1:])
        flat = values.reshape(len(values), -1)
        for column in flat.T:
            term = mix(term ^ np.ascontiguousarray(column).view(np.uint64))
        default = defaults.get(key)
        if default is not None and np.shape(default) == values.shape[1:]:
            is_default = (flat == np.ravel(default)).all(axis=1)
            term = np.where(is_default, np.uint64(0), term)
        hashes = hashes + term
    return hashes


def of_runs(settings: np.ndarray, games: Any, solvers: Any, seeds: np.ndarray) -> np.ndarray:
    """The id of every game × every solver × every seed, seeds changing fastest."""
    pairs = mix(mix(settings ^ np.asarray(games))[:, None] ^ np.asarray(solvers))
    return mix(pairs[..., None] ^ seeds.astype(np.uint64)).ravel()
