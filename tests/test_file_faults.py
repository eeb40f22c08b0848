"""Files that change, contradict themselves or have odd names, and replacing a file."""

import io
import os
import struct
import tempfile
from datetime import UTC, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from support import assert_same, run_script
from support.ipc_files import encode, files, longs, refused
from support.systems import (
    needs_owners,
    needs_ulimit,
    not_on_windows,
    not_under,
    only_on_linux,
)

import pyboof as pb

VALUES = np.arange(77, dtype="float32") + 1000
as_root = pytest.mark.skipif(getattr(os, "geteuid", bool)() != 0, reason="only root changes owners")


@not_on_windows("cannot replace a file that is open")
@pytest.mark.parametrize("suffix", ["npy", "arrow", "arrows"])
def test_a_save_in_the_middle_of_a_load_goes_unseen(tmp_path, suffix, monkeypatch):
    path, memory_map = tmp_path / f"a.{suffix}", pa.memory_map
    pb.save(path, VALUES)

    def save_and_map(*arguments):
        pb.save(path, np.zeros(200, "float32"))
        return memory_map(*arguments)

    monkeypatch.setattr(pa, "memory_map", save_and_map)
    assert_same(pb.load(path), VALUES)
    assert pb.load(path).shape == (200,)


def with_last(content, old, new):
    before, found, after = content.rpartition(old)
    assert found
    return before + new + after


def contradictions():
    whole, halves = encode({"x": VALUES}), encode({"x": VALUES}, chunk=40)
    first = longs(whole.index(b"\xff" * 4, 12))
    return {
        "no rows, but values": whole.replace(longs(77), longs(0), 1),
        "another name in the footer": with_last(whole, b"\1\0\0\0x\0", b"\1\0\0\0y\0"),
        "no batch in the footer": with_last(whole, b"\1\0\0\0" + first, b"\0\0\0\0" + first),
        "a batch less in the footer": with_last(halves, b"\2\0\0\0" + first, b"\1\0\0\0" + first),
    }


@pytest.mark.parametrize("name", contradictions())
def test_a_file_that_contradicts_itself_is_refused_in_both_languages(tmp_path, name):
    pb.save(tmp_path / "0.arrow", VALUES)
    (path := tmp_path / "data.arrow").write_bytes(contradictions()[name])
    for source in (path, tmp_path):
        with pytest.raises(ValueError, match=r"data\.arrow.*damaged"):
            pb.load(source)
    with refused("damaged"):
        files().read(path, None)


def test_no_byte_of_a_footer_changes_the_values(tmp_path):
    whole = encode({"x": VALUES})
    for at in range(whole.rindex(b"\xff" * 4 + bytes(4)), len(whole)):
        (path := tmp_path / f"{at}.arrow").write_bytes(whole[:at] + b"\0" + whole[at + 1 :])
        try:
            found = pb.load(path)
        except ValueError:
            continue
        assert_same(found, VALUES)


def test_a_tensor_message_with_more_values_than_its_shape(tmp_path):
    sink = pa.BufferOutputStream()
    pa.ipc.write_tensor(pa.Tensor.from_numpy(VALUES), sink)
    (tmp_path / "t").write_bytes(sink.getvalue().to_pybytes().replace(longs(77), longs(0)))
    with pytest.raises(ValueError, match="more values than its shape"):
        pb.load(tmp_path / "t")


def test_a_key_that_is_all_null_is_a_column_like_the_others(tmp_path):
    keys = {"year": [2020, 2021], "land": pa.nulls(2, pa.string()), "kind": ["a b/c", None]}
    pq.write_to_dataset(pa.table({"x": [1.0, 2.0], **keys}), tmp_path, partition_cols=list(keys))
    found = pb.load(tmp_path, list(keys))
    assert_same(found["year"], np.array([2020, 2021], "int32"))
    assert (found["land"].to_pylist(), found["kind"].to_pylist()) == ([None] * 2, keys["kind"])


@only_on_linux("names that are not Unicode")
def test_a_name_that_is_not_utf8(tmp_path):
    pb.save(path := tmp_path / os.fsdecode(b"caf\xe9.arrow"), VALUES)
    assert_same(pb.load(path), VALUES)
    assert_same(pb.load(tmp_path), VALUES)


@needs_ulimit
def test_a_file_too_large_to_map_is_not_called_damaged(tmp_path):
    with open(tmp_path / "big.npy", "wb") as file:
        header = {"descr": "<f8", "fortran_order": False, "shape": (1 << 23, 1024)}
        np.lib.format.write_array_header_1_0(file, header)
        file.truncate(file.tell() + (64 << 30))
    source = """
        import resource
        resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
        with pytest.raises(MemoryError, match="no room to map"):
            next(pb.iter_batches("big.npy", batch_size=8))
        assert len(next(pb.iter_batches(open("big.npy", "rb"), batch_size=8))) == 8
    """
    run_script(source, cwd=tmp_path)


