"""The parameters of JAX's primitives that the compiler knows. It declines any other that is set.

A parameter can change what a primitive means: `x.at[i].apply(f)` is a scatter with f as one.
"""

from kuhn_jax.compiler import UnsupportedError
from kuhn_jax.compiler.tracing import Equation

# These tell XLA where or how fast to compute, and never what.
_HINTS = {"sharding", "out_sharding", "weak_type", "indices_are_sorted", "unique_indices"}

_RUNNING = {"axis", "reverse"}
_COMBINING_SCATTER = {"dimension_numbers", "mode", "update_jaxpr"}  # The name says how it combines.
# JAX's releases say in different ways which operands are the carry. Their shapes say it too.
_ROLES_IN_A_SCAN = {"num_consts", "num_carry", "ft_in", "ft_out"}
_KNOWN = {
    "argmax": {"axes", "index_dtype"},
    "argmin": {"axes", "index_dtype"},
    "bitcast_convert_type": {"new_dtype"},
    "broadcast_in_dim": {"shape", "broadcast_dimensions"},
    "concatenate": {"dimension"},
    "cond": {"branches"},
    "convert_element_type": {"new_dtype"},
    "cummax": _RUNNING,
    "cummin": _RUNNING,
    "cumprod": _RUNNING,
    "cumsum": _RUNNING,
    "device_put": {"devices", "srcs", "copy_semantics"},
    "dot_general": {"dimension_numbers", "precision", "preferred_element_type"},
    "dynamic_slice": {"slice_sizes"},
    "gather": {"dimension_numbers", "slice_sizes", "mode", "fill_value"},
    "integer_pow": {"y"},
    "iota": {"dtype", "shape", "dimension"},
    "join_table": {"order"},
    "pad": {"padding_config"},
    "random_wrap": {"impl"},
    "reduce_and": {"axes"},
    "reduce_max": {"axes"},
    "reduce_min": {"axes"},
    "reduce_or": {"axes"},
    "reduce_prod": {"axes"},
    "reduce_sum": {"axes"},
    "reshape": {"new_sizes", "dimensions"},
    "reshard": {"dst_sharding", "concrete_mesh"},
    "rev": {"dimensions"},
    "scan": {"jaxpr", "length", "reverse", "unroll", "linear", *_ROLES_IN_A_SCAN},
    "scatter": {"dimension_numbers", "mode"},
    "scatter-add": _COMBINING_SCATTER,
    "scatter-max": _COMBINING_SCATTER,
    "scatter-min": _COMBINING_SCATTER,
    "scatter-mul": _COMBINING_SCATTER,
    "slice": {"start_indices", "limit_indices", "strides"},
    "split": {"sizes", "axis"},
    "split_table": {"order"},
    "squeeze": {"dimensions"},
    "stack": {"axis"},
    "tile": {"reps"},
    "transpose": {"permutation"},
    "unstack": {"axis"},
}


def check_parameters(equation: Equation) -> None:
    name = equation.primitive.name
    for parameter, value in equation.params.items():
        if parameter in _HINTS or parameter in _KNOWN.get(name, ()):
            continue
        is_unset = value is None or value is False or (isinstance(value, tuple) and not value)
        if not is_unset:
            raise UnsupportedError(f"it uses the primitive {name} with the parameter {parameter}")
