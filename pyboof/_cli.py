"""The `pyboof` command."""

import argparse
import sys
from collections.abc import Sequence

from pyboof._commands import info, maven, predict, run, show


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="pyboof", description="Tensors shared by Python, Arrow and DeepBoof."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (predict, show, run, info, maven):
        module.add_to(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] == ["run"] and words[1:2] not in (["-h"], ["--help"]):
        # Java's options follow other rules than argparse's, so `run` reads them itself.
        arguments = _parser().parse_args(["run"], argparse.Namespace(words=words[1:]))
    else:
        arguments = _parser().parse_args(words)
    try:
        return int(arguments.action(arguments))
    except (ValueError, OSError, RuntimeError, MemoryError) as error:
        print(f"pyboof: {error}", file=sys.stderr)
        return 1
