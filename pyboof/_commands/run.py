"""`pyboof run`: a Java program in a JVM that Python starts, and that then owns the process."""

import argparse
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from pyboof import _jvm
from pyboof._bridge import embedded
from pyboof._jvm import jpype_internals

_USAGE = """pyboof run [--classpath CP] MainClass [args]
       pyboof run [--classpath CP] -jar FILE [args]"""
_HELP = "JVM options, such as -Dname=value and -Xmx4g, go before the class or jar."

_CLASS_PATH = ("--classpath", "-cp", "-classpath", "--class-path")
_TAKE_A_VALUE = (
    *("--add-opens", "--add-exports", "--add-reads", "--add-modules"),
    *("--module-path", "--enable-native-access"),
)


class Command(NamedTuple):
    options: list[str]
    classpath: list[str]
    is_jar: bool
    program: str
    arguments: list[str]


def add_to(commands: Any) -> None:
    summary = "run a Java program that can call Python"
    parser = commands.add_parser("run", help=summary, usage=_USAGE, description=_HELP)

    def action(arguments: argparse.Namespace) -> None:
        try:
            command = _parse(arguments.words)
        except ValueError as error:
            parser.error(str(error))
        _run(command)

    parser.set_defaults(action=action)


def _parse(words: Sequence[str]) -> Command:
    """Reads the words as `java` does."""
    options, classpath, is_jar, rest = [], [], False, list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        name, has_value, value = word.partition("=")
        # As in any argparse command, the long option may be cut short.
        is_class_path = name in _CLASS_PATH or (len(name) > 2 and "--classpath".startswith(name))
        if is_class_path or name in _TAKE_A_VALUE:
            if not has_value and not rest:
                raise ValueError(f"{name} needs a value.")
            value = value if has_value else rest.pop(0)
            if is_class_path:
                classpath = [value]
            else:
                options.append(f"{name}={value}")
        elif word == "-jar":
            is_jar = True
        elif word != "--":
            options.append(word)
    if not rest:
        raise ValueError("name a MainClass, or give -jar FILE.")
    if is_jar:
        classpath.insert(0, rest[0])
    elif not classpath and not os.environ.get("CLASSPATH"):
        classpath = ["."]
    return Command(options, classpath, is_jar, rest[0], rest[1:])


def _run(command: Command) -> None:
    """Returns only by raising, before the program has begun. Otherwise Java ends the process."""
    _jvm.start(tuple(command.options), command.classpath, java_owns_process=True)
    embedded.serve_java()
    launcher, main_class = _jvm.java_class("pyboof.internal.host.Launcher"), command.program
    if command.is_jar:
        try:
            main_class = launcher.mainClassOf(command.program)
        except _jvm.java_class("java.io.IOException") as error:
            raise ValueError(f"cannot run {command.program}: {error.getMessage()}") from None
    code = launcher.run(main_class, command.arguments, jpype_internals.class_loader())
    _jvm.java_class("java.lang.System").exit(code)
