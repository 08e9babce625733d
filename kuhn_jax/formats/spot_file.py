"""A YAML file with the arguments of `holdem`, or of the built-in game that its `name` names."""

import dataclasses
from pathlib import Path
from typing import Any

from kuhn_jax import games
from kuhn_jax.core import registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.calls import Source, find_call
from kuhn_jax.formats.yaml_file import YamlFile, numeric

RANGE_KEYS = ("oop_range", "ip_range")
"""The keys under which 22 is a pair of twos, and 99,88 is two hands."""


def read_spot(path: Path) -> Source:
    what = "a spot is a mapping, with keys such as board, pot and stack"
    file = YamlFile.of(path, what=what, text_keys=RANGE_KEYS)
    for key, cause in file.commas.items():
        raise file.error(key, cause)
    try:
        source = find_call(str(file.data.get("name", "holdem")), games.REGISTRY, file.folder)
    except InputError as error:
        raise file.error(("name",), error) from None

    parameters = registry.parameters(source.factory)
    arguments = dict(source.arguments)
    for name, value in file.data.items():
        if name == "name":
            continue
        if name == "lock" and isinstance(value, str):
            arguments[name] = str((file.folder / Path(value).expanduser()).absolute())
        elif name in ("bet_sizes", "raise_sizes"):
            arguments[name] = _sizes_as_text(value)
        elif name in parameters and parameters[name].free_form:
            arguments[name] = value
        else:
            arguments[name] = numeric(value)
    return dataclasses.replace(source, arguments=arguments, file=file)


def _sizes_as_text(sizes: Any) -> Any:
    """The ids of stored runs were made from sizes in this form."""
    if isinstance(sizes, dict):
        return {key: _sizes_as_text(value) for key, value in sizes.items()}
    if isinstance(sizes, list):
        return [_sizes_as_text(size) for size in sizes]
    if isinstance(sizes, int | float):
        return str(sizes)
    return sizes
