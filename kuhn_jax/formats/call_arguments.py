"""The arguments in a name such as `kuhn(5, bet=1/2)`. They are parsed, and never executed."""

import ast
import re
from collections.abc import Callable
from typing import Any

from kuhn_jax.core import registry
from kuhn_jax.core.checks import ArgumentError, typed

_QUOTED_OR_AMOUNT = re.compile(
    r"""
    "[^"]*" | '[^']*'
    | (?<=[\s=,\[(]) (?<!\d,)  # An amount starts an argument, but not after a decimal comma.
      (?P<amount> [\d.]+[%xc] | \d+e | \d*e[\d.]+% )
      (?=[\s,\])])
    """,
    re.VERBOSE,
)
_WORDS = {
    "true": True,
    "false": False,
    "none": None,
    "null": None,
    "inf": float("inf"),
    "nan": float("nan"),
}


def read_arguments(text: str | None, factory: Callable[..., Any]) -> dict[str, Any]:
    """The arguments in `(5, bet=1/2, weights=[1, 2, 3])`, by the names of the parameters."""
    source = _QUOTED_OR_AMOUNT.sub(_with_quotes, f"f{text or '()'}")
    try:
        return _arguments(source, list(registry.parameters(factory)))
    except (SyntaxError, ValueError, TypeError, ZeroDivisionError, RecursionError):
        raise ArgumentError(
            f"cannot read the arguments {text}; write them like (cards=5, bet=0.5)", "name"
        ) from None


def _with_quotes(match: re.Match) -> str:
    """An amount such as 5%, 2.5x or 2e200% as Python's text. What is in quotes already stays."""
    return repr(match["amount"]) if match["amount"] else match[0]


def _arguments(source: str, parameters: list[str]) -> dict[str, Any]:
    call = ast.parse(source, mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise SyntaxError("it is not one call")
    if len(call.args) > len(parameters):
        raise SyntaxError("there are too many arguments")
    nodes = dict(zip(parameters, call.args))
    for keyword in call.keywords:
        if keyword.arg is None or keyword.arg in nodes:
            raise SyntaxError("an argument has no name, or is given twice")
        nodes[keyword.arg] = keyword.value
    return {name: _value(node, source) for name, node in nodes.items()}


def _value(node: ast.expr, source: str) -> Any:
    """A Python literal. A fraction is a number too, and a bare word is text."""
    if isinstance(node, ast.Name):
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return [_value(element, source) for element in node.elts]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
        return _value(node.left, source) / _value(node.right, source)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return -_value(node.operand, source)
    if isinstance(node, ast.Constant) and isinstance(node.value, float):
        return typed(ast.get_source_segment(source, node) or "")
    return ast.literal_eval(node)
