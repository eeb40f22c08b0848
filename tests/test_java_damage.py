"""Java's reader on files that are cut, altered or false about their sizes."""

import random
import struct

import numpy as np
import pyarrow as pa
import pytest
from support import counting, java
from support.ipc_files import (
    FORMATS,
    LAYOUTS,
    columns_of_every_layout,
    encode,
    files,
    longs,
    mode,
    refused,
    replaced,
    write,
)

import pyboof as pb

MARKER = b"\xff" * 4


@pytest.fixture
def path(tmp_path):
    return tmp_path / "data.arrow"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ((24, 0, 24, 24), (24, 0, 0, 24), "overlap"),
        ((24, 0, 24, 24), (24, 0, 32, 24), "outside its record batch"),
        ((24, 0, 24, 24), (24, 0, -24, 24), "outside its record batch"),
        ((24, 0, 24, 24), (24, 0, 20, 24), "not aligned"),
        ((24, 0, 24, 24), (24, 0, 24, 16), "16 bytes, where 24"),
        ((3, 0, 3, 0), (3, 0, 4, 0), "3 rows has a column of 4"),
    ],
)
def test_a_misplaced_buffer_is_never_mapped(path, stream, old, new, message):
    """The numbers are buffers' offsets and lengths, or fields' lengths and null counts."""
    whole = encode({"other": [7, 8, 9], "x": [1, 2, 5]}, stream=stream)
    write(path, replaced(whole, longs(*old), longs(*new)))
    with refused(message):
        files().map(path, "x", mode("READ_WRITE"))


def test_a_batch_with_other_buffers_than_its_schema_needs(path):
    other, right = (encode({"a": a, "x": [1, 2]}, stream=True) for a in (["b", "c"], [3, 4]))
    schema, batch = right[: right.index(MARKER, 8)], other[other.index(MARKER, 8) :]
    write(path, schema + batch)
    with refused("5 buffers, where its schema needs 2 and 4"):
        files().map(path, "x", mode("READ_WRITE"))


@pytest.mark.parametrize(
    ("offsets", "message"),
    [((-2, 0, 2), "from -2 to 0"), ((4, 2, 0), "from 4 to 2"), ((1, 3, 5), "need 5 items")],
)
def test_lists_that_point_outside_their_items(path, offsets, message):
    whole = encode({"x": [[7, 8], [9, 10]], "other": [11, 12]})
    write(path, replaced(whole, struct.pack("<3i", 0, 2, 4), struct.pack("<3i", *offsets)))
    with refused(message):
        files().map(path, "x", mode("READ_WRITE"))


@pytest.mark.parametrize(
    ("old", "new"), [(b"permutation", b"permu\xffation"), (b"extension:name", b"extension:nane")]
)
def test_a_garbled_tensor_type(path, old, new):
    write(path, replaced(encode(LAYOUTS["permuted"](counting((2, 3, 4)))), old, new))
    with refused("damaged"):
        files().read(path, None)


def test_a_footer_that_repeats_a_batch(path):
    whole = encode(pa.table({"x": pa.chunked_array([[1], np.arange(1000)])}))
    first = whole.index(MARKER, 12)
    block = whole.rindex(longs(first))
    write(path, whole[:block] + 2 * whole[block + 24 : block + 48] + whole[block + 48 :])
    with refused("batches overlap"):
        files().read(path, None)


def buffer_memory():
    kind = java("java.lang.management.BufferPoolMXBean")
    pools = java("java.lang.management.ManagementFactory").getPlatformMXBeans(kind)
    return sum(pool.getMemoryUsed() for pool in pools)


@pytest.mark.parametrize("compression", ["lz4", "zstd"])
@pytest.mark.parametrize("rows", [1000, 1235, 2**24])
def test_a_false_unpacked_size_is_found_before_it_costs_memory(path, compression, rows):
    whole = encode({"x": np.zeros(1234)}, compression=compression)
    whole = replaced(whole, longs(1234), longs(rows))
    write(path, replaced(whole, longs(1234 * 8), longs(rows * 8)))
    before = buffer_memory()
    with refused(f"does not unpack to the {rows * 8} bytes"):
        files().read(path, None)
    assert buffer_memory() - before < 1 << 20


@pytest.mark.parametrize("form", FORMATS)
def test_a_cut_or_extended_file_gives_no_rows(path, form):
    whole = encode({"x": [1, 2, 3, 4]}, chunk=2, **FORMATS[form])
    for content in [*(whole[:size] for size in range(0, len(whole), 4)), whole + whole[:8]]:
        write(path, content)
        with refused("(truncated|not an Arrow)"):
            files().batches(path, None, 1)


def damaged(whole, chance):
    content, at = bytearray(whole), chance.randrange(len(whole) - 8)
    extremes = [0, 1, 8, -1, -8, 2**31 - 1, -(2**31), 2**62]
    match chance.randrange(3):
        case 0:
            content[at] ^= 1 << chance.randrange(8)
        case 1:
            content[at] = chance.randrange(256)
        case 2:
            width = chance.choice([4, 8])
            at -= at % width
            content[at : at + width] = longs(chance.choice(extremes))[:width]
    return bytes(content)


def assert_plausible(found, original, path):
    """Arrow has no checksums, so damage can give other values, but then in any reader."""
    try:
        in_python = pb.load(path, "x")
    except ValueError:
        # Only pyarrow verifies flatbuffers. Java may miss an entry, but must take no other bytes.
        assert sorted(found.to_numpy().tobytes()) in ([], sorted(original.tobytes()))
    else:
        assert found == in_python


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMATS)
def test_damage_gives_an_error_or_the_values_that_python_sees(path, form):
    chance, errors = random.Random(form), []
    expected = counting((4, 2, 3), "int16")
    others = {name: pa.concat_arrays([a, a]) for name, a in columns_of_every_layout().items()}
    rounds = 150
    for layout, beside in [("lists", ["dense", "views"]), ("permuted", ["coded lists"])]:
        table = {**{name: others[name] for name in beside}, "x": LAYOUTS[layout](expected)}
        whole = encode(table, chunk=2, **FORMATS[form])
        for _ in range(rounds):
            write(path, damaged(whole, chance))
            try:
                found = pb.tensor(files().read(path, "x"))
            except java("java.io.IOException") as error:
                errors.append(str(error.getMessage()))
                continue
            if found != pb.tensor(expected):
                assert_plausible(found, expected, path)
    assert rounds / 4 < len(errors) < rounds * 2
    assert [error for error in errors if path.name not in error or "no memory" in error] == []
