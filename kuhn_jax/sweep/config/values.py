"""The kinds of value in a config: what each accepts, for loading and for the JSON Schema alike."""

import re
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import numpy as np
import pydantic
from pydantic import Field

from kuhn_jax.core import checks
from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.yaml_file import Key, numeric

MAX_STEPS = 10_000_000
_DIGITS = 12  # A range is rounded to these, so that 0.1 * 3 is the same run as 0.3.

Number = (
    float | Annotated[str, Field(pattern=r"^\s*[-+]?([\d_.]+([eE][-+]?\d+)?|\d+/\d+|\.?inf)\s*$")]
)
"""Editors read 1e-3, 10_000 and 1/3 as text."""


def read_by(read: Callable[[str, Any], Any], written: Any) -> Any:
    """A field that is `written` as that type, and becomes `read(its name, its value)`."""
    return pydantic.PlainValidator(
        lambda value, info: read(info.field_name, value), json_schema_input_type=written
    )


def as_list(value: Any) -> list[Any]:
    """A list as it is, one value as a list of one, and None as an empty list."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def one_or_list(kind: Any) -> Any:
    return kind | list[kind]


def word(allowed: Iterable[str]) -> Any:
    """The type of one of some words, in any letter case."""
    cases = re.sub("[a-z]", lambda c: f"[{c[0]}{c[0].upper()}]", "|".join(allowed))
    either = [{"enum": list(allowed)}, {"type": "string", "pattern": f"^({cases})$"}]
    return Annotated[str, pydantic.WithJsonSchema({"anyOf": either})]


def problem(error: pydantic.ValidationError, model: type[pydantic.BaseModel]) -> tuple[Key, str]:
    """The place and the cause of the first mistake. An unknown key may explain a missing one."""
    found = min(error.errors(), key=lambda x: x["type"] != "extra_forbidden")
    key = found["loc"]
    if found["type"] == "extra_forbidden":
        known = [field.alias or name for name, field in model.model_fields.items()]
        return key, checks.unknown("key", key[-1], known)
    if found["type"] == "value_error":
        return key, str(found["ctx"]["error"])
    if found["type"] == "missing":
        return key, f"needs `{key[-1]}`"
    return key, f"{key[0]}: {found['msg']}"


class Range(pydantic.BaseModel, extra="forbid"):
    """Evenly spaced values, with both ends. `steps` counts them; whole numbers need none."""

    first: Annotated[Any, read_by(lambda _, x: numeric(x), Number), Field(alias="from")]
    to: Annotated[Any, read_by(lambda _, x: numeric(x), Number)]
    steps: Annotated[
        int | None, read_by(lambda name, x: checks.count(name, numeric(x), 1, MAX_STEPS), Number)
    ] = None
    log: Annotated[bool, read_by(checks.flag, bool)] = False


def expand_range(name: str, written: dict[str, Any], whole: bool) -> np.ndarray:
    """The values of a `Range`, as `whole` numbers or as floats."""
    given = _read_range(name, written)
    if given.steps is None and (given.log or not whole):
        raise InputError(f"the range of {name} needs `steps`")
    written_ends = [given.first, given.to]
    if whole:
        written_ends = [checks.count(name, end, -(2**53), 2**53) for end in written_ends]
    ends = checks.real(f"the range of {name}", written_ends, above=0 if given.log else None)
    if ends.shape != (2,):
        raise InputError(f"the range of {name} needs one number for `from` and one for `to`")

    steps = given.steps or checks.count("steps", int(np.ptp(ends)) + 1, 1, MAX_STEPS)
    spaced = np.geomspace if given.log else np.linspace
    values = spaced(ends[0], ends[1], steps)
    if not whole:
        # An even range may pass through 0, where a value's own size says nothing of its rounding.
        sizes = abs(values) if given.log else np.maximum(abs(values), abs(ends).max() * 1e-3)
        scale = 10.0 ** (_DIGITS - np.ceil(np.log10(np.maximum(sizes, 1e-290))))
        values[1:-1] = (np.round(values * scale) / scale)[1:-1]
        return values
    fractions = values[abs(values - values.round()) > 1e-6]
    if len(fractions) and not given.log:
        raise InputError(f"{name} must be whole numbers, but its range gives {fractions[0]:g}")
    return values.round().astype(np.int64)


def _read_range(name: str, written: dict[str, Any]) -> Range:
    try:
        return Range.model_validate(written)
    except pydantic.ValidationError as error:
        _, cause = problem(error, Range)
    if cause.startswith("unknown"):
        raise InputError(f"the range of {name}: {cause}; `steps` counts the values")
    raise InputError(f"the range of {name} {cause}")


def counts(name: str, written: Any, low: int = 1, high: int = 2**31 - 1) -> tuple[int, ...]:
    """One whole number, a list or a range, sorted and without repeats."""
    if isinstance(written, dict):
        written = expand_range(name, written, whole=True).tolist()
    if written == []:
        raise InputError(f"{name} is an empty list; give at least one value")
    listed = written if isinstance(written, list) else [written]
    return tuple(sorted({checks.count(name, numeric(x), low, high) for x in listed}))
