"""What a solver's step must keep, said in the solver's own words."""

from typing import Any

import jax

from kuhn_jax.core.errors import InputError


def check_step(solver: Any, before: Any, after: Any) -> None:
    """Refuse a step that changes the state's structure, or a field's shape or dtype."""
    import chex  # it takes longer to import than a small solve takes to run

    who = f"{type(solver).__name__}.step"
    try:
        chex.assert_trees_all_equal_structs(before, after)
    except AssertionError:
        place, old, new = _first_difference("state", before, after)
        raise InputError(f"{who} changed the structure of {place} from {old} to {new}") from None
    for (path, old), new in zip(jax.tree.leaves_with_path(before), jax.tree.leaves(after)):
        for what in ("shape", "dtype"):
            try:
                chex.assert_equal(getattr(old, what), getattr(new, what))
            except AssertionError:
                raise InputError(
                    f"{who} changed the {what} of state{jax.tree_util.keystr(path)} from "
                    f"{getattr(old, what)} to {getattr(new, what)}; it must stay as init gave it"
                ) from None


def _first_difference(place: str, old: Any, new: Any) -> tuple[str, str, str]:
    """The outermost node at which two trees differ, and what each has there."""
    (old_fields, old_node), (new_fields, new_node) = map(_one_level, (old, new))
    if old_node == new_node:
        for (path, a), (_, b) in zip(old_fields, new_fields):
            if _structure(a) != _structure(b):
                return _first_difference(place + jax.tree_util.keystr(path), a, b)
    return place, _describe(old), _describe(new)


def _structure(tree: Any) -> Any:
    return jax.tree.structure(tree)


def _one_level(node: Any) -> tuple[list[Any], Any]:
    return jax.tree.flatten_with_path(node, is_leaf=lambda child: child is not node)


def _describe(node: Any) -> str:
    if node is None or isinstance(node, jax.Array):
        return "None" if node is None else "an array"
    names = ", ".join(jax.tree_util.keystr(path) for path, _ in _one_level(node)[0][:8])
    return f"a {type(node).__name__} with {names or 'nothing'}"
