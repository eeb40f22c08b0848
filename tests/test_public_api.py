"""Everything that programs may rely on. A line may be added to the list, but never removed."""

import inspect
import re
import types

from support import PYBOOF, ROOT, java, run

import pyboof
from pyboof import nn

JAVA_CLASSES = [
    *("ArrowTensor", "ElementType", "Python", "PythonException", "PythonWorkers"),
    *("arrow.FixedShapeTensorType", "arrow.FixedShapeTensorVector"),
    *("arrow.TensorBatches", "arrow.TensorFiles", "arrow.TensorVectors"),
    *("onnx.OnnxFunction", "onnx.OnnxModel"),
]


def signature(function):
    parameters = inspect.signature(function).parameters.values()
    return inspect.Signature([p.replace(annotation=inspect.Parameter.empty) for p in parameters])


def python_api():
    for module in (pyboof, nn):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if not inspect.isclass(value):
                yield f"{path}{signature(value)}"
                continue
            for owner in value.__mro__:
                for key, member in vars(owner).items() if "pyboof" in owner.__module__ else ():
                    member = getattr(member, "__func__", member)
                    is_function = inspect.isfunction(member) and "pyboof" in member.__module__
                    is_function |= isinstance(member, types.MethodDescriptorType)
                    if is_function and not re.match("_[a-z]", key):
                        yield f"{path}.{key}{signature(member)}"
                    elif isinstance(member, property):
                        yield f"{path}.{key}"


def java_api():
    for name in JAVA_CLASSES:
        kind = java(f"pyboof.{name}").class_
        for member in (*kind.getFields(), *kind.getConstructors(), *kind.getMethods()):
            if member.getDeclaringClass() == kind:
                yield str(member.toString()).removeprefix("public ")


def commands():
    for command in re.findall(r"^    (\w+)\b", run([*PYBOOF, "--help"]).stdout, re.MULTILINE):
        usage = run([*PYBOOF, command, "--help"], COLUMNS="200").stdout.splitlines()[0]
        yield usage.removeprefix("usage: ")


def current():
    return {*python_api(), *java_api(), *commands()}


def test_the_public_api_is_the_listed_one():
    listed = set((ROOT / "tests" / "public_api.txt").read_text().splitlines())
    offered = current()
    assert sorted(listed - offered) == [], "programs rely on these"
    assert sorted(offered - listed) == [], "list these in public_api.txt, or make them private"


def test_the_manual_names_every_python_function():
    manual = (ROOT / "docs" / "api.md").read_text()
    names = {re.match(r"[\w.]+", line)[0].rpartition(".")[2] for line in python_api()}
    assert [name for name in names if name[0] != "_" and name not in manual] == []
