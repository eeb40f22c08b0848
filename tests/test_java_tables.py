"""Arrow tables cross both ways on their own buffers."""

import datetime
import decimal
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import duckdb
import jpype
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import acero
from support import collect, imported_by, java, run_script
from test_values import returned

import pyboof as pb
from pyboof._worker.streams import messages

ROWS = 21
READER = "org.apache.arrow.vector.ipc.ArrowReader"
kept = []


def keep(value):
    kept.append(value)


def reader_on(table):
    return returned(table, java(READER))


def passed(table):
    java("pyboof.Python").function(f"{__name__}:keep").byValue().call([table])
    return kept.pop()


def column(kind, make):
    """With nulls, and as a slice that begins in the middle of a byte."""
    return pa.array([None if i % 5 == 3 else make(i) for i in range(-3, ROWS)], kind).slice(3)


def columns():
    numbers, texts = column(pa.int32(), int), column(pa.string(), lambda i: "é\0" * abs(i))
    many = pa.concat_arrays([numbers, numbers, numbers]).slice(5, 2 * ROWS)
    steps = pa.array(range(0, 2 * ROWS + 1, 2), pa.int32())
    choices = pa.array([i % 2 for i in range(ROWS)], pa.int8())
    return {
        "null": pa.nulls(ROWS),
        "no text": pa.array([None, "", ""] * (ROWS // 3), pa.string()),
        "no items": pa.array([[]] * ROWS, pa.list_(pa.list_(pa.int8()))),
        "no nulls": pa.array(np.arange(ROWS + 1.0))[1:],
        "bool": column(pa.bool_(), lambda i: i % 3 == 0),
        "uint8": column(pa.uint8(), abs),
        "half": pa.array(np.arange(ROWS, dtype="float16")),
        "decimal": column(pa.decimal128(9, 2), decimal.Decimal),
        "date": column(pa.date32(), lambda i: datetime.date(2000 + i, 1, 1)),
        "time": column(pa.timestamp("us", "Europe/Rome"), int),
        "string": texts,
        "large": texts.cast(pa.large_string()),
        "view": column(pa.string_view(), lambda i: "ab" * abs(i)),
        "fixed": column(pa.binary(2), lambda i: bytes([i % 256, 0])),
        "list": pa.ListArray.from_arrays(steps, many),
        "large list": column(pa.large_list(pa.string()), lambda i: ["a", None][: i % 3]),
        "list view": column(pa.list_view(pa.int64()), lambda i: [i] * (i % 3)),
        "fixed list": pa.FixedSizeListArray.from_arrays(many, 2),
        "struct": pa.StructArray.from_arrays([numbers, texts], ["n", "t"], mask=texts.is_null()),
        "map": column(pa.map_(pa.string(), pa.int8()), lambda i: {"k": i}),
        "dictionary": texts.dictionary_encode(),
        "nested dictionary": pa.ListArray.from_arrays(steps, many.dictionary_encode()),
        "runs": pa.RunEndEncodedArray.from_arrays(pa.array([4, 9, ROWS], pa.int32()), numbers[2:5]),
        "union": pa.UnionArray.from_dense(
            choices, pa.array(range(ROWS), pa.int32()), [numbers, texts]
        ),
        "tensor": pb.tensor(np.arange(ROWS * 6.0).reshape(ROWS, 2, 3)).to_arrow(),
    }


def as_java_writes_it(reader):
    """Arrow Java's own writer shows what Java sees, with no code of pyboof's on the way back."""
    sink, root = java("java.io.ByteArrayOutputStream")(), reader.getVectorSchemaRoot()
    with java("org.apache.arrow.vector.ipc.ArrowStreamWriter")(root, reader, sink) as writer:
        while reader.loadNextBatch():
            writer.writeBatch()
    return pa.ipc.open_stream(bytes(sink.toByteArray())).read_all()


@pytest.fixture(scope="module")
def workers():
    with java("pyboof.PythonWorkers").start(1) as started:
        yield started


@pytest.mark.parametrize("name", columns())
def test_every_type_and_slice_goes_to_java_and_back(name, workers):
    whole = pa.record_batch({name: columns()[name]}, metadata={"a": "b"})
    parts = [whole, whole[8:], whole[5:16], whole[4:4], whole[20:]]
    table = pa.Table.from_batches(parts)

    def stream():
        return pa.RecordBatchReader.from_batches(whole.schema, parts)

    def through_worker(reader):
        with workers.function("pyarrow:table").callAs(java(READER), reader) as echoed:
            return passed(echoed).read_all()

    def shared(reader):
        return passed(reader).read_all()

    def copied(reader):
        return shared(java("Forwarding")(reader))

    for read in (as_java_writes_it, shared, copied, through_worker):
        with reader_on(stream()) as reader:
            back = read(reader)
        back.validate(full=True)
        assert back.schema.equals(table.schema)
        assert (back.to_pylist(), back.schema.metadata) == (table.to_pylist(), {b"a": b"b"})


@pytest.mark.parametrize(
    "make", [pa.table, pd.DataFrame, pl.DataFrame, lambda data: duckdb.from_arrow(pa.table(data))]
)
def test_each_librarys_result_is_a_reader(make):
    with reader_on(make({"city": ["paris", "rome"], "total": [1.5, 2.5]})) as reader:
        assert reader.loadNextBatch()
        rows = reader.getVectorSchemaRoot().contentToTSVString()
        assert (rows, reader.loadNextBatch()) == ("city\ttotal\nparis\t1.5\nrome\t2.5\n", False)


def test_periods_do_not_reach_java_as_counts():
    with pytest.raises(java("pyboof.PythonException"), match="bare counts"):
        reader_on(pd.DataFrame({"month": pd.period_range("2024-01", periods=2, freq="M")}))


def test_a_duckdb_result_is_whole_or_fails_after_another_query():
    connection, rows = duckdb.connect(), 0
    with reader_on(connection.sql("select * from range(1000001)")) as reader:
        try:
            while reader.loadNextBatch():
                rows += reader.getVectorSchemaRoot().getRowCount()
                connection.sql("select 1").fetchall()
        except duckdb.Error:
            assert not duckdb.__version__.startswith("1.")
        else:
            assert rows == 1000001


def test_a_reader_streams_shares_and_frees_everything():
    made = []

    def batches():
        for _ in range(5):
            made.append(pa.total_allocated_bytes())
            yield pa.record_batch({"x": pb.zeros((1 << 20, 2, 2)).to_arrow()})

    schema = pa.schema({"x": pa.fixed_shape_tensor(pa.float32(), (2, 2))})
    gc.collect()
    before = pa.total_allocated_bytes()
    with reader_on(pa.RecordBatchReader.from_batches(schema, batches())) as reader:
        assert made == []
        for _ in range(3):
            reader.loadNextBatch()
        vector = reader.getVectorSchemaRoot().getVector(0)
        assert list(vector.getField().getType().shape()) == [2, 2]
        assert (vector.getNullCount(), len(made), max(made) - before < 1 << 20) == (0, 3, True)
    assert pa.total_allocated_bytes() <= before
    values = np.zeros(3)
    with reader_on(pa.table({"x": values})) as reader:
        reader.loadNextBatch()
        values[1] = 4
        collect()
        assert reader.getVectorSchemaRoot().getVector(0).get(1) == 4


def test_a_failure_in_the_stream_reaches_java():
    def batches():
        yield from pa.table({"x": [1]}).to_batches()
        raise KeyError("gone")

    with reader_on(
        pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), batches())
    ) as reader:
        assert reader.loadNextBatch()
        for _ in range(2):
            with pytest.raises(java("pyboof.PythonException"), match="gone"):
                reader.loadNextBatch()


