"""From what a config names to games, solvers and metrics, all checked before any work."""

import collections
import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from kuhn_jax.core import batch, checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.engine.metrics import BUILT_IN, Metric, as_metrics
from kuhn_jax.formats.calls import Source, user_function
from kuhn_jax.formats.load import find_game
from kuhn_jax.formats.yaml_file import Key, YamlFile
from kuhn_jax.solvers.lookup import find_solver
from kuhn_jax.sweep.plan.axes import Axis, make_axis, values_of
from kuhn_jax.sweep.plan.locks import lock_values
from kuhn_jax.sweep.plan.variants import Family, build
from kuhn_jax.sweep.storage.tables import RESERVED

MAX_FAMILIES = 100_000


@dataclasses.dataclass(frozen=True)
class Entry:
    """One item of `games` or `solvers`. Nothing is built yet, so a grid's size is known at once."""

    file: YamlFile
    key: Key
    source: Source
    axes: list[Axis]
    described: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    def families(self) -> list[Family]:
        """One for each combination of the parameters that cannot be traced, or may
        change the game's shape.
        """
        families = self._families([axis for axis in self.axes if not axis.traced])
        shapes = {f.example.shape for f in families if isinstance(f.example, Game)}

        def is_shaping(axis: Axis) -> bool:
            return any(shape.is_shaped_by(name) for shape in shapes for name in axis.values)

        if any(axis.traced and len(axis) > 1 and is_shaping(axis) for axis in self.axes):
            families = self._families([x for x in self.axes if not x.traced or is_shaping(x)])
        return families

    def _families(self, axes: list[Axis]) -> list[Family]:
        if math.prod(map(len, axes)) > MAX_FAMILIES:
            cause = f"too many variants to build one by one: the limit is {MAX_FAMILIES:,}"
            raise self.file.error(self.key, cause)
        families = [
            self._family(
                {name: x[k] for axis, k in zip(axes, at) for name, x in axis.values.items()}
            )
            for at in itertools.product(*(range(len(axis)) for axis in axes))
        ]
        if all(family.error for family in families):
            raise self.file.error(self.key, families[0].error)
        return families

    def _family(self, fixed: dict[str, Any]) -> Family:
        source, traced = self.source, [x for x in self.axes if not fixed.keys() & x.values.keys()]
        parameters = registry.parameters(source.factory)
        for name, value in list(fixed.items()):
            if name == "lock" and source.takes_lock:
                if value is None:
                    del fixed[name]
            elif not source.built_in:
                if source.kind == "solver" and type(value) is int and name in parameters:
                    fixed[name] = float(value) if parameters[name].continuous else value
            elif (single := make_axis({name: [value]}, parameters, True)).traced:
                traced.append(single)  # a number is the same run on a traced axis and off it
                del fixed[name]
            elif value is None and parameters[name].default is None:
                del fixed[name]
        first = {name: values[0] for axis in traced for name, values in axis.values.items()}
        try:
            example = build(source, **fixed, **first)
            is_shaped_by = example.shape.is_shaped_by if source.kind == "game" else lambda _: False
            for axis in (x for x in traced if len(x) > 1 and not any(map(is_shaped_by, x.values))):
                build(source, **fixed, **(first | axis.values))
            if batch.batch_shape(example, _own_axes(example)):
                cause = "not a batch; write an axis as a flat list"
                raise InputError(f"each variant must be one {source.kind}, {cause}")
        except InputError as error:
            if source.built_in:
                raise self.file.error((*self.key, getattr(error, "argument", "")), error) from None
            point = ", ".join(f"{name}={value}" for name, value in fixed.items())
            return Family(source, fixed, traced, error=str(error) + f" (at {point})" * bool(point))
        return Family(source, fixed, traced, example, described=self.described)


def entries(file: YamlFile, key: str, listed: list[dict[str, Any]]) -> list[Entry]:
    """The entries of `games` or `solvers`. An object that is a batch gives one for each member."""
    found, copies = [], collections.Counter[Any]()
    forms: dict[str, dict[Any, int]] = collections.defaultdict(dict)
    for k, written in enumerate(listed):
        name, kind = written.get("name"), key[:-1]
        if not any(map(_is_object, (name, written.get(kind)))):
            found.append(entry(file, (key, k), written))
            continue
        if set(written) - {"name", kind}:
            raise file.error((key, k), f"a {kind} object takes no parameters; name its function")
        try:
            members = list(_members(written.get(kind, name), kind))
        except InputError as error:
            raise file.error((key, k), error) from None
        for member, described in members:
            own = name if isinstance(name, str) else getattr(member, "name", type(member).__name__)
            # Others of one name are numbered, unless their columns tell them apart.
            form = member.shape if kind == "game" else type(member)
            copies[same := (own, form, repr(described))] += 1
            number = forms[own].setdefault((form, copies[same]), len(forms[own]) + 1)
            source = Source(kind, own + f" #{number}" * (number > 1), _giving(member))
            found.append(Entry(file, (key, k), source, [], described))
    return found


