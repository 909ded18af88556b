"""The user's own data folder, for what must never travel with an archive."""

from pathlib import Path


def data_folder(*below: str) -> Path:
    """A place in it. Nothing is made."""
    from platformdirs.unix import Unix  # On macOS too, where profiles and the CA already lie there.

    return Unix("warcsieve").user_data_path.joinpath(*below)


def make_folder(*below: str) -> Path:
    """A folder in it, which no other user can enter."""
    for depth in range(len(below) + 1):
        folder = data_folder(*below[:depth])
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
    return folder


def write_file(path: Path, text: str) -> None:
    """Replaces a file in one step, with one that only its owner can read."""
    import tempfile

    with tempfile.NamedTemporaryFile(
        "w", encoding="utf-8", errors="surrogateescape", dir=path.parent, delete=False
    ) as draft:
        draft.write(text)
    Path(draft.name).replace(path)
