"""ruamel.yaml's safe loader, with our few additions to YAML 1.2."""

from fractions import Fraction
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.constructor import ConstructorError, DuplicateKeyError, SafeConstructor
from ruamel.yaml.nodes import MappingNode, ScalarNode
from ruamel.yaml.resolver import VersionedResolver
from ruamel.yaml.scanner import Scanner
from ruamel.yaml.tag import Tag

from kuhn_jax.core.checks import Ambiguous, typed
from kuhn_jax.formats.yaml_file.numbers import FRACTION

TAG_PREFIX = "tag:yaml.org,2002:"


def new_loader() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.Scanner = _Scanner
    yaml.Resolver = _Resolver
    yaml.Constructor = _Constructor
    return yaml


class _Scanner(Scanner):
    def stale_possible_simple_keys(self) -> None:
        """YAML ends a key after 1,024 characters, but a lock's key may be longer."""
        for key in self.possible_simple_keys.values():
            key.index = self.reader.index
        super().stale_possible_simple_keys()


class _Resolver(VersionedResolver):
    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """`1/3` is a number, and `yes`, `no`, `on` and `off` are booleans, as in YAML 1.1."""
        if kind is ScalarNode and implicit[0]:  # It is a word without quotes or a tag.
            if value.lower() in ("yes", "no", "on", "off"):
                return Tag(suffix=TAG_PREFIX + "bool")
            if FRACTION.fullmatch(value):
                return Tag(suffix=TAG_PREFIX + "float")
        return super().resolve(kind, value, implicit)


class _Constructor(SafeConstructor):
    def construct_object(self, node: Any, deep: bool = False) -> Any:
        """The library gives no line for a value that does not fit its tag, such as `!!int one`."""
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError) as error:
            problem = f"the value cannot be read: {error}"
            raise ConstructorError(problem=problem, problem_mark=node.start_mark) from None

    def construct_number(self, node: Any) -> float:
        if FRACTION.fullmatch(node.value):
            return float(Fraction(node.value))
        number = self.construct_yaml_float(node)
        # A count that is typed as 10.000 may mean ten thousand, and is refused where it is used.
        if node.value.replace(".", "").isdecimal() and isinstance(typed(node.value), Ambiguous):
            return Ambiguous(number)
        return number

    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """The library overlooks duplicate keys beside a merge, so build those keys alone too."""
        merged = getattr(node, "merge", None)
        if merged:
            super().construct_mapping(MappingNode(node.tag, node.value[len(merged) :]))
        return super().construct_mapping(node, deep)

    def check_mapping_key(
        self, node: Any, key_node: Any, mapping: Any, key: Any, value: Any
    ) -> bool:
        """The library's own message would print both values, and not the first key's line."""
        if key in mapping:
            first = next(other for other, _ in node.value if self.construct_object(other) == key)
            problem = f"duplicate key {key!r}, first at line {first.start_mark.line + 1}"
            raise DuplicateKeyError(problem=problem, problem_mark=key_node.start_mark)
        return True


_Constructor.add_constructor(TAG_PREFIX + "float", _Constructor.construct_number)
# No setting is a date, so 2025-01-31 and a lone = stay text.
_Constructor.add_constructor(TAG_PREFIX + "timestamp", _Constructor.construct_yaml_str)
_Constructor.add_constructor(TAG_PREFIX + "value", _Constructor.construct_yaml_str)
