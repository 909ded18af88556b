"""Words a YAML syntax error as the slip that caused it, with the fix."""

import re
from collections.abc import Iterator
from itertools import islice

import yaml

_BARE_PATTERN = re.compile(r"""(?:^|[\s\[,])(\*[^\s"']*?)(?=[\]}]*\s*$|[\]}]*,\s|\s)""")
_BRACKET_RULE = re.compile(r"""(?:^|[\s\[,])([+-][^\s"'\[]*\*\[[^\s\]]*\][^\s,\]]*)""")
_KEY = re.compile(r"(?:^|[\s{,])([\w.-]+):(?=\s|$)")
_KEY_AND_VALUE = re.compile(r"[\s-]*[\w.-]+: +(\S.*)")
_QUOTED_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|(?<![^\s\[{,])'[^']*'(?!\w)|(?<!\S)#.*""")
_BARE_KEY = re.compile(r"(\s*(?:- +)?)([A-Za-z_][\w.-]*)( .*)?")
_CLOSERS = {"[": "]", "{": "}"}
# How much text may be parsed again, in the search for what was left out.
_REPARSED_CHARACTERS = 500_000


def explain(error: yaml.MarkedYAMLError, name: str, lines: list[str]) -> str:
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(number, len(lines) - 1) for number in marks] or [0]
    problem = ", ".join(filter(None, (error.context, error.problem)))
    if "limit" not in problem:
        if omission := left_out(lines, numbers[0]):
            return f"{name}:{omission}"
        # A key without its space runs on, and is only noticed on the next line.
        for number in (*numbers, max(0, numbers[0] - 1)):
            if fix := missing_space(lines[number]):
                return f"{name}:{number + 1}: {fix}"
        for number in numbers:
            if fix := _likely_fix(lines[number], _last_key(lines[: number + 1])):
                return f"{name}:{number + 1}: {fix}"
    advice = _advice(problem, lines[numbers[0]])
    return f"{name}:{numbers[0] + 1}: not valid YAML: {problem}{advice}"


def left_out(lines: list[str], noticed: int) -> str | None:
    """The line and the cause, if one more quote, bracket or colon gets YAML past its error.

    YAML notices such a slip only when something later does not fit.
    """
    size, stuck_at = sum(map(len, lines)) + 1, _error_line(lines)
    trials = (
        (number, cause, mended)
        for number in range(noticed, -1, -1)
        for cause, mended in _mendings(lines, number)
    )
    partly = None
    for number, cause, mended in islice(trials, max(2, _REPARSED_CHARACTERS // size)):
        if (line := _error_line(mended)) is None:
            return f"{number + 1}: {cause}"
        if stuck_at is not None and line > stuck_at:
            partly = f"{number + 1}: {cause}"
    return partly


def _error_line(lines: list[str]) -> int | None:
    try:
        for _ in yaml.parse("\n".join([*lines, ""]), yaml.SafeLoader):
            pass
    except yaml.MarkedYAMLError as error:
        return error.problem_mark.line if error.problem_mark else 0
    return None


def _mendings(lines: list[str], number: int) -> Iterator[tuple[str, list[str]]]:
    def with_text(text: str, column: int, at: int = number) -> list[str]:
        return [*lines[:at], lines[at][:column] + text + lines[at][column:], *lines[at + 1 :]]

    line = lines[number]
    bare = _QUOTED_OR_COMMENT.sub("", line)
    for quote in "\"'":
        if quote in bare and re.search(rf"(?<![^\s\[{{,]){quote}", line):
            for column in _ends(line):
                yield f"a closing quote ({quote}) is missing on this line", with_text(quote, column)
    for opener, closer in _CLOSERS.items():
        if bare.count(opener) > bare.count(closer):
            cause = f"the {opener} on this line is never closed; add {closer}"
            for last in dict.fromkeys((number, _end_of_block(lines, number))):
                yield from ((cause, with_text(closer, at, last)) for at in _ends(lines[last]))
    if (key := _BARE_KEY.fullmatch(line)) and not re.search(r"^[^{]*:(\s|$)", bare):
        yield f"a colon is missing after {key[2]}", with_text(":", key.end(2))


def _ends(line: str) -> list[int]:
    """The last few columns at which a value may have been meant to end."""
    return [found.start() for found in re.finditer(r"[,\]}]|\s+#|$", line)][:-9:-1]


def _end_of_block(lines: list[str], number: int) -> int:
    indent, last = len(lines[number]) - len(lines[number].lstrip()), number
    for at, line in enumerate(lines[number + 1 :], number + 1):
        if line.strip() and not line.lstrip().startswith("#"):
            if len(line) - len(line.lstrip()) <= indent:
                break
            last = at
    return last


def missing_colon(line: str) -> str | None:
    """For a mapping's first key, without whose colon YAML reads the mapping as a text."""
    key = _BARE_KEY.fullmatch(line)
    return f"a colon is missing after {key[2]}" if key and not key[1].strip() else None


def missing_space(line: str) -> str | None:
    if found := re.fullmatch(r"([a-z_-]+):(?!//)(\S.*)", line):
        return f"YAML needs a space after the colon of {found[1]}:"
    return None


def _last_key(lines: list[str]) -> str | None:
    keys: list[str] = _KEY.findall("\n".join(lines))
    return keys[-1] if keys else None


def _likely_fix(line: str, key: str | None) -> str | None:
    if re.match(r" *\t", line):
        return "YAML does not allow tabs for indenting; use spaces"
    if line.startswith("```"):
        return "this is the fence of a Markdown block; delete it"
    if found := re.fullmatch(r"\s*([+-][^\s-]\S*)", line):
        if key in ("rules", None):
            return f'a rule in a list needs a dash, a space and quotes: - "{found[1]}"'
        return "an item of a list needs a space after its dash"
    if found := _BRACKET_RULE.search(line):
        return f'YAML misreads the brackets in {found[1]}; put it in quotes: "{found[1]}"'
    if found := _BARE_PATTERN.search(line):
        pattern = found[1]
        fix = f": '{pattern}'"
        if key in ("rules", None):
            fix = f', and give a scan rule its sign: "+{pattern}" or "-{pattern}"'
        return f"YAML reads {pattern} as an alias; put it in quotes{fix}"
    if re.search(r'"[^"]*\\', line):
        return "a backslash is an escape inside double quotes; use 'single quotes'"
    return None


def _advice(problem: str, line: str) -> str:
    if "flow" in problem or "alias" in problem:
        return "; close each bracket, and put a value that holds any of *?[]{} in 'single quotes'"
    pair = _KEY_AND_VALUE.fullmatch(line)
    if "mapping values" in problem and pair and ": " in pair[1]:
        return "; put a value that holds a colon and a space in 'single quotes'"
    if "block" in problem or "mapping values" in problem:
        return "; check this line's indent against the lines above it"
    return ""