def test_a_frames_index_is_never_its_data(tmp_path):
    frame = pd.DataFrame({"price": ["1.5", "?", "2"]}, pd.Index([101, 205, 377], name="id"))
    pb.save(path := tmp_path / "data.arrow", frame)
    for read in (lambda: pb.tensor(frame), lambda: pb.tensor(frame[[]]), lambda: pb.load(path)):
        with pytest.raises(ValueError, match="only an index"):
            read()
    with refused("cannot make a tensor of price"):
        files().read(path, None)
    assert pb.load(path, "id").tolist() == [101, 205, 377]
    assert pb.tensor(frame.assign(x=[1, 2, 3])).tolist() == [1, 2, 3]


def test_a_fill_null_that_one_column_cannot_hold_is_named(tmp_path):
    pd.DataFrame({"age": [np.nan, 1], "n": [1, 2]}).to_parquet(path := tmp_path / "ages.parquet")
    with pytest.raises(ValueError, match=r"(?s)column 'n'.*That is fill_null"):
        pb.load(path, ["age", "n"], fill_null=np.nan)


def test_fill_null_leaves_nan_alone(tmp_path):
    for row in ([1.0, np.nan], np.array([1.0, np.nan])):
        rows, expected = pd.Series([row, None]), np.array([[1, np.nan], [0, 0]])
        pb.save(path := tmp_path / "f.parquet", rows.to_frame("x"))
        for data in (rows, rows.to_frame("x")):
            assert_same(pb.tensor(data, fill_null=0), expected)
        assert_same(pb.load(path, fill_null=0), expected)
    assert_same(pb.tensor(pd.DataFrame({"x": [np.nan]}), fill_null=0), np.array([np.nan]))


def save_from(language, path):
    if language == "Python":
        pb.save(path, [2.0])
    else:
        files().write(path, pb.tensor([2.0]).to_java())


@as_root
@needs_owners
@not_under("qemu", "runs in a namespace with one user")
@pytest.mark.parametrize("language", ["Python", "Java"])
def test_a_replaced_file_keeps_its_owner_group_and_mode(tmp_path, language):
    pb.save(path := tmp_path / "a.arrow", [1.0])
    os.chown(path, 1234, 555)
    path.chmod(0o640)
    save_from(language, path)
    facts = path.stat()
    assert (facts.st_uid, facts.st_gid, facts.st_mode & 0o777) == (1234, 555, 0o640)
    assert pb.load(path).tolist() == [2]


@not_on_windows("needs a privilege to make links")
@pytest.mark.parametrize("language", ["Python", "Java"])
def test_a_link_to_a_new_file_is_written_through(tmp_path, language):
    (link := tmp_path / "link.arrow").symlink_to("real.arrow")
    save_from(language, link)
    assert link.is_symlink()
    assert pb.load(tmp_path / "real.arrow").tolist() == [2]


@as_root
@needs_owners
@not_under("qemu", "runs in a namespace with one user")
def test_another_user_may_replace_only_what_they_could_write(tmp_path):
    source = """
        from support import fixture_classpath
        pb.start_jvm(classpath=fixture_classpath())
        files, get = java("pyboof.arrow.TensorFiles"), java("java.nio.file.Paths").get
        for name, mode in [("locked", 0o644), ("python", 0o664), ("java", 0o664)]:
            files.write(get(name), two := pb.tensor([2.0]).to_java())
            pb.save(name, [1.0])
            os.chown(name, 1234, 555)
            os.chmod(name, mode)
        # The other user may be unable to read Java's own files, which its first log needs.
        java("java.util.logging.Logger").getLogger("").warning("ready")
        os.chmod(".", 0o777)
        os.setgroups([555])
        os.setresuid(4321, 4321, 4321)
        with pytest.raises(PermissionError, match="read-only"):
            pb.save("locked", [2.0])
        with pytest.raises(java("java.nio.file.AccessDeniedException"), match="read-only"):
            files.write(get("locked"), two)
        with pytest.warns(RuntimeWarning, match="old owner"):
            pb.save("python", [2.0])
        files.write(get("java"), two)
        for name in ("python", "java"):
            assert (os.stat(name).st_gid, os.stat(name).st_mode & 0o777) == (555, 0o664)
        os._exit(0)
    """
    with tempfile.TemporaryDirectory() as folder:  # pytest's own are closed to other users.
        assert "old owner" in run_script(source, cwd=folder).stderr
        assert [pb.load(f"{folder}/{name}")[0] for name in ("locked", "python", "java")] == [
            1,
            2,
            2,
        ]


