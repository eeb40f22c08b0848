"""`pyboof maven`: puts the jar that matches this package where Maven and Gradle find it."""

import argparse
import hashlib
import os
import re
import shlex
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from pyboof._files.write.replace import replacing
from pyboof._jvm.process import classpath as installed
from pyboof._system import system

_FILES = {".jar": "pyboof.jar", "-sources.jar": "maven/sources.jar", ".pom": "maven/pom.xml"}


def add_to(commands: Any) -> None:
    parser = commands.add_parser("maven", help="install this package's jar as a Maven artifact")
    parser.add_argument(
        "folder",
        metavar="FOLDER",
        nargs="?",
        help="a repository for a project to keep; by default, Maven's local one",
    )
    parser.set_defaults(action=_install)


def _install(arguments: argparse.Namespace) -> int:
    repository = Path(arguments.folder).expanduser() if arguments.folder else _local_repository()
    version = installed.version()
    folder = repository / "pyboof" / "pyboof" / version
    folder.mkdir(parents=True, exist_ok=True)
    for suffix, source in _FILES.items():
        content = (installed.FOLDER / source).read_bytes()
        checksum = hashlib.sha1(content, usedforsecurity=False).hexdigest().encode()
        for ending, data in ((suffix, content), (f"{suffix}.sha1", checksum)):
            with replacing(str(folder / f"pyboof-{version}{ending}")) as file:
                file.write(data)
    # With this note of an earlier download, Maven would use the files only for that repository.
    (folder / "_remote.repositories").unlink(missing_ok=True)
    print(f"Installed pyboof:pyboof:{version} in {repository.absolute()}")
    return 0


def _property(name: str) -> str | None:
    """One that Maven's variables set."""
    for variable in ("MAVEN_ARGS", "MAVEN_OPTS"):
        words = shlex.shlex(os.environ.get(variable, ""), posix=True)
        words.whitespace_split, words.escape, words.commenters = True, "", ""
        if chosen := [word for word in words if word.startswith(f"-D{name}=")]:
            return chosen[-1].partition("=")[2]
    return None


def _local_repository() -> Path:
    """Where Maven's variables or the user's settings put it."""
    if given := _property("maven.repo.local"):
        return Path(given)
    home = Path(_property("user.home") or system.javas_home_folder())
    settings = home / ".m2" / "settings.xml"
    try:
        text = settings.exists() and ElementTree.parse(settings).findtext("{*}localRepository")
    except ElementTree.ParseError as error:
        raise ValueError(f"cannot read {settings}: {error}. Mend it, or give a FOLDER.") from None
    known = {f"env.{name}": value for name, value in os.environ.items()}
    known["user.home"] = str(home)

    def value_of(match: re.Match[str]) -> str:
        if match[1] not in known:
            raise ValueError(f"{settings} uses {match[0]}, which is not set. Give a FOLDER.")
        return known[match[1]]

    chosen_folder = re.sub(r"\$\{(.*?)\}", value_of, text or "").strip()
    return Path(chosen_folder) if chosen_folder else settings.with_name("repository")
