"""The installed jars, and the entries that users give."""

import os
from collections.abc import Iterable
from pathlib import Path

PathLike = str | os.PathLike[str]

FOLDER = Path(__file__).resolve().parents[2] / "_jars"
OWN_JAR = FOLDER / "pyboof.jar"


def jars() -> list[Path]:
    if not OWN_JAR.is_file():
        raise RuntimeError(
            f"pyboof's jars are missing from {FOLDER}. In a checkout, run: pip install -e ."
        )
    return sorted(FOLDER.glob("*.jar"))


def version() -> str:
    import zipfile  # Slow to import.

    with zipfile.ZipFile(OWN_JAR) as jar:
        return jar.read("pyboof/version.txt").decode().strip()


def entries(classpath: PathLike | Iterable[PathLike]) -> list[Path]:
    """Absolute paths that exist, with each `folder/*` replaced by its jars."""
    items = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    found: list[Path] = []
    for item in items:
        for entry in map(Path, filter(None, os.fspath(item).split(os.pathsep))):
            place = entry.parent if entry.name == "*" else entry
            if not place.exists():
                raise FileNotFoundError(f"the class path names {place}, which does not exist.")
            found += sorted(place.glob("*.jar")) if entry.name == "*" else [entry]
    return [entry.absolute() for entry in found]