@only_on_linux("this form of access list")
def test_a_replaced_file_does_not_gain_its_folders_access_list(tmp_path):
    pb.save(path := tmp_path / "a.arrow", [1.0])
    # The owner, this same user by number, the group, the mask and all others, as the kernel has it.
    entries = [(1, 6, -1), (2, 6, os.getuid()), (4, 4, -1), (16, 6, -1), (32, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(tmp_path, "system.posix_acl_default", access)
    pb.save(path, [2.0])
    assert "system.posix_acl_access" not in os.listxattr(path)
    os.setxattr(path, "system.posix_acl_access", access)
    pb.save(path, [3.0])
    assert os.getxattr(path, "system.posix_acl_access") == access


@pytest.mark.parametrize("stream", [False, True])
def test_no_bit_of_a_header_makes_a_file_empty(stream):
    whole = encode({"x": VALUES}, stream=stream)
    for at in range(whole.index(VALUES.tobytes())):
        for bit in (1, 128):
            try:
                assert (
                    len(
                        pb.load(io.BytesIO(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :]))
                    )
                    == 77
                )
            except ValueError:
                continue


def two_files(folder, *columns):
    for index, values in enumerate(columns):
        pq.write_table(pa.table({"c": values}), folder / f"{index}.parquet")
    return folder


NOON = datetime(2024, 1, 1, 12)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([{"a": "x"}], [{"a": "y", "b": "more"}]),
        ([[{"a": "x"}]], [[{"a": "y", "b": "more"}]]),
        ([{"a": "x", "f": np.float32(1)}], [{"a": "y", "f": 0.1}]),
        ([{"a": "x", "f": True}], [{"a": "y", "f": 5}]),
        ([NOON.date()], [NOON]),
        ([{"a": "x", "f": 1}], [{"a": "y", "f": "007"}]),
        ([{"a": "x", "f": Decimal("1.23")}], [{"a": "y", "f": 1.23456}]),
        (["x"], [1.5, np.nan]),
        ([NOON], [5]),
        ([NOON], [NOON.replace(tzinfo=UTC)]),
    ],
)
def test_a_later_file_is_not_cut_down_to_the_first_ones_type(tmp_path, first, second):
    with pytest.raises(ValueError, match="but in other files it is"):
        pb.load(two_files(tmp_path, first, second), ["c"])


@pytest.mark.parametrize(
    ("first", "second", "value"),
    [
        ([{"a": "x", "b": "y"}], [{"a": "z"}], {"a": "z", "b": None}),
        (["x"], pa.array(["y"], pa.large_string()).dictionary_encode(), "y"),
        (["x"], [np.nan], None),
        ([NOON.replace(tzinfo=UTC)], pa.nulls(1, pa.timestamp("ns")), None),
        ([NOON], [NOON.date()], NOON.replace(hour=0)),
        ([NOON], pa.array([NOON], pa.timestamp("ns")), NOON),
    ],
)
def test_a_later_file_may_differ_in_ways_that_lose_nothing(tmp_path, first, second, value):
    assert pb.load(two_files(tmp_path, first, second), ["c"])["c"][1].as_py() == value


def test_a_hive_key_has_one_type_in_all_folders(tmp_path):
    for key in ("a/k=abc", "b/k=007", "c/k=0xFFFFFFFF", "d/k=7"):
        (tmp_path / key).mkdir(parents=True)
        two_files(tmp_path / key, [1])
    assert pb.load([tmp_path / "a", tmp_path / "b"], ["k"])["k"].to_pylist() == ["abc", "007"]
    assert pb.load([tmp_path / "b", tmp_path / "d"], ["k"])["k"].to_pylist() == ["007", "7"]
    assert pb.load(tmp_path / "c", ["k"])["k"].to_pylist() == ["0xFFFFFFFF"]


def test_a_decimal_becomes_the_nearest_float(tmp_path):
    prices = pa.array([Decimal(cents) / 100 for cents in range(500)], pa.decimal128(10, 2))
    assert pb.load(two_files(tmp_path, prices)).tolist() == [cents / 100 for cents in range(500)]


def test_a_key_that_one_file_stores_as_text_is_text_in_all(tmp_path):
    for key, table in [("01", {"zip": ["01"], "x": [1]}), ("02", {"x": [2]})]:
        (folder := tmp_path / f"zip={key}").mkdir()
        pq.write_table(pa.table(table), folder / "part.parquet")
    assert pb.load(tmp_path, ["zip"])["zip"].to_pylist() == ["01", "02"]