def test_what_arrow_java_would_misread_is_refused():
    narrow = pa.array([[decimal.Decimal(1)]], pa.list_(pa.decimal32(3, 0)))
    with pytest.raises(java("pyboof.PythonException"), match="Use decimal128"):
        reader_on(pa.table({"x": narrow}))
    with pytest.raises(java("pyboof.PythonException"), match="children of one name"):
        reader_on(pa.table({"x": pa.StructArray.from_arrays([[1], [2]], ["a", "a"])}))
    with pytest.raises(java("java.lang.ClassCastException"), match="a Python list"):
        reader_on([1])
    with pytest.raises(java("java.lang.ClassCastException"), match=r"Series.*reset_index\(\)"):
        reader_on(pd.Series([1], ["a"]))


@pytest.mark.parametrize("page", [{"a": [2], "b": [1.0]}, {"b": [1.0], "a": [2.0]}, {"a": [2.0]}])
def test_a_batch_must_have_its_streams_schema(page):
    schema = pa.schema({"a": "float64", "b": "float64"})
    with (
        reader_on(pa.RecordBatchReader.from_batches(schema, [pa.record_batch(page)])) as reader,
        pytest.raises(java("pyboof.PythonException"), match="the stream's schema"),
    ):
        reader.loadNextBatch()


