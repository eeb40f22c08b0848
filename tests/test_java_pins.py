"""Java shares a stock tensor's array, with JNA or with Python, and its copies cast as NumPy's."""

import re

import java_soak
import numpy as np
import pytest
from support import DTYPES, STOCK, collect, java, stock_class
from support.plain_java import QUALIFIED, run_java

import pyboof as pb


@pytest.mark.slow
@pytest.mark.parametrize("jvm", QUALIFIED)
def test_pins_with_no_python(jvm):
    run_java(jvm, ["jna", "arrow"], "PinChecks", options=["-Xmx256m"])


def test_a_short_soak_of_large_arrays_on_java_17():
    assert int(java_soak.soak("17-G1", 2).split()[1]) > 0


def test_a_short_soak():
    checks, collections = re.findall(r"(\d+) c", java_soak.soak("25-G1", 2))
    assert min(int(checks), int(collections)) > 0


@pytest.mark.parametrize(
    ("jvm", "bundles", "options", "reason"),
    [
        ("17-G1", ["jna"], [], "-XX:+UseShenandoahGC"),
        ("25-G1", ["jna"], ["-Xcheck:jni"], "Remove that option"),
        ("25-G1", [], [], "net.java.dev.jna:jna"),
        ("25-G1", ["jna"], ["-Djna.nounpack=true", "-Djna.nosys=true"], "did not load"),
    ],
)
def test_wrap_gives_the_reason_where_it_cannot_pin(jvm, bundles, options, reason):
    assert reason in run_java(jvm, bundles, "Wrap", options=options).stdout


def test_java_17_wraps_a_large_array_with_no_flag():
    assert run_java("17-G1", ["jna"], "Wrap", 1 << 22).stdout == "7.0\n"


def test_with_python_wrap_needs_no_jna():
    assert not java("pyboof.internal.OptionalJars").has("com.sun.jna.Native")
    stock = stock_class("float32")(2, 2)
    view = java("pyboof.ArrowTensor").wrap(stock)
    collect()
    view.setDouble(3.0, 0, 1)
    stock.d[2] = 4
    assert (stock.d[1], view.getDouble(1, 0)) == (3, 4)
    view.permute(1, 0).copyTo(stock)
    assert list(stock.d) == [0, 4, 3, 0]


def awkward_values(source, target):
    """Values at the edges of `source`, but none whose cast to `target` NumPy leaves undefined."""
    if source == "bool":
        return np.array([True, False])
    if np.dtype(source).kind != "f":
        edges = [0, 1, -1, 200, -129, 65519, 65520, 2**31, 2**62 + 2**38 + 1, 2**63 + 2**39 + 1]
        return np.array([value % 2**64 for value in edges], "uint64").astype(source)
    values = [0, -0.0, 0.1, 1e-7, 2.5, 2.9, -2.9, 127.5, 2049, 65519.9, 65520, 1.5 * 2**63, -1e39]
    values = np.array([*values, np.inf, np.nan]).astype(source)
    if np.dtype(target).kind in "iu":
        limits, wide = np.iinfo(target), values.astype("float64")
        return values[(wide >= limits.min) & (wide <= limits.max)]
    return values


@pytest.mark.parametrize("source", DTYPES)
@pytest.mark.filterwarnings("ignore:overflow encountered")
def test_copies_cast_as_numpy_does(source):
    for target in DTYPES:
        values = awkward_values(source, target)
        for one in ["arrow", "jvm"] if source in STOCK else ["arrow"]:
            for other in ["arrow", "jvm"] if target in STOCK and one == "arrow" else ["arrow"]:
                given, out = (
                    pb.tensor(values, backend=one),
                    pb.zeros(len(values), target, backend=other),
                )
                if one == "arrow":
                    given.to_java().copyTo(out.to_java())
                else:
                    out.to_java().copyFrom(given.to_java())
                np.testing.assert_array_equal(out.to_numpy(), values.astype(target), target)


def test_a_copy_between_reversed_views_of_one_array():
    values = np.arange(6.0)
    pb.tensor(values[:5], copy=False).to_java().copyFrom(
        pb.tensor(values[:0:-1], copy=False).to_java()
    )
    assert values.tolist() == [5, 4, 3, 2, 1, 5]
