"""A config, a spot or a lock in YAML, as plain values that remember their lines."""

from kuhn_jax.formats.yaml_file.document import YamlFile
from kuhn_jax.formats.yaml_file.loader import Key
from kuhn_jax.formats.yaml_file.numbers import numeric

__all__ = ["Key", "YamlFile", "numeric"]