def test_a_batchs_column_of_nothing_but_none_has_its_streams_type():
    schema, page = pa.schema({"a": "string"}), pa.record_batch({"a": [None]})
    with reader_on(pa.RecordBatchReader.from_batches(schema, [page])) as reader:
        assert reader.loadNextBatch()
        vector = reader.getVectorSchemaRoot().getVector("a")
        assert (vector.getValueCount(), vector.isNull(0)) == (1, True)


@pytest.mark.parametrize("is_coded", [False, True])
def test_a_reader_drops_its_batches_outside_arrows_monitor(is_coded):
    stacks = []

    def note_stack():
        stacks.append(str(list(map(str, java("java.lang.Thread").currentThread().getStackTrace()))))

    def batch():
        weakref.finalize(values := np.arange(3), note_stack)
        column = pa.DictionaryArray.from_arrays([2, 0], values) if is_coded else values
        return pa.record_batch({"x": column})

    schema = pa.schema({"x": pa.dictionary("int64", "int64") if is_coded else "int64"})
    with reader_on(pa.RecordBatchReader.from_batches(schema, iter(batch, None))) as reader:
        for dropped in range(3):
            assert (reader.loadNextBatch(), len(stacks)) == (True, dropped)
    assert ["BufferLedger" in stack for stack in stacks] == [False] * 3


def test_a_readers_source_ends_only_after_its_last_batch_is_dropped():
    events = []

    def batch():
        weakref.finalize(values := np.arange(3), events.append, "dropped")
        return pa.record_batch({"x": values})

    def batches():
        try:
            yield batch()
        finally:
            events.append("ended")

    with reader_on(pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), batches())) as it:
        returned(None)  # Or the helper would keep the source alive.
        assert it.loadNextBatch()
    assert events == ["dropped", "ended"]
    in_worker = messages(pa.RecordBatchReader.from_batches(pa.schema({"x": "int64"}), batches()))
    for _ in ("schema", "batch"):
        next(in_worker)
    in_worker.close()
    assert events == ["dropped", "ended"] * 2


def test_arrow_javas_appender_reads_slices():
    table = pa.table({"text": ["aa", "bb", "cc"], "list": [[1], [2, 3], [4]]})
    with reader_on(table.to_reader(max_chunksize=2)) as reader:
        root = reader.getVectorSchemaRoot()
        with root.create(root.getSchema(), root.getVector(0).getAllocator()) as joined:
            joined.allocateNew()
            while reader.loadNextBatch():
                java("org.apache.arrow.vector.util.VectorSchemaRootAppender").append(joined, root)
            assert passed(joined).to_pydict() == table.to_pydict()


def test_a_reader_that_refills_its_buffers_spoils_no_batch():
    with java("org.apache.arrow.memory.RootAllocator")() as allocator:
        with java("Refilling")(allocator, False) as reader:
            assert passed(reader).read_all()["x"].to_pylist() == [1, 2, 3]
        with java("Refilling")(allocator, True) as reader:
            batches = passed(reader)
            for _ in range(4):  # A stream that has failed never seems to have ended.
                with pytest.raises(java("java.io.IOException"), match="columns have changed"):
                    batches.read_next_batch()


def test_a_refilling_reader_spoils_no_batch_when_it_is_read_on():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
    ):
        batches = [passed(reader).read_next_batch() for _ in range(2)]
        assert reader.loadNextBatch()
        assert [batch["x"].to_pylist() for batch in batches] == [[1], [2]]
        del batches


