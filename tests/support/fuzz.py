"""Seeded property tests of the readers. test_damage.py runs them under a memory cap."""

import contextlib
import io
import json
import resource
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from test_files import TABLE_WRITERS, WRITERS, write_feather_1, write_npy

import pyboof as pb
from support import columns, counting, memory_mib

PATH, EXAMPLES = Path(sys.argv[1]), int(sys.argv[2])
VALUES = counting((4, 2, 3))
seeded = settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=EXAMPLES,
    suppress_health_check=list(HealthCheck),
)


def samples():
    for write in WRITERS.values():
        write(PATH, VALUES)
        yield PATH.read_bytes()
    with_nulls = pa.array([[[1.0, None]], None, [[2.0, 3.0]]])
    write_feather_1(
        PATH, pa.table({"x": [1.0, None], "id": pa.array(["a", None]).dictionary_encode()})
    )
    yield PATH.read_bytes()
    write_npy(PATH, np.zeros(3, [("x", "f4", 2), ("id", "U1")]))
    yield PATH.read_bytes()
    vectors = [columns.dense(1, 2, 3), None, columns.sparse(3, [0, 2], [4, 5])]
    others = [
        with_nulls,
        pa.array(vectors, columns.SPARK_VECTOR),
        columns.daft_variable(VALUES),
        pa.table({"x": [[1], [2], [3]], "id": [["a"], None, ["b", "c"]]}),
    ]
    for column in (*(make(VALUES) for make in columns.LAYOUTS.values()), *others):
        for name in ("file", "stream", "parquet"):
            TABLE_WRITERS[name](PATH, columns.table(column))
            yield PATH.read_bytes()


SAMPLES = list(samples())
WORDS = [b"\0", b"\1", b"\x7f", b"\xff", b"\xff" * 4, b"\xff\xff\xff\x7f", b"\0\0\0\x40", bytes(8)]


def refusal(content):
    """The error for a file, after reading all of it if there is none."""
    PATH.unlink()
    PATH.write_bytes(content)
    try:
        pb.load(PATH, fill_null=0).tobytes()
        for batch in pb.iter_batches(PATH, batch_size=1 << 20, fill_null=0):
            batch.tobytes()
        if b"id" in content:
            with contextlib.suppress(ValueError, MemoryError):
                pb.load(PATH, ["id"])["id"].tolist()
    except (ValueError, MemoryError) as error:
        message = str(error)
    else:
        return None
    assert PATH.name in message, message
    assert len(message) < 1500, message
    return message


@seeded
@given(st.randoms(use_true_random=True))
def cut_off_files(random):
    content = random.choice(SAMPLES)
    assert refusal(content[: random.randrange(len(content))])


@seeded
@given(st.randoms(use_true_random=True))
def damaged_files(random):
    """Arrow has no checksums, so some damage gives other values. None may crash or hang."""
    content = io.BytesIO(random.choice(SAMPLES))
    size = len(content.getvalue())
    for _ in range(random.randint(1, 3)):
        content.seek(random.randrange(size))
        content.write(random.choice([*WORDS, random.randbytes(1)]))
    refusal(content.getvalue()[:size])


numbers = st.sampled_from([0, 1, 2, 3, 6, -1, 2**31, 2**64]) | st.floats() | st.booleans()
junk = st.recursive(
    numbers | st.none() | st.text(max_size=2), lambda inner: st.lists(inner, max_size=4)
)
keys = st.sampled_from(["shape", "permutation", "dim_names", "uniform_shape"])
daft_types = st.dictionaries(
    st.sampled_from(["FixedShapeTensor", "FixedShapeImage", "Tensor"]), junk
)
entries = st.dictionaries(keys, junk) | st.fixed_dictionaries({"datatype": daft_types})
texts = st.binary(max_size=20) | (junk | entries).map(json.dumps).map(str.encode)
NAMES = [
    "arrow.fixed_shape_tensor",
    "arrow.variable_shape_tensor",
    "arrow.bool8",
    "daft.super_extension",
    "ray.data.arrow_tensor",
    "ray.data.arrow_variable_shaped_tensor",
    "datasets.features.features.Array2DExtensionType",
]
STORAGES = [
    getattr(chunk := columns.table(make(VALUES))[0].chunk(0), "storage", chunk)
    for make in columns.LAYOUTS.values()
]


@seeded
@given(st.sampled_from(STORAGES), st.sampled_from(NAMES), texts)
def damaged_metadata(storage, name, text):
    table = columns.extension(storage, name, text)
    with contextlib.suppress(ValueError, TypeError):
        # Metadata that happens to be valid may change the shape, but never the values.
        assert np.array_equal(np.sort(pb.tensor(table), axis=None), VALUES.ravel())
    TABLE_WRITERS["stream"](PATH.with_name("source"), table)
    refusal(PATH.with_name("source").read_bytes())


limit = int(memory_mib("VmData") + 2048) << 20
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
before = memory_mib("VmHWM")
cut_off_files()
damaged_files()
damaged_metadata()
assert memory_mib("VmHWM") - before < 300, memory_mib("VmHWM") - before
