"""Refusing a step that changes the form of its state, with a message that names the field."""

from typing import Any

import jax

from kuhn_jax.core.errors import InputError

_MOST_NAMES = 8


def check_step(solver: Any, before: Any, after: Any) -> None:
    """Refuse a step that changes the state's structure, or a field's shape or dtype."""
    who = f"{type(solver).__name__}.step"
    if _structure(before) != _structure(after):
        place, old, new = _first_difference("state", before, after)
        raise InputError(f"{who} changed the structure of {place} from {old} to {new}")
    for (path, old), new in zip(jax.tree.leaves_with_path(before), jax.tree.leaves(after)):
        for what in ("shape", "dtype"):
            if getattr(old, what) != getattr(new, what):
                raise InputError(
                    f"{who} changed the {what} of state{jax.tree_util.keystr(path)} from "
                    f"{getattr(old, what)} to {getattr(new, what)}; it must stay as init gave it"
                )


def _first_difference(place: str, old: Any, new: Any) -> tuple[str, str, str]:
    """The outermost node at which two trees differ, and what each has there."""
    old_fields, old_node = _one_level(old)
    new_fields, new_node = _one_level(new)
    if old_node == new_node:
        for (path, old_field), (_, new_field) in zip(old_fields, new_fields):
            if _structure(old_field) != _structure(new_field):
                return _first_difference(place + jax.tree_util.keystr(path), old_field, new_field)
    return place, _describe(old), _describe(new)


def _structure(tree: Any) -> Any:
    return jax.tree.structure(tree)


def _one_level(node: Any) -> tuple[list[Any], Any]:
    """A node's children with their paths, and the structure of the node alone."""
    return jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)


def _describe(node: Any) -> str:
    if node is None:
        return "None"
    if isinstance(node, jax.Array):
        return "an array"
    fields, _ = _one_level(node)
    names = ", ".join(jax.tree_util.keystr(path) for path, _ in fields[:_MOST_NAMES])
    return f"a {type(node).__name__} with {names or 'nothing'}"