def test_a_reader_may_grow_its_buffers_and_refill_its_dictionary():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Relabelling")(allocator, [1, 9000, 2, 2], ["a", "b", "c", "c"]) as reader,
    ):
        table = passed(reader).read_all()
        assert table["page"].to_pylist() == [0] + [1] * 9000 + [2, 2, 3, 3]
        assert table["label"].to_pylist() == ["a"] + ["b"] * 9000 + ["c"] * 4
        assert len({part.dictionary.buffers()[2].address for part in table["label"].chunks}) == 3
        assert table["page"].chunk(3).get_total_buffer_size() < 100
        del table


def test_a_workers_dictionary_may_change_only_in_the_sign_of_a_zero(workers):
    zeros = [pa.record_batch({"x": pa.array([zero]).dictionary_encode()}) for zero in (0.0, -0.0)]
    with (
        reader_on(pa.RecordBatchReader.from_batches(zeros[0].schema, zeros)) as reader,
        workers.function("pyarrow:table").callAs(java(READER), reader) as echoed,
    ):
        assert str(passed(echoed).read_all()["x"].to_pylist()) == "[0.0, -0.0]"


def test_a_workers_reader_that_was_closed_unread_says_so(workers):
    with reader_on(pa.table({"x": [1]})) as reader:
        echoed = workers.function("pyarrow:table").callAs(java(READER), reader)
        echoed.close()
    with pytest.raises(java("java.io.IOException"), match="this reader is closed"):
        echoed.getVectorSchemaRoot()


@pytest.mark.parametrize("in_worker", [False, True])
def test_two_threads_that_close_a_reader_release_its_buffers_once(workers, in_worker):
    python = workers if in_worker else java("pyboof.Python")
    columns = java("java.util.Map").of("x", java("java.util.List").of(1, 2))
    reader = python.function("pyarrow:table").byValue().callAs(java(READER), columns)
    assert reader.loadNextBatch()
    ledger = reader.getVectorSchemaRoot().getVector("x").getDataBuffer().getReferenceManager()
    ledger.retain(5)
    closers = [java("java.lang.Thread")(lambda: reader.close()) for _ in range(2)]
    with jpype.synchronized(ledger.getAllocationManager()):  # Arrow takes this in each release.
        for closer in closers:
            closer.start()
            while str(closer.getState()) == "RUNNABLE":
                time.sleep(0.01)
    for closer in closers:
        closer.join()
    assert ledger.getRefCount() == 5
    ledger.release(5)


def test_two_openings_of_a_reader_take_turns():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(2) as pool,
    ):
        streams = [pa.RecordBatchReader.from_stream(reader) for _ in range(2)]
        reader.permits.drainPermits()
        readings = [pool.submit(lambda s=s: s.read_next_batch()["x"].to_pylist()) for s in streams]
        while not reader.permits.hasQueuedThreads():
            time.sleep(0.01)
        time.sleep(0.2)
        waiting = reader.permits.getQueueLength()
        reader.permits.release(2)
        assert (sorted(reading.result() for reading in readings), waiting) == ([[1], [2]], 1)


@pytest.mark.parametrize("is_mixed", [False, True])
def test_two_calls_on_one_reader_take_turns_if_one_is_a_workers(is_mixed, workers):
    def values(host):
        with host.function("pyarrow:table").callAs(java(READER), reader) as echoed:
            return passed(echoed).read_all()["x"].to_pylist()

    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(2) as pool,
    ):
        if is_mixed:  # So that the next call in the process begins a new term.
            java("pyboof.Python").function("builtins:id").byValue().call(reader)
        reader.permits.drainPermits()
        readings = [pool.submit(values, workers)]
        while not reader.permits.hasQueuedThreads():
            time.sleep(0.01)
        readings.append(pool.submit(values, java("pyboof.Python") if is_mixed else workers))
        time.sleep(0.2)
        waiting = reader.permits.getQueueLength()
        reader.permits.release(100)
        found = sorted(value for reading in readings for value in reading.result())
        assert (found, waiting) == ([1, 2, 3], 1)


