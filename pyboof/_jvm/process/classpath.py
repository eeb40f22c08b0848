"""Where the installed jars are."""

from pathlib import Path


def jars() -> list[Path]:
    folder = Path(__file__).resolve().parents[2] / "_jars"
    found = sorted(folder.glob("*.jar"))
    if not found:
        raise RuntimeError(
            f"pyboof's jars are missing from {folder}. In a checkout, run: pip install -e ."
        )
    return found
