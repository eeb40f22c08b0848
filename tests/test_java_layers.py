"""The Java packages depend on each other one way, as docs/architecture.md lists them."""

import graphlib
import re
from collections import defaultdict

import java_build
from support import ROOT, run


def dependencies():
    """For each top-level class in the jar, the others that it uses."""
    options = ["-verbose:class", "-filter:none", "--ignore-missing-deps"]
    listing = run([java_build.jdk_tool("jdeps"), *options, java_build.PACKAGED / "pyboof.jar"])
    uses = defaultdict(set)
    for user, used in re.findall(r"(pyboof[\w.]+)\S* +-> (pyboof[\w.]+)", listing.stdout):
        uses[user] |= {used} - {user}
    return uses


def test_each_internal_package_uses_only_those_before_it():
    page = (ROOT / "docs/architecture.md").read_text().partition("| package | job |")[2]
    rows = re.findall(r"^\| (`.*?) \|", page.partition("\n\n")[0], re.MULTILINE)
    order = [name for row in rows for name in re.findall(r"`(\w+)`", row)]

    def place(name):
        """A package of pyboof.internal, or one of the API's classes that the table lists."""
        parts = name.split(".")
        if parts[1] == "internal":
            return order.index(parts[2]) if len(parts) > 3 else -1
        return order.index(parts[1]) if parts[1] in order else None

    pairs = [(user, used) for user, all_used in dependencies().items() for used in all_used]
    placed = [pair for pair in pairs if None not in map(place, pair)]
    assert len(placed) > 100
    assert [(user, used) for user, used in placed if place(user) < place(used)] == []


def test_no_internal_class_is_in_a_cycle_with_another_package():
    # These have files of their own, but are parts of one of the API's classes.
    parts = {f"pyboof.{name}": "pyboof.Python" for name in ("Callback", "Implementation", "Recipe")}
    parts["pyboof.Printer"] = "pyboof.ArrowTensor"

    def group(name):
        return name.rpartition(".")[0] if name.count(".") > 1 else parts.get(name, name)

    uses = defaultdict(set)
    for user, all_used in dependencies().items():
        uses[group(user)] |= set(map(group, all_used)) - {group(user)}
    assert len(list(graphlib.TopologicalSorter(uses).static_order())) > 10


def test_only_one_class_knows_the_insides_of_the_jdk():
    insides = re.compile(r'"(java\.lang|jdk\.internal|sun)\.[A-Za-z]|Native\.trustedLookup')
    sources = (ROOT / "java/src/main").rglob("*.java")
    assert [file.name for file in sources if insides.search(file.read_text())] == ["Jdk.java"]
