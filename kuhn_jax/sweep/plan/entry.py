"""One item of a config's `games` or `solvers`, and the families of variants that it gives."""

import dataclasses
import itertools
import math
from typing import Any

from kuhn_jax.core import batch, registry
from kuhn_jax.core.errors import InputError
from kuhn_jax.core.game import Game
from kuhn_jax.engine.hyperparameters import Hyperparameters
from kuhn_jax.formats.calls import Source
from kuhn_jax.formats.yaml_file import Key, YamlFile
from kuhn_jax.sweep.plan.axes import Axis, make_axis
from kuhn_jax.sweep.plan.variants import Family, build

MAX_FAMILIES = 100_000


@dataclasses.dataclass(frozen=True)
class Entry:
    """Nothing is built yet, so a grid's size is known at once."""

    file: YamlFile
    key: Key
    source: Source
    axes: list[Axis]
    described: dict[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def size(self) -> int:
        return math.prod(map(len, self.axes))

    def families(self) -> list[Family]:
        """One for each combination of the values that cannot be traced, or may change the shape."""
        families = self._families([axis for axis in self.axes if not axis.traced])
        # Only a game that has been built can say which of its numbers decide its shape.
        examples = [family.example for family in families]
        shaping = [x for x in self.axes if x.traced and _changes_a_shape(x, examples)]
        if any(len(axis) > 1 for axis in shaping):
            one_by_one = [x for x in self.axes if not x.traced or _changes_a_shape(x, examples)]
            families = self._families(one_by_one)
        return families

    def _families(self, axes: list[Axis]) -> list[Family]:
        """A family for each combination of these axes' values. The other axes are traced."""
        if math.prod(map(len, axes)) > MAX_FAMILIES:
            cause = f"too many variants to build one by one: the limit is {MAX_FAMILIES:,}"
            raise self.file.error(self.key, cause)
        families = []
        for positions in itertools.product(*(range(len(axis)) for axis in axes)):
            point: dict[str, Any] = {}
            for axis, position in zip(axes, positions):
                point |= {name: values[position] for name, values in axis.values.items()}
            families.append(self._family(point))
        if all(family.error for family in families):
            raise self.file.error(self.key, families[0].error)
        return families

    def _family(self, point: dict[str, Any]) -> Family:
        source = self.source
        fixed, single_numbers = self._sorted_out(point)
        traced = [axis for axis in self.axes if point.keys().isdisjoint(axis.values)]
        traced += single_numbers
        try:
            example = self._checked_example(fixed, traced)
        except InputError as error:
            if source.built_in:
                raise self.file.error((*self.key, getattr(error, "argument", "")), error) from None
            # A user's function may work at its other values, so only these runs fail.
            where = ", ".join(f"{name}={value}" for name, value in fixed.items())
            cause = f"{error} (at {where})" if where else str(error)
            return Family(source, fixed, traced, error=cause)
        return Family(source, fixed, traced, example, described=self.described)

    def _sorted_out(self, point: dict[str, Any]) -> tuple[dict[str, Any], list[Axis]]:
        """The point's fixed arguments, and its numbers as traced axes of one value each.

        A number must give the same run on a traced axis and off it, and so must an argument that
        is left out and one that is None by default.
        """
        source = self.source
        parameters = registry.parameters(self.source.factory)
        fixed, single_numbers = {}, []
        for name, value in point.items():
            if name == "lock" and source.takes_lock:
                if value is not None:
                    fixed[name] = value
            elif source.built_in:
                axis = make_axis({name: [value]}, parameters, batches=True)
                if axis.traced:
                    single_numbers.append(axis)
                elif value is not None or parameters[name].default is not None:
                    fixed[name] = value
            else:
                is_hyperparameter = (
                    source.kind == "solver" and name in parameters and parameters[name].continuous
                )
                fixed[name] = float(value) if is_hyperparameter and type(value) is int else value
        return fixed, single_numbers

    def _checked_example(self, fixed: dict[str, Any], traced: list[Axis]) -> Any:
        """The first variant. Each axis is built once too, so that the factory checks its values."""
        first = {name: values[0] for axis in traced for name, values in axis.values.items()}
        example = build(self.source, **fixed, **first)
        for axis in traced:
            if len(axis) > 1 and not _changes_a_shape(axis, [example]):
                build(self.source, **fixed, **(first | axis.values))
        if batch.batch_shape(example, own_axes(example)):
            cause = "not a batch; write an axis as a flat list"
            raise InputError(f"each variant must be one {self.source.kind}, {cause}")
        return example


def _changes_a_shape(axis: Axis, examples: list[Any]) -> bool:
    shapes = {example.shape for example in examples if isinstance(example, Game)}
    return any(shape.is_shaped_by(name) for shape in shapes for name in axis.values)


def own_axes(built: Game | Hyperparameters) -> Any:
    """For each array of a game or a solver, how many of its axes are not the batch's."""
    return built.axes if isinstance(built, Hyperparameters) else batch.own_axes(built)
