"""Adds a rule after the last one in a file, without touching the rest of its text.

Loading and dumping YAML would lose the comments, so the parser only says where things are.
"""

from collections.abc import Iterator

import yaml

from warcsieve.settings.job_file import compose


def add_to_rules_file(text: str, rule: str) -> str:
    lines = text.split("\n")
    return _with_lines(lines, len(lines), rule)


def add_to_job_file(text: str, name: str, rule: str) -> str:
    """Odd layouts, such as aliases, may come out wrong: load the result to check it."""
    root, lines, item = compose(text, name), text.split("\n"), _quoted(rule)
    if not isinstance(root, yaml.MappingNode):
        return _with_lines(lines, len(lines), "rules:", f"  - {item}")
    if not (found := list(_rule_entries(root))):
        return _with_new_key(lines, root, item)
    mapping, key, node = found[-1]
    if isinstance(node, yaml.SequenceNode):
        if node.flow_style:
            return _with_flow_item(lines, node, item)
        return _with_block_item(lines, node, item)
    if isinstance(node, yaml.ScalarNode) and node.style in ("|", ">"):
        return _with_text_line(lines, key, node, rule)
    if not node.tag.endswith(":null"):
        return _replaced(lines, node, f"[{_quoted(' '.join(_words(node)))}, {item}]")
    if mapping.flow_style:
        return _replaced(lines, node, f"[{item}]")
    return _with_first_item(_replaced(lines, node, "").split("\n"), key, item)


def _rule_entries(
    mapping: yaml.MappingNode,
) -> Iterator[tuple[yaml.MappingNode, yaml.Node, yaml.Node]]:
    for key, node in mapping.value:
        if key.value == "rules":
            yield mapping, key, node
        elif key.value == "config" and isinstance(node, yaml.MappingNode):
            yield from _rule_entries(node)


def _with_new_key(lines: list[str], root: yaml.MappingNode, item: str) -> str:
    if root.flow_style:
        return _with_flow_item(lines, root, f'"rules": [{item}]')
    indent, end = " " * root.start_mark.column, root.end_mark
    return _with_lines(lines, end.line + bool(end.column), f"{indent}rules:", f"{indent}  - {item}")


def _with_first_item(lines: list[str], key: yaml.Node, item: str) -> str:
    """Below any examples that are commented out, and in line with them."""
    number, indent = key.start_mark.line + 1, key.start_mark.column + 2
    while (
        number < len(lines)
        and lines[number].lstrip().startswith("#")
        and _indent(lines[number]) > key.start_mark.column
    ):
        number, indent = number + 1, _indent(lines[number])
    return _with_lines(lines, number, f"{' ' * indent}- {item}")


def _with_block_item(lines: list[str], node: yaml.SequenceNode, item: str) -> str:
    """The node may start at an anchor, so the first dash gives the indent."""
    first = next(line for line in lines[node.start_mark.line :] if line.lstrip().startswith("-"))
    dash = " " * _indent(first)
    return _with_lines(lines, _last_line(lines, node.value[-1]) + 1, f"{dash}- {item}")


def _with_text_line(lines: list[str], key: yaml.Node, node: yaml.Node, rule: str) -> str:
    last = _last_line(lines, node)
    written = [line for line in lines[node.start_mark.line + 1 : last + 1] if line.strip()]
    indent = min(map(_indent, written), default=key.start_mark.column + 2)
    return _with_lines(lines, last + 1, " " * indent + rule)


def _with_flow_item(lines: list[str], node: yaml.CollectionNode, item: str) -> str:
    if not node.value:
        return _spliced(lines, node.end_mark.line, node.end_mark.column - 1, item)
    entry = node.value[-1]
    first, last = entry if isinstance(entry, tuple) else (entry, entry)
    number, column = last.end_mark.line, last.end_mark.column
    if node.end_mark.line == number:
        return _spliced(lines, number, column, f", {item}")
    # One item to a line, where a comment stays with its item.
    line = " " * first.start_mark.column + item
    if lines[number][column:].lstrip().startswith(","):
        return _with_lines(lines, number + 1, line + ",")
    return _with_lines(_spliced(lines, number, column, ",").split("\n"), number + 1, line)


def _last_line(lines: list[str], node: yaml.Node) -> int:
    """A block of text ends at the start of the line that follows it and its blank lines."""
    number = node.end_mark.line
    if lines[number][: node.end_mark.column].strip():
        return number
    return max(earlier for earlier in range(number) if lines[earlier].strip())


def _with_lines(lines: list[str], number: int, *new: str) -> str:
    ended = [*lines, ""] if lines[-1] else lines
    number = min(number, len(ended) - 1)
    return "\n".join([*ended[:number], *new, *ended[number:]])


def _spliced(lines: list[str], number: int, column: int, text: str) -> str:
    line = lines[number][:column] + text + lines[number][column:]
    return "\n".join([*lines[:number], line, *lines[number + 1 :]])


def _replaced(lines: list[str], node: yaml.Node, text: str) -> str:
    start, end = node.start_mark, node.end_mark
    before = lines[start.line][: start.column]
    if text and before.endswith(":"):
        before += " "
    line = (before if text else before.rstrip()) + text + lines[end.line][end.column :]
    return "\n".join([*lines[: start.line], line, *lines[end.line + 1 :]])


def _words(node: yaml.Node) -> list[str]:
    return str(node.value).split()


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _quoted(rule: str) -> str:
    if "\\" in rule or '"' in rule:
        return "'" + rule.replace("'", "''") + "'"
    return f'"{rule}"'
