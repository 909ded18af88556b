"""Holds the import directions that docs/architecture.md states in its table."""

import ast
import graphlib
import re
from collections import defaultdict

from support.commands import REPOSITORY

PACKAGE = REPOSITORY / "addon/warcsieve"
MODULES = {path.relative_to(PACKAGE): path.read_text() for path in PACKAGE.rglob("*.py")}


def part_of(path):
    return path.parts[0].removesuffix(".py")


def imports_of(path):
    for node in ast.walk(ast.parse(MODULES[path])):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def allowed_imports():
    text = (REPOSITORY / "docs/architecture.md").read_text()
    table = text.partition("## Parts")[2].partition("\n## ")[0]
    rows = [line.split("|")[1:-1] for line in table.splitlines() if line.startswith("| `")]
    names = [[re.findall(r"`(\w+)", cell) for cell in row] for row in rows]
    basics = set(names[0][0])
    return {part: basics | set(cells[2]) | {part} for cells in names for part in cells[0]}


def importers_of(*libraries):
    return {
        path
        for path in MODULES
        if any(name.split(".")[0] in libraries for name in imports_of(path))
    }


def test_every_part_is_in_the_table():
    assert {part_of(path) for path in MODULES} == set(allowed_imports())


def test_imports_point_the_documented_way():
    allowed = allowed_imports()

    wrong = [
        f"{path} imports {name}"
        for path in MODULES
        for name in imports_of(path)
        if name.startswith("warcsieve.") and name.split(".")[1] not in allowed[part_of(path)]
    ]

    assert wrong == []


def module_name(path):
    return ".".join(("warcsieve", *path.with_suffix("").parts)).removesuffix(".__init__")


def test_no_import_makes_a_cycle_wherever_it_stands():
    known = set(map(module_name, MODULES))
    graph = {
        module_name(path): {
            name if name in known else name.rpartition(".")[0] for name in imports_of(path)
        }
        & known
        for path in MODULES
    }

    graphlib.TopologicalSorter(graph).prepare()
    basics = set.intersection(*allowed_imports().values())
    graphlib.TopologicalSorter(
        {p: on - {p} - basics for p, on in allowed_imports().items()}
    ).prepare()


def test_one_name_means_one_thing():
    """The public API keeps names of its own."""
    places = defaultdict(list)
    for path, source in MODULES.items():
        for node in ast.parse(source).body if path.name != "api.py" else ():
            if isinstance(node, ast.ClassDef | ast.TypeAlias):
                name = node.name if isinstance(node, ast.ClassDef) else node.name.id
                places[name].append(str(path))

    assert {name: at for name, at in places.items() if len(at) > 1 and name[0] != "_"} == {}


def test_only_the_proxy_imports_mitmproxy():
    assert {part_of(path) for path in importers_of("mitmproxy")} == {"proxy"}


def test_only_the_archive_talks_to_sqlite_and_only_the_cluster_to_postgresql():
    statement = re.compile(r"\b(SELECT .+ FROM|INSERT (OR \w+ )?INTO|DELETE FROM|CREATE TABLE)\b")
    with_sql = {path for path, source in MODULES.items() if statement.search(source)}

    assert {part_of(path) for path in importers_of("sqlite3", "sqlite_utils")} == {"archive"}
    assert {part_of(path) for path in importers_of("psycopg", "procrastinate")} == {"cluster"}
    assert {part_of(path) for path in with_sql} == {"archive", "cluster"}
    assert not [p for p in with_sql if part_of(p) == "cluster" and ".db.execute" in MODULES[p]]


def test_deciding_and_exporting_never_touch_the_network():
    networked = importers_of("socket", "ssl", "aiohttp", "playwright")

    assert not {part_of(path) for path in networked} & {"policy", "links", "export", "archive"}
