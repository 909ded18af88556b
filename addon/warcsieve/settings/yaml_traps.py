"""Words a YAML syntax error as the slip that caused it, with the fix."""

import re

import yaml

_BARE_PATTERN = re.compile(r"""(?:^|[\s\[,])(\*[^\s"']*?)(?=[\]}]*\s*$|[\]}]*,\s|\s)""")
_BRACKET_RULE = re.compile(r"""(?:^|[\s\[,])([+-][^\s"'\[]*\*\[[^\s\]]*\][^\s,\]]*)""")
_KEY = re.compile(r"(?:^|[\s{,])([\w.-]+):(?=\s|$)")
_KEY_AND_VALUE = re.compile(r"[\s-]*[\w.-]+: +(\S.*)")


def explain(error: yaml.MarkedYAMLError, name: str, lines: list[str]) -> str:
    marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
    numbers = [min(number, len(lines) - 1) for number in marks] or [0]
    problem = ", ".join(filter(None, (error.context, error.problem)))
    if "limit" not in problem:
        # A key without its space runs on, and is only noticed on the next line.
        for number in (*numbers, max(0, numbers[0] - 1)):
            if fix := missing_space(lines[number]):
                return f"{name}:{number + 1}: {fix}"
        for number in numbers:
            if fix := _likely_fix(lines[number], _last_key(lines[: number + 1])):
                return f"{name}:{number + 1}: {fix}"
    advice = _advice(problem, lines[numbers[0]])
    return f"{name}:{numbers[0] + 1}: not valid YAML: {problem}{advice}"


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
