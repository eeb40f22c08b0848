"""Finds out whether a JVM can start, without letting it end this process. See trial.c."""

import locale
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from pyboof._jvm.native import _native
from pyboof._system import system

OPTION_VARIABLES = ("JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS")

_PROGRAM = Path(_native.__file__).with_name(system.TRIAL_PROGRAM)
_STARTED = b"pyboof: the JVM started"
_NO_FILES = ("-XX:+ErrorFileToStdout", "-XX:-UsePerfData", "-XX:-DumpReplayDataOnError")
_SECONDS = 60
_SHOWN_CHARACTERS = 2000
# As HotSpot reads it: quotes of either kind keep spaces, and a backslash is an ordinary character.
_OPTION = re.compile(r"""(?:[^\s'"]|'[^']*'|"[^"]*")+""", re.ASCII)
_QUOTED = re.compile(r"""(['"])(.*?)\1""", re.DOTALL)


def check_paths(paths: Iterable[str | os.PathLike[str]]) -> None:
    """Java spells file names in the locale's encoding, where Python may be using UTF-8."""
    encoding = locale.getencoding()
    for path in paths:
        try:
            os.fspath(path).encode(encoding)
        except UnicodeEncodeError:
            raise RuntimeError(
                f"Java cannot open {path}, which this locale's encoding, {encoding}, cannot "
                "spell. Run with LC_ALL=C.UTF-8, or use a path of ASCII letters."
            ) from None


def _options_in(variable: str) -> list[str]:
    text = os.environ.get(variable, "")
    if _OPTION.sub("", text).strip():
        raise ValueError(f"{variable} is malformed: {text!r} has an unmatched quote. Close it.")
    return [_QUOTED.sub(r"\2", option) for option in _OPTION.findall(text)]


def _must_run_once(option: str, home: Path) -> bool:
    """An agent may open a port or write a file. A missing one only fails, so it is tried."""
    kind, _, rest = option.partition(":")
    name = rest.partition("=")[0]
    if kind == "-agentlib":
        searched = os.environ.get(system.LIBRARY_PATH_VARIABLE, "").split(os.pathsep)
        folders, file = [str(home / system.JDK_LIBRARIES), *searched], system.LIBRARY_NAME
        return any(Path(folder, file.format(name)).is_file() for folder in folders)
    if kind in ("-agentpath", "-javaagent"):
        return os.path.isfile(name)
    return option.startswith(("-Xrun", "-XX:StartFlightRecording"))


def _output_of_trial(home: Path, library: Path, options: Sequence[str]) -> bytes | None:
    """None if the trial was too slow to say anything."""
    if not os.access(_PROGRAM, os.X_OK):
        return None  # As where the package was unpacked from an archive that keeps no permissions.
    variables = {name: text for name, text in os.environ.items() if name not in OPTION_VARIABLES}
    try:
        # Not a fork of this process: OpenBLAS hangs in one while another thread multiplies.
        return subprocess.run(
            [_PROGRAM, str(system.address_space_bytes())],
            input=b"".join(os.fsencode(word) + b"\0" for word in (str(library), *options)),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=variables | system.trial_variables(home),
            creationflags=system.CREATION_FLAGS,
            timeout=_SECONDS,
            check=False,
        ).stdout
    except subprocess.TimeoutExpired:
        return None


def try_start(home: Path, library: Path, defaults: Sequence[str], options: Sequence[str]) -> None:
    before, after = map(_options_in, OPTION_VARIABLES)
    every = [*before, *defaults, *options, *after, *_NO_FILES]
    output = _output_of_trial(
        home, library, [item for item in every if not _must_run_once(item, home)]
    )
    if output is None or _STARTED in output:
        return
    said = output.decode(errors="replace").strip()[:_SHOWN_CHARACTERS]
    if missing := re.search(r"Module (\S+) not found", said):
        raise ValueError(
            f"the JVM in {home} has no module {missing[1]}. The Java that comes with pyboof has "
            "only the usual modules. Check the name, or give a whole JDK with "
            "start_jvm(java_home=...) or PYBOOF_JAVA_HOME."
        )
    if given := [*before, *options, *after]:
        variables = " and ".join(name for name in OPTION_VARIABLES if os.environ.get(name))
        raise ValueError(
            f"the JVM in {home} does not start with {shlex.join(given)}. Correct these options"
            f"{variables and f', which include {variables}'}. Each is one word, as in "
            "--add-opens=VALUE, and those of the `java` command alone, such as -cp, do not apply. "
            f"It said: {said}"
        )
    raise RuntimeError(
        f"the JVM in {home} does not start. If memory is limited, raise the limit or ask for "
        f'less, as with start_jvm("-Xmx256m"). It said: {said}'
    )