@pytest.mark.parametrize("ending", ["TimeoutError", "KeyboardInterrupt"])
def test_a_call_that_waits_for_its_turn_can_be_ended(ending, workers):
    def waiting_call():
        if ending == "KeyboardInterrupt":
            java("java.lang.Thread").currentThread().interrupt()
        try:
            return count.timeout(java("java.time.Duration").ofMillis(200)).call(reader)
        except java("pyboof.PythonException") as error:
            return error.pythonType()
        finally:
            java("java.lang.Thread").interrupted()

    count = workers.function("builtins:id").byValue()
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(2) as pool,
    ):
        reader.permits.drainPermits()
        first = pool.submit(count.call, reader)
        while not reader.permits.hasQueuedThreads():
            time.sleep(0.01)
        try:
            assert pool.submit(waiting_call).result(30) == ending
        finally:
            reader.permits.release(100)
        first.result()


@pytest.mark.slow
def test_closing_a_workers_reader_stops_a_load_that_has_stalled(workers, tmp_path):
    def load():
        with pytest.raises(java("pyboof.PythonException"), match="KeyboardInterrupt"):
            reader.loadNextBatch()
        return java("java.lang.Thread").interrupted()

    stalled = imported_by(workers, "columns").attribute("stalled")
    reader = stalled.callAs(java(READER), str(begun := tmp_path / "begun"), 60)
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        while not begun.exists():
            time.sleep(0.01)
        reader.close()
        assert not loading.result()


@pytest.mark.slow
def test_closing_a_reader_keeps_the_interrupt_of_a_thread_that_is_loading(tmp_path):
    def load():
        java("java.lang.Thread").currentThread().interrupt()
        return reader.loadNextBatch(), java("java.lang.Thread").interrupted()

    stalled = imported_by(java("pyboof.Python"), "columns").attribute("stalled")
    reader = stalled.callAs(java(READER), str(begun := tmp_path / "begun"), 6)
    with ThreadPoolExecutor(1) as pool:
        loading = pool.submit(load)
        while not begun.exists():
            time.sleep(0.01)
        reader.close()
        assert loading.result() == (True, True)


def keep_stream(reader):
    kept.append(pa.RecordBatchReader.from_stream(reader))


@pytest.mark.parametrize("by_value", [True, False])
def test_no_thread_reads_ahead_once_the_call_is_over(by_value):
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        function = java("pyboof.Python").function(f"{__name__}:keep_stream")
        (function.byValue() if by_value else function).call(reader)
        with pytest.raises(pa.ArrowException, match="has ended"):
            pool.submit(kept.pop().read_next_batch).result()


def test_no_thread_opens_a_reader_once_the_call_is_over():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        java("pyboof.Python").function("builtins:id").call(reader)
        with pytest.raises(java("java.io.UncheckedIOException"), match="has ended"):
            pool.submit(pa.table, reader).result()


def keep_and_return(reader):
    keep_stream(reader)
    return kept[-1]


@pytest.mark.parametrize("by_value", [True, False])
def test_no_thread_reads_ahead_once_the_result_is_closed(by_value):
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        function = java("pyboof.Python").function(f"{__name__}:keep_and_return")
        with (function.byValue() if by_value else function).callAs(java(READER), reader):
            read = kept.pop().read_next_batch
            passed(reader)  # Other calls change nothing, whatever their results.
            java("pyboof.Python").function("builtins:slice").call(reader)
            assert pool.submit(lambda: read().num_rows).result() == 1
        with pytest.raises(pa.ArrowException, match="has ended"):
            pool.submit(read).result()


def read_ahead(reader):
    kept.append(kept.pop().submit(reader.read_all))
    while not kept[0].hasQueuedThreads():
        time.sleep(0.01)


@pytest.mark.slow
def test_a_call_ends_although_a_thread_waits_in_its_reader():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        reader.permits.drainPermits()
        kept.extend([reader.permits, pool])
        rescue = threading.Timer(60, reader.permits.release, [9])
        rescue.start()
        java("pyboof.Python").function(f"{__name__}:read_ahead").byValue().call(reader)
        rescue.cancel()
        reading, _ = kept.pop(), kept.pop()
        with pytest.raises(java("java.io.InterruptedIOException")):
            reading.result()


