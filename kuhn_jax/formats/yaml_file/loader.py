"""From YAML text to values, with the line of each value and of each mistake."""

import re
from collections.abc import Collection
from typing import Any, NamedTuple

from ruamel.yaml.constructor import DuplicateKeyError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode
from ruamel.yaml.reader import ReaderError

from kuhn_jax.core.errors import InputError
from kuhn_jax.formats.yaml_file.dialect import TAG_PREFIX, new_loader
from kuhn_jax.formats.yaml_file.numbers import doubt_about_commas, refuse_comma_in_word

Key = tuple[str | int, ...]
"""The way to a value, such as ("games", 0, "bet")."""

# Aliases let a short file stand for a vast number of values.
_MAX_VALUES = 2_000_000
_MAX_DEPTH = 20


class LineError(Exception):
    """A mistake in the text. The line counts from 1."""

    def __init__(self, line: int, cause: object) -> None:
        super().__init__(cause)
        self.line = line


class Loaded(NamedTuple):
    value: Any
    lines: dict[Key, int]  # Where each value stands, from 1.
    commas: dict[Key, str]  # The lists whose commas may be parts of numbers, and why.


def load(text: str, key: Key, text_keys: Collection[str]) -> Loaded:
    """The value in the text, which will stand at `key`. See `YamlFile` for `text_keys`."""
    text = _with_plain_spaces(text)
    yaml = new_loader()
    survey = _Survey(text, text_keys, yaml.constructor)
    try:
        root = yaml.compose(text)
        if root is None:
            return Loaded(None, {}, {})
        survey.visit(root, key, root.start_mark.line + 1)
        return Loaded(yaml.constructor.construct_document(root), survey.lines, survey.commas)
    except DuplicateKeyError as error:
        raise LineError(error.problem_mark.line + 1, error.problem) from None
    except MarkedYAMLError as error:
        raise _explained(error, text) from None
    except ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise LineError(line, f"not valid YAML: {error.reason}") from None
    except RecursionError:
        raise LineError(1, "the values are nested too deeply") from None


def _with_plain_spaces(text: str) -> str:
    """Pasted text brings tabs and no-break spaces. Only a tab that indents is ambiguous."""
    text = text.replace("\u00a0", " ")
    text = re.sub(r"(?m)[ \t]+$", "", text)
    indenting_tab = re.search(r"(?m)^[ -]*\t\s*[^#\s]", text)
    if indenting_tab:
        raise LineError(text.count("\n", 0, indenting_tab.start()) + 1, "a tab; indent with spaces")
    return text.replace("\t", " ")


class _Survey:
    """A walk over the parsed nodes that notes their lines, and marks those that stay text."""

    def __init__(self, text: str, text_keys: Collection[str], constructor: Any) -> None:
        self._text = text
        self._text_keys = text_keys
        self._constructor = constructor
        self.lines: dict[Key, int] = {}
        self.commas: dict[Key, str] = {}

    def visit(self, node: Node, key: Key, line: int) -> None:
        self.lines[key] = line
        if len(self.lines) > _MAX_VALUES or len(key) > _MAX_DEPTH:
            raise LineError(line, "too many values, or an alias that contains itself")
        names = [step for step in key if isinstance(step, str)]
        if not any(name in self._text_keys for name in names):
            self._check_commas(node, key)

        if isinstance(node, ScalarNode):
            if names and names[-1] in self._text_keys:
                node.tag = TAG_PREFIX + "str"
        elif isinstance(node, MappingNode):
            self._visit_mapping(node, key)
        else:
            for position, item in enumerate(node.value):
                self.visit(item, (*key, position), item.start_mark.line + 1)

    def _visit_mapping(self, node: MappingNode, key: Key) -> None:
        self._constructor.flatten_mapping(node)  # This puts merged keys before the mapping's own.
        entries = {}
        for name, value in node.value:
            line = name.start_mark.line + 1
            if not isinstance(name, ScalarNode):
                raise LineError(line, "a key must be text; put it in quotes")
            name.tag = TAG_PREFIX + "str"  # A key such as 22 or 0.50 is a name.
            entries[name.value] = (value, line)
        for name, (value, line) in entries.items():
            self.visit(value, (*key, name), line)

    def _check_commas(self, node: Any, key: Key) -> None:
        try:
            if isinstance(node, ScalarNode):
                if not node.style:  # It has no quotes.
                    refuse_comma_in_word(node.value)
            elif node.flow_style:  # It is in brackets.
                written = self._text[node.start_mark.index : node.end_mark.index]
                doubt = doubt_about_commas(written, isinstance(node, MappingNode))
                if doubt:
                    self.commas[key] = doubt
        except InputError as error:
            raise LineError(node.start_mark.line + 1, error) from None


def _explained(error: MarkedYAMLError, text: str) -> LineError:
    """The library's complaint, with the likeliest remedy."""
    line = error.problem_mark.line if error.problem_mark else 0
    first_line = error.context_mark.line if error.context_mark else line
    lines = text.split("\n")
    written = lines[line]
    cause = f"not valid YAML: {error.problem}"
    has_second_colon = "mapping values" in cause and written.count(": ") > 1
    has_text_after_bracket = re.search(r"(^|[:-]\s)\s*\[[^\[\]]*\]\s*[^\s#,\]}]", written)
    if has_second_colon:
        cause += '; put quotes around text that holds a colon, as in "K: bet"'
    elif has_text_after_bracket:
        cause += "; put quotes around text that starts with a bracket"
    elif "alias" in cause or lines[first_line].lstrip().startswith("*"):
        cause += "; put quotes around text that starts with *"
    elif first_line != line:
        cause += f"; check the indentation and brackets from line {first_line + 1} on"
    return LineError(line + 1, cause)
