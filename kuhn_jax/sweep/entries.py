"""From a config's entries to families of variants, with every value checked before any work."""

import dataclasses
import itertools
import math
from typing import Any

from kuhn_jax.core import checks, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.calls import Source
from kuhn_jax.formats.load import find_game
from kuhn_jax.solvers.lookup import find_solver
from kuhn_jax.sweep import axes
from kuhn_jax.sweep.axes import Axis
from kuhn_jax.sweep.document import Document, Key
from kuhn_jax.sweep.variants import Family

MAX_FAMILIES = 100_000


@dataclasses.dataclass(frozen=True)
class Entry:
    """One item of `games` or `solvers`."""

    document: Document
    key: Key
    source: Source
    axes: list[Axis]

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    def families(self) -> list[Family]:
        """One for each combination of the parameters that cannot be traced."""
        fixed_axes = [axis for axis in self.axes if not axis.traced]
        if math.prod(map(len, fixed_axes)) > MAX_FAMILIES:
            raise self.document.error(
                self.key, f"too many variants to build one by one: the limit is {MAX_FAMILIES:,}"
            )
        families = []
        for point in itertools.product(*(range(len(axis)) for axis in fixed_axes)):
            fixed = {
                name: values[k]
                for axis, k in zip(fixed_axes, point)
                for name, values in axis.values.items()
            }
            families.append(self._family(fixed))
        if all(family.error for family in families):
            raise self.document.error(self.key, families[0].error)
        return families

    def _family(self, fixed: dict[str, Any]) -> Family:
        kind, traced = str(self.key[0])[:-1], [axis for axis in self.axes if axis.traced]
        if self.source.built_in:  # a number is the same run whether or not it lay on a traced axis
            parameters = registry.parameters(self.source.factory)
            singles = [
                axes.make_axis({name: [value]}, parameters, True) for name, value in fixed.items()
            ]
            traced += [axis for axis in singles if axis.traced]
            fixed = {
                name: value
                for (name, value), axis in zip(fixed.items(), singles)
                if not axis.traced
            }
            fixed = {
                name: value
                for name, value in fixed.items()
                if value is not None or parameters[name].default is not None
            }
        first = {name: values[0] for axis in traced for name, values in axis.values.items()}
        try:
            example = self.source.build(**fixed, **first)
            for axis in traced:
                if len(axis) > 1:
                    self.source.build(**fixed, **(first | axis.values))
            if getattr(example, "batch_shape", ()) or (
                kind == "solver" and any(isinstance(v, list) for v in fixed.values())
            ):
                raise InputError(
                    f"each variant must be one {kind}, not a batch; write an axis as a flat list"
                )
        except InputError as error:
            if self.source.built_in:
                raise self.document.error(
                    (*self.key, getattr(error, "argument", "")), error
                ) from None
            point = ", ".join(f"{name}={value}" for name, value in fixed.items())
            return Family(
                kind,
                self.source,
                fixed,
                traced,
                error=f"{error} (at {point})" if point else str(error),
            )
        return Family(kind, self.source, fixed, traced, example)


def read_entry(document: Document, key: Key, written: dict[str, Any]) -> Entry:
    """An entry's source and axes. No game is built yet, so the grid's size is known at once."""
    place = (*key, "name")
    try:
        source = (
            find_game(written["name"], document.folder)
            if key[0] == "games"
            else find_solver(written["name"])
        )
        parameters, columns = dict(registry.parameters(source.factory)), {}
        given = {name: value for name, value in written.items() if name not in ("name", "paired")}
        for name, value in {**source.arguments, **given}.items():
            place = (*key, name)
            registry.check_name(source.name, source.factory, name)
            parameter = parameters.setdefault(name, registry.Parameter(name, None, False, 0))
            columns[name] = axes.values_of(
                parameter, _lowered(value) if source.built_in else value, name not in given
            )
        place = (*key, "paired")
        groups = _pairings(written.get("paired"), list(columns))
        found = [
            axes.make_axis({name: columns[name] for name in group}, parameters, source.built_in)
            for group in groups
        ]
    except InputError as error:
        raise document.error(place, error) from None
    return Entry(document, key, dataclasses.replace(source, arguments={}), found)


def _lowered(value: Any) -> Any:
    return (
        list(map(_lowered, value))
        if isinstance(value, list)
        else value.lower()
        if isinstance(value, str)
        else value
    )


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