@pytest.fixture(params=["here", "in a worker"])
def scans(request, workers):
    python = java("pyboof.Python") if request.param == "here" else workers
    return imported_by(python, "scans").timeout(java("java.time.Duration").ofSeconds(60))


def plan(reader):
    return acero.Declaration(
        "record_batch_reader_source", acero.RecordBatchReaderSourceNodeOptions(reader)
    ).to_reader()


def test_opening_a_reader_waits_for_no_load():
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(2) as pool,
    ):
        reader.permits.drainPermits()
        reading = pool.submit(lambda: pa.table(reader).num_rows)
        while not reader.permits.hasQueuedThreads():
            time.sleep(0.01)
        try:
            assert pool.submit(pa.RecordBatchReader.from_stream, reader).result(60).schema.names
        finally:
            reader.permits.release(9)
        assert reading.result() == 3


def test_a_reader_is_collected_although_the_task_of_its_calls_thread_had_it():
    with java("org.apache.arrow.memory.RootAllocator")() as allocator:
        with java("Refilling")(allocator, False) as reader:
            reader.passOnANewThread(java("pyboof.Python").function("builtins:id"))
        alive = java("java.lang.ref.WeakReference")(reader)
    del reader
    # The JVM itself keeps a thread, and so its task, for a moment after `join` has returned.
    deadline = time.monotonic() + 60
    while not alive.refersTo(None):
        assert time.monotonic() < deadline, "something still holds the thread that has ended"
        collect()


def fail_twice(reader):
    for _ in range(2):
        with pytest.raises(Exception, match="no batch after 0"):
            reader.read_next_batch()


def test_a_reader_that_has_failed_stays_so_and_is_collected():
    with java("org.apache.arrow.memory.RootAllocator")() as allocator:
        with java("Refilling")(allocator, False) as reader:
            reader.failsOnce = True
            java("pyboof.Python").function(f"{__name__}:fail_twice").byValue().call(reader)
        alive = java("java.lang.ref.WeakReference")(reader)
    del reader
    collect()
    assert alive.get() is None


@pytest.mark.slow
@pytest.mark.skipif(
    not hasattr(acero, "RecordBatchReaderSourceNodeOptions"),
    reason="in pyarrow 25, no plan can read a reader",
)
@pytest.mark.parametrize("is_being_read", [False, True])
def test_a_plan_closes_although_it_waits_in_its_reader(is_being_read):
    with (
        java("org.apache.arrow.memory.RootAllocator")() as allocator,
        java("Refilling")(allocator, False) as reader,
        ThreadPoolExecutor(1) as pool,
    ):
        reader.permits.drainPermits()
        rescue = threading.Timer(60, reader.permits.release, [9])
        rescue.start()
        function = java("pyboof.Python").function(f"{__name__}:plan").byValue()
        with function.callAs(java(READER), reader) as result:
            if is_being_read:
                pool.submit(result.loadNextBatch)
                time.sleep(0.5)
            while not reader.permits.hasQueuedThreads():
                time.sleep(0.01)
        rescue.cancel()
        assert reader.permits.availablePermits() == 0


def test_closing_a_scanners_reader_does_not_finish_the_scan(scans):
    with scans.attribute("endless").callAs(java(READER)) as reader:
        assert reader.loadNextBatch()
    assert scans.attribute("is_freed").call()


def test_a_scanner_that_has_failed_is_freed(scans):
    with (
        scans.attribute("failing").callAs(java(READER)) as reader,
        pytest.raises(java("pyboof.PythonException"), match="no more pages"),
    ):
        list(iter(reader.loadNextBatch, False))
    assert scans.attribute("is_freed").call()


