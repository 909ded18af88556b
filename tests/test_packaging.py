"""Installs warcsieve outside the checkout, as a user would, and mirrors a site with it."""

import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

from support.commands import REPOSITORY
from support.origin import Reply


def run(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source_copy(tmp_path_factory):
    """The working tree as a git repository of its own, so that uncommitted work is tested too."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    copy = tmp_path_factory.mktemp("source")
    for name in ("addon", "rules"):
        shutil.copytree(REPOSITORY / name, copy / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(REPOSITORY / name, copy)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--no-gpg-sign", "-m", "Copy")
    return copy


@pytest.fixture(scope="module")
def wheel(source_copy, tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, source_copy)
    return next(folder.glob("*.whl"))


def install(requirement):
    """Dependencies come from the tests' environment, since tests reach no package index."""
    venv.create("elsewhere", symlinks=True)
    python = Path("elsewhere/bin/python").absolute()
    [packages] = Path("elsewhere").absolute().glob("lib/python*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    flags = [
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--ignore-installed",
        "--no-compile",
    ]
    run(python, "-m", "pip", "install", *flags, requirement)
    location = run(python, "-c", "import warcsieve; print(warcsieve.__file__)")
    assert location.startswith(str(packages))
    return python.with_name("warcsieve")


def test_the_wheel_holds_the_whole_package_and_one_import_name(wheel):
    package = REPOSITORY / "addon"
    sources = [path for path in package.glob("warcsieve/**/*.*") if path.suffix != ".pyc"]
    expected = {str(path.relative_to(package)) for path in sources}
    expected |= {f"warcsieve/presets/{path.name}" for path in REPOSITORY.glob("rules/*.yaml")}

    names = zipfile.ZipFile(wheel).namelist()

    assert {name for name in names if ".dist-info/" not in name} == expected
    assert any(name.endswith("/LICENSE") for name in names)


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installed_copy_mirrors_with_presets_runtime_and_dashboard(way, request, serve):
    if way == "wheel":
        program = install(request.getfixturevalue("wheel"))
    else:
        program = install(f"git+{request.getfixturevalue('source_copy').as_uri()}")
    origin = serve(
        {
            "/": '<script>fetch("a.json")</script><img src="v.mp4"><a href="a.json">a</a>',
            "/a.json": Reply("{}", "application/json"),
        }
    )

    run(program, "mirror", origin.url(), "-o", "site", "--delay=0", "--preset=no-video", "--ui")

    assert origin.targets == ["/", "/a.json"]
    assert "_warcsieve/" in Path(f"site/127.0.0.1_{origin.port}/index.html").read_text()
    assert list(Path("site/_warcsieve").rglob("*.js"))
