"""Reads a YAML job file into entries that remember their lines."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import yaml

from warcsieve import limits
from warcsieve.errors import UsageError
from warcsieve.policy import Source
from warcsieve.settings import yaml_traps
from warcsieve.settings.assignments import Assignment, setting_for
from warcsieve.settings.table import SETTINGS

_MAPPINGS = ("config", "params", "match", "set")
_TAG = "tag:yaml.org,2002:"
# What YAML 1.1 would misread (`no`, `010`, `1:30`, a date) stays text here.
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


def read_assignments(text: str, name: str, folder: Path) -> list[Assignment]:
    """Relative paths in the file count from `folder`."""
    root = compose(text, name)
    if root is None or root.tag == _TAG + "null":
        return []
    if not isinstance(root, yaml.MappingNode):
        where = Source(name, root.start_mark.line + 1)
        line = text.split("\n")[root.start_mark.line].rstrip()
        is_key = "".join(line.split()[:1]).replace("-", "_") in (*SETTINGS, "config")
        if is_key and (cause := yaml_traps.missing_colon(line)):
            raise UsageError(f"{where}: {cause}")
        advice = yaml_traps.missing_space(line)
        advice = advice or "a plain list of scan rules goes in --rules-file"
        raise UsageError(f"{where}: expected keys such as 'rules:' and 'seeds:'; {advice}")
    return list(_Reader(name, folder).entries(root))


class _Loader(yaml.SafeLoader):
    """Refuses alias bombs and deep nesting while it reads."""

    aliases = depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self.aliases += self.check_event(yaml.AliasEvent)
        self.depth += 1
        if self.aliases > limits.YAML_ALIASES:
            problem = f"more than the limit of {limits.YAML_ALIASES:,} aliases"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        if self.depth > limits.NESTING:
            problem = f"nested deeper than the limit of {limits.NESTING}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=self.get_mark())
        node = super().compose_node(parent, index)
        self.depth -= 1
        return node


def compose(text: str, name: str) -> yaml.Node | None:
    # Trailing tabs and pasted no-break spaces cannot be seen, and YAML stumbles on both.
    lines = [line.replace("\xa0", " ").rstrip() for line in text.split("\n")]
    try:
        node: yaml.Node | None = yaml.compose("\n".join(lines), _Loader)
    except yaml.MarkedYAMLError as error:
        raise UsageError(yaml_traps.explain(error, name, lines)) from None
    except yaml.reader.ReaderError as error:
        line = "\n".join(lines).count("\n", 0, error.position) + 1
        raise UsageError(f"{name}:{line}: expected text, not a control character") from None
    return node


class _Reader:
    def __init__(self, name: str, folder: Path) -> None:
        self._name = name
        self._folder = folder
        self._values = 0

    def entries(self, mapping: yaml.MappingNode, nested: bool = False) -> Iterator[Assignment]:
        for key, key_node, node in self._pairs(mapping):
            if key == "config" and not nested:
                if isinstance(node, yaml.MappingNode):
                    yield from self.entries(node, nested=True)
                elif self._value(node) is not None:
                    raise self._error(node, "config: expected keys such as 'filters:' below it")
                continue
            setting, negated = setting_for(key.removeprefix("config."), self._source(key_node))
            yield Assignment(setting, None, self._source(key_node))
            is_list = setting.many and isinstance(node, yaml.SequenceNode)
            for item in node.value if is_list else [node]:
                if (value := self._value(item)) is not None:
                    if setting.key in ("rules", "seeds") and isinstance(item, yaml.ScalarNode):
                        value = self._with_its_lines(item)
                    locate = partial(self._source_within, item)
                    yield Assignment(
                        setting, value, self._source(item), self._folder, negated, locate
                    )

    def _with_its_lines(self, node: yaml.ScalarNode) -> str:
        """A text laid out as in the file, so that each rule or seed in it knows its own line."""
        value = str(node.value)
        if node.style == "|":
            return "\n" + value
        written = str(node.start_mark.buffer)[node.start_mark.index : node.end_mark.index]
        if node.style == ">":
            return "\n" + written.partition("\n")[2]
        written = written[1:-1] if node.style else written
        return written if written.split() == value.split() else value

    def _pairs(self, mapping: yaml.MappingNode) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        lines: dict[str, int] = {}
        for key_node, node in mapping.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._error(key_node, "expected a plain word as a key")
            if (key := key_node.value) in lines:
                raise self._error(key_node, f"{key!r} is already set on line {lines[key]}")
            lines[key] = key_node.start_mark.line + 1
            is_text = key in _MAPPINGS and isinstance(node, yaml.ScalarNode) and " " in node.value
            if is_text and (cause := yaml_traps.missing_colon(node.value)):
                raise self._error(node, cause)
            yield key, key_node, node

    def _value(self, node: yaml.Node, depth: int = 0) -> object:
        self._values += 1
        if self._values > limits.YAML_VALUES or depth > limits.NESTING:
            bounds = f"{limits.YAML_VALUES:,} values or {limits.NESTING} levels"
            raise self._error(node, f"with its aliases, this is past the limit of {bounds}")
        if not node.tag.startswith(_TAG) or node.tag.startswith(_TAG + "python"):
            raise self._error(node, "YAML reads a leading ! as a tag; put the value in quotes")
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            pairs = {key: self._value(item, depth + 1) for key, _, item in self._pairs(node)}
            merged = pairs.pop("<<", [])
            for base in merged if isinstance(merged, list) else [merged]:
                if not isinstance(base, dict):
                    raise self._error(node, "<< expects a mapping to merge")
                pairs = base | pairs
            return pairs
        if node.tag == _TAG + "null":
            return None
        if node.tag == _TAG + "bool" and node.value.lower() in ("true", "false"):
            return node.value.lower() == "true"
        if node.tag == _TAG + "int" and _INTEGER.fullmatch(node.value):
            return int(node.value)
        return node.value

    def _source(self, node: yaml.Node) -> Source:
        return Source(self._name, node.start_mark.line + 1)

    def _source_within(self, node: yaml.Node, path: Sequence[str | int]) -> Source:
        """The place that these keys and positions lead to, as far as they can be followed."""
        place = node
        for step in path:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                place = node = node.value[step]
            elif isinstance(node, yaml.MappingNode):
                pairs = (pair for pair in node.value if pair[0].value == step)
                place, node = next(pairs, (place, node))
        return self._source(place)

    def _error(self, node: yaml.Node, message: str) -> UsageError:
        return UsageError(f"{self._source(node)}: {message}")