@pytest.mark.slow
def test_no_stream_seems_complete_while_exit_handlers_run():
    source = f"""
        import atexit, support
        pb.start_jvm(classpath=[support.fixture_classpath()])
        empty = lambda: pa.RecordBatchReader.from_batches(pa.schema([]), [])
        reader = java("pyboof.Python").function("__main__:empty").callAs(java("{READER}"))
        def read():
            with pytest.raises(java("pyboof.PythonException"), match="cut short"):
                reader.loadNextBatch()
            print("refused")
        reading = threading.Thread(target=lambda: (is_exiting.wait(), read()), daemon=True)
        is_exiting = threading.Event()
        reading.start()
        atexit.register(lambda: (is_exiting.set(), reading.join()))
        java("java.lang.System").exit(0)
    """
    assert run_script(source).stdout == "refused\n"


@pytest.fixture
def root():
    with java("org.apache.arrow.memory.RootAllocator")() as allocator:  # It refuses to leak.
        vector = java("org.apache.arrow.vector.Float8Vector")("x", allocator)
        for index in range(3):
            vector.setSafe(index, float(index))
        vector.setValueCount(3)
        with java("org.apache.arrow.vector.VectorSchemaRoot").of(vector) as made:
            yield made


def test_a_root_whose_vector_has_another_length_is_refused(root):
    root.getVector(0).setValueCount(2)
    with pytest.raises(java("pyboof.PythonException"), match=r"2 values.*Call setRowCount"):
        passed(root)


def as_table(batch):
    return pa.table(batch)


def in_a_record(batch):
    return {"pages": [pa.table(batch)]}


@pytest.mark.parametrize(("name", "kind"), [("as_table", READER), ("in_a_record", "LateTables")])
def test_a_result_that_comes_too_late_lets_go_of_javas_memory(root, name, kind):
    limit = java("java.time.Duration").ofNanos(1)
    function = java("pyboof.Python").function(f"{__name__}:{name}").timeout(limit)
    buffer, said = root.getVector(0).getDataBuffer(), ""
    while "ran to its end" not in said:  # Else it was stopped on the way, and had no result.
        collect()
        holders = buffer.refCnt()
        with pytest.raises(java("pyboof.PythonException"), match="TimeoutError") as caught:
            function.callAs(java(kind), root)
        said = str(caught.value)
    assert buffer.refCnt() <= holders


def beside_a_misfit(batch):
    return {"pages": [pa.table(batch), "no table"]}


def test_a_result_that_does_not_fit_lets_go_of_javas_memory(root):
    buffer = root.getVector(0).getDataBuffer()
    holders = buffer.refCnt()
    function = java("pyboof.Python").function(f"{__name__}:beside_a_misfit")
    with pytest.raises(java("java.lang.ClassCastException"), match="pages"):
        function.callAs(java("LateTables"), root)
    assert buffer.refCnt() == holders


def test_python_may_keep_a_batch_after_java_has_closed_it(root):
    batch, vector = passed(root), root.getVector(0)
    vector.set(1, 7.0)
    root.close()
    collect()
    assert isinstance(batch, pa.RecordBatch)
    assert batch.to_pydict() == {"x": [0, 7, 2]}
    assert vector.getAllocator().getAllocatedMemory() > 0
    del batch
    assert vector.getAllocator().getAllocatedMemory() == 0


def test_other_libraries_take_javas_tables_as_they_are(root, tmp_path):
    assert pa.table(root)["x"].to_pylist() == pl.DataFrame(root)["x"].to_list() == [0, 1, 2]
    with duckdb.connect() as database:
        assert database.sql("select sum(x) from root").fetchall() == [(3,)]
    assert pb.load(root).tolist() == [0, 1, 2]
    with reader_on(pa.table({"x": [4, 5]})) as reader:
        pb.save(tmp_path / "x.parquet", reader)
    with reader_on(pa.table({"x": [4, 5]})) as reader, duckdb.connect() as database:
        assert database.sql("select sum(x) from reader").fetchall() == [(9,)]
    with reader_on(pa.table({"x": [4, 5]})) as reader:
        assert pb.load(reader) == pb.load(tmp_path / "x.parquet") == pb.tensor([4, 5])
    gc.collect()


def test_an_interrupted_thread_can_pass_and_read_tables():
    thread, table = java("java.lang.Thread"), pa.table({"x": [1, 2]})
    reader = reader_on(table)
    thread.currentThread().interrupt()
    try:
        result = passed(reader).read_all()
    finally:
        assert thread.interrupted()
    assert result == table
