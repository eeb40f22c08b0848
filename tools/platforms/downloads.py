"""Unpacks other systems' packages into folders under `build`. Nothing on this system changes."""

import functools
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build" / "platforms"
PYTHON = "3.11"
PIP_PLATFORMS = {
    "linux-x86_64": [f"manylinux_2_{minor}_x86_64" for minor in range(17, 29)],
    "linux-aarch64": [f"manylinux_2_{minor}_aarch64" for minor in range(17, 37)],
    "windows": ["win_amd64"],
    "macos": ["macosx_14_0_arm64"],
}


def run(*command: str | Path, **options: object) -> None:
    subprocess.run(command, check=True, **options)


def once(make: Callable[[Path], None]) -> Callable[[], Path]:
    """Turns a function that fills a folder into one that gives the folder, filled if need be."""

    @functools.wraps(make)
    def folder() -> Path:
        path = FOLDER / make.__name__.strip("_")
        if not (stamp := path.with_name(f"{path.name}.done")).exists():
            print(f"Setting up {path.relative_to(ROOT)}", flush=True)
            shutil.rmtree(path, ignore_errors=True)
            FOLDER.mkdir(parents=True, exist_ok=True)
            make(path)
            stamp.touch()
        return path

    return folder


def _debian_mirror() -> str:
    """The one that this system uses."""
    query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
    if mirrors := subprocess.check_output(query, text=True).split():
        return mirrors[0]
    sys.exit("This needs Debian, with its lists of packages. Run: apt-get update")


def debian(
    folder: Path, suite: str, architecture: str, packages: Sequence[str], *, alone: bool = True
) -> None:
    """Unless `alone`, what the packages depend on comes too."""
    state = FOLDER / "apt" / f"{suite}-{architecture}"
    archives = state / "archives"
    shutil.rmtree(archives, ignore_errors=True)
    for each in (state / "lists", archives):
        (each / "partial").mkdir(parents=True, exist_ok=True)
    (state / "sources.list").write_text(f"deb {_debian_mirror()} {suite} main\n")
    settings = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Sandbox::User": "root",
        "Dir::Cache": state,
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::Etc::Parts": state / "lists" / "partial",
        "Dir::State": state,
        "Dir::State::status": "/dev/null",
        "Debug::NoLocking": "true",
    }
    # A file of settings is read in time to keep the system's own hooks from running.
    lines = [f'{name} "{value}";\n' for name, value in settings.items()]
    (state / "apt.conf").write_text("".join(lines))
    private = {**os.environ, "APT_CONFIG": str(state / "apt.conf")}
    run("apt-get", "-qq", "update", env=private)
    action = ["download"] if alone else ["install", "--download-only", "--no-install-recommends"]
    run("apt-get", "-qq", *action, *packages, cwd=archives, env=private)
    folder.mkdir(exist_ok=True)
    for package in archives.glob("*.deb"):
        run("dpkg", "--extract", package, folder)
    for link in folder.rglob("*"):
        if link.is_symlink() and (target := link.readlink()).is_absolute():
            link.unlink()
            link.symlink_to(folder / target.relative_to("/"))


def conda(folder: Path, platform: str, *packages: str) -> None:
    options = ["--quiet", "--yes", "--no-pyc", "--always-copy", "--channel", "conda-forge"]
    run("micromamba", "create", *options, "--platform", platform, "--prefix", folder, *packages)


def pip(folder: Path, system: str, *requirements: str | Path) -> None:
    options = ["--quiet", "--no-compile", "--only-binary=:all:", "--python-version", PYTHON]
    options += [f"--platform={tag}" for tag in PIP_PLATFORMS[system]]
    run(sys.executable, "-m", "pip", "install", *options, "--target", folder, *requirements)
