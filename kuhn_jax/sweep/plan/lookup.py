"""From what a config names to games, solvers and metrics, all checked before any work."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import jax

from kuhn_jax.core import checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.engine.metrics import BUILT_IN, Metric, as_metrics
from kuhn_jax.formats.calls import Source, user_function
from kuhn_jax.formats.load import find_game
from kuhn_jax.formats.yaml_file import Key, YamlFile
from kuhn_jax.solvers.lookup import find_solver
from kuhn_jax.sweep.config.values import as_list
from kuhn_jax.sweep.plan.axes import make_axis, values_of
from kuhn_jax.sweep.plan.entry import Entry
from kuhn_jax.sweep.plan.locks import lock_values
from kuhn_jax.sweep.plan.objects import ObjectReader, is_object
from kuhn_jax.sweep.storage.tables import RESERVED


def entries(file: YamlFile, key: str, listed: list[dict[str, Any]]) -> list[Entry]:
    """The entries of `games` or `solvers`. An object that is a batch gives one for each member."""
    kind = key.removesuffix("s")
    objects, found = ObjectReader(file, kind), []
    for position, written in enumerate(listed):
        if is_object(written.get("name")) or is_object(written.get(kind)):
            found += objects.entries((key, position), written)
        else:
            found.append(entry(file, (key, position), written))
    return found


def entry(file: YamlFile, key: Key, written: dict[str, Any]) -> Entry:
    """An entry that names a factory, or is given one."""
    given = {name: value for name, value in written.items() if name not in ("name", "paired")}
    place = (*key, "name")  # An error is reported at the place that was being read.
    try:
        source = _source(file, str(key[0]), written.get("name"))
        if any(map(callable, jax.tree.leaves(given, is_leaf=callable))):
            source = dataclasses.replace(source, built_in=False)  # It runs the user's code.
        parameters = dict(registry.parameters(source.factory))
        columns = {}
        arguments = {**getattr(source.factory, "in_sweeps", {}), **source.arguments, **given}
        for name, value in arguments.items():
            place = (*key, name)
            parameter = parameters.setdefault(name, registry.Parameter(name, None, False, 0))
            columns[name] = _values(file, place, source, parameter, value, name not in given)

        place = (*key, "paired")
        axes = [
            make_axis({name: columns[name] for name in names}, parameters, source.built_in)
            for names in _pairings(written.get("paired"), list(columns))
        ]
    except InputError as error:
        raise file.error(place, error) from None
    return Entry(file, key, dataclasses.replace(source, arguments={}, file=None), axes)


def _source(file: YamlFile, key: str, name: Any) -> Source:
    kind = key.removesuffix("s")
    if isinstance(name, Source):
        return name
    if callable(name):
        return Source(kind, getattr(name, "__name__", kind), name)
    if not isinstance(name, str):
        raise InputError(f"each entry of {key} needs a name, as in `- name: ...`")
    return find_game(name, file.folder) if kind == "game" else find_solver(name, file.folder)


def _values(
    file: YamlFile,
    place: Key,
    source: Source,
    parameter: registry.Parameter,
    written: Any,
    literal: bool,
) -> Any:
    """All the values of one parameter of an entry."""
    if parameter.name == "lock" and source.takes_lock:
        return lock_values(written, file.folder)
    registry.check_name(source.name, source.factory, parameter.name)

    # Where a parameter can be a fraction, the commas in [1,5, 2,5] may be decimal ones.
    is_never_a_fraction = parameter.counts or (source.built_in and not parameter.continuous)
    doubts = [cause for at, cause in file.commas.items() if at[: len(place)] == place]
    if doubts and not is_never_a_fraction:
        raise InputError(doubts[0])

    if source.built_in and not parameter.free_form:
        written = _lowered(written)
    values = values_of(parameter, written, literal)
    if hasattr(source.factory, "check_typed"):
        source.factory.check_typed(parameter.name, values)
    return values


def metrics(file: YamlFile, written: Any) -> tuple[Metric, ...]:
    """Built-in names, `file.py:function`s and functions: in a list, or by their columns' names."""

    def found(item: Any) -> Any:
        if not isinstance(item, str):
            return item
        home, colon, name = item.strip().rpartition(":")
        return user_function(home, name, file.folder) if colon else name

    try:
        if isinstance(written, Mapping):
            chosen = as_metrics({name: found(item) for name, item in written.items()})
        else:
            chosen = as_metrics([found(item) for item in dict.fromkeys(as_list(written))])
        for metric in chosen:
            is_taken = metric.name in RESERVED and metric not in BUILT_IN.values()
            if is_taken or "." in metric.name:
                raise InputError(f"a metric cannot be named {metric.name}, as that column is taken")
    except (InputError, TypeError) as error:
        raise file.error(("metrics",), error) from None
    return chosen


def _lowered(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_lowered, value))
    return value.lower() if isinstance(value, str) else value


def _pairings(paired: Any, names: list[str]) -> list[list[str]]:
    """Parameters in the groups that vary together: `[a, b]` is one, and `[[a, b], [c, d]]` two."""
    if paired is None:
        return [[name] for name in names]
    if not isinstance(paired, list) or not paired or [] in paired:
        raise InputError("paired must list the parameters that vary together, as in [ante, bet]")
    groups = paired if all(isinstance(group, list) for group in paired) else [paired]
    listed = [checks.one_of("paired parameter", name, names) for group in groups for name in group]
    if len(set(listed)) < len(listed):
        raise InputError("paired lists a parameter twice")
    return groups + [[name] for name in names if name not in listed]