def _giving(member: Any) -> Callable[[], Any]:
    return lambda: member


def entry(file: YamlFile, key: Key, written: dict[str, Any]) -> Entry:
    """An entry that names a factory, or is given one."""
    place, name, kind = (*key, "name"), written.get("name"), str(key[0])[:-1]
    try:
        if isinstance(name, Source):
            source = name
        elif callable(name):
            source = Source(kind, getattr(name, "__name__", kind), name)
        elif isinstance(name, str):
            source = (find_game if kind == "game" else find_solver)(name, file.folder)
        else:
            raise InputError(f"each entry of {key[0]} needs a name, as in `- name: ...`")
        parameters, columns = dict(registry.parameters(source.factory)), {}
        given = {k: value for k, value in written.items() if k not in ("name", "paired")}
        if any(map(callable, jax.tree.leaves(given, is_leaf=callable))):
            source = dataclasses.replace(source, built_in=False)  # It runs the user's code.
        for name, value in {
            **getattr(source.factory, "in_sweeps", {}),
            **source.arguments,
            **given,
        }.items():
            place = (*key, name)
            parameter = parameters.setdefault(name, registry.Parameter(name, None, False, 0))
            if name == "lock" and source.takes_lock:
                columns[name] = lock_values(value, file.folder)
                continue
            registry.check_name(source.name, source.factory, name)
            if not (parameter.counts or (source.built_in and not parameter.continuous)):
                for cause in (x for at, x in file.commas.items() if at[:3] == place):
                    raise InputError(cause)
            value = _lowered(value) if source.built_in and not parameter.free_form else value
            columns[name] = values_of(parameter, value, name not in given)
            if hasattr(source.factory, "check_typed"):
                source.factory.check_typed(name, columns[name])
        place = (*key, "paired")
        groups = _pairings(written.get("paired"), list(columns))
        axes = [make_axis({k: columns[k] for k in x}, parameters, source.built_in) for x in groups]
    except InputError as error:
        raise file.error(place, error) from None
    return Entry(file, key, dataclasses.replace(source, arguments={}, file=None), axes)


def metrics(file: YamlFile, written: Any) -> tuple[Metric, ...]:
    """Built-in names, `file.py:function`s and functions: in a list, or by their columns' names."""

    def found(item: Any) -> Any:
        home, colon, name = (
            item.strip().rpartition(":") if isinstance(item, str) else ("", "", item)
        )
        return user_function(home, name, file.folder) if colon else name

    try:
        if isinstance(written, Mapping):
            chosen = as_metrics({name: found(item) for name, item in written.items()})
        else:
            listed = [] if written is None else written if isinstance(written, list) else [written]
            chosen = as_metrics(list(map(found, dict.fromkeys(listed))))
        for metric in chosen:
            if (metric.name in RESERVED and metric not in BUILT_IN.values()) or "." in metric.name:
                raise InputError(f"a metric cannot be named {metric.name}, as that column is taken")
    except (InputError, TypeError) as error:
        raise file.error(("metrics",), error) from None
    return chosen


def _is_object(value: Any) -> bool:
    return isinstance(value, Game) or (hasattr(value, "step") and not isinstance(value, type))


def _own_axes(built: Any) -> Any:
    return built.axes if isinstance(built, Hyperparameters) else batch.own_axes(built)


def _members(given: Any, kind: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each game or solver of a batch, with its single numbers and words by name."""
    if isinstance(given, Game) != (kind == "game"):
        raise InputError(f"{given!r} is not a {kind}")
    tree = given if kind == "game" else Hyperparameters.of(given)
    shape = batch.batch_shape(tree, axes := _own_axes(tree))
    with jax.enable_x64(True):
        flat = batch.flatten(tree, axes, shape, np)
    for k in range(math.prod(shape)):
        member = jax.tree.map(lambda x, k=k: x[k], flat)
        member = member if kind == "game" else member.solver
        held = member.numbers if kind == "game" else _fields_of(member)
        held = held | _fields_of(held.get("rule"))  # a rule's numbers count as its solver's
        plain = {name: x for name, x in held.items() if np.isscalar(x)}
        yield member, {name: np.asarray(x).item() for name, x in plain.items()}


def _fields_of(solver: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(solver):
        return {field.name: getattr(solver, field.name) for field in dataclasses.fields(solver)}
    return solver._asdict() if hasattr(solver, "_asdict") else getattr(solver, "__dict__", {})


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
