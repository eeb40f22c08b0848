"""Where Arrow Java lays out a column in its own way, Python gets the right values or an error."""

import contextlib

import pyarrow as pa
import pytest
from support import imported_by, java

from pyboof._arrow import buffers

VECTOR = "org.apache.arrow.vector."
RUNS = pa.array([2, 3], pa.int32())


@pytest.fixture(scope="module", params=["in process", "worker"])
def evaluate(request):
    """Gives the text of an expression in `x`, the first batch's column, and the `later` ones."""
    with contextlib.ExitStack() as stack:
        host = java("pyboof.Python")
        if request.param == "worker":
            host = stack.enter_context(java("pyboof.PythonWorkers").start(1))
        yield imported_by(host, "columns").attribute("describe").byValue().call


def reader_of(stream, allocator):
    source = java("java.io.ByteArrayInputStream")(stream)
    return java(VECTOR + "ipc.ArrowStreamReader")(source, allocator)


def read_by_java(array, allocator):
    table, sink = pa.table({"x": array}), pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        for batch in table.to_batches() or [pa.record_batch({"x": array})]:
            writer.write_batch(batch)
    return reader_of(sink.getvalue().to_pybytes(), allocator)


def runs(values):
    return pa.RunEndEncodedArray.from_arrays(RUNS, values)


def beside_no_text(array):
    return pa.StructArray.from_arrays([array, pa.nulls(3, pa.string())], ["a", "b"])


def dense(children, codes):
    rows = pa.array(codes, pa.int8())
    return pa.UnionArray.from_dense(rows, pa.array([0, 0], pa.int32()), children, ["a", "b"], codes)


WITH_EMPTY_BUFFERS = {
    "union": dense(
        [pa.array(["a"], pa.string_view()), pa.array([[]], pa.list_(pa.int8()))], [3, 7]
    ),
    "runs of ids": beside_no_text(runs(pa.array([b"a" * 16, b"b" * 16], pa.uuid()))),
    "no runs in a struct": beside_no_text(runs([7, 8]))[:0],
    "no runs in lists": pa.ListArray.from_arrays([0, 0, 0], beside_no_text(runs([7, 8]))[:0]),
}


@pytest.mark.parametrize("name", WITH_EMPTY_BUFFERS)
def test_a_column_with_empty_buffers_keeps_its_values(name, evaluate, allocator):
    array = WITH_EMPTY_BUFFERS[name]
    with read_by_java(array, allocator) as reader:
        assert evaluate(reader, "x.to_pylist()") == repr(array.to_pylist())


def test_runs_keep_the_order_of_their_categories(evaluate, allocator):
    levels = ["low", "mid", "high"]
    array = beside_no_text(runs(pa.DictionaryArray.from_arrays([2, 0], levels, ordered=True)))
    with read_by_java(array, allocator) as reader:
        assert evaluate(reader, "x.field(0).values.dictionary.to_pylist()") == repr(levels)


def test_an_empty_list_column_has_its_offset(evaluate, allocator):
    with read_by_java(pa.array([[1]]), allocator) as reader:
        root = reader.getVectorSchemaRoot()  # Nothing is loaded, so its buffers are empty.
        assert evaluate(root, "x.buffers()[1].size >= 4") == "True"


def test_an_empty_dictionary_of_lists_has_its_offset(evaluate, allocator):
    sink = java("java.io.ByteArrayOutputStream")()
    nulls = pa.nulls(3, pa.dictionary(pa.int32(), pa.list_(pa.int8())))
    with read_by_java(nulls, allocator) as unread:
        root = unread.getVectorSchemaRoot()
        root.setRowCount(3)
        with java(VECTOR + "ipc.ArrowStreamWriter")(root, unread, sink) as writer:
            writer.writeBatch()
    with reader_of(sink.toByteArray(), allocator) as reader:
        assert evaluate(reader, "x.dictionary.buffers()[1].size >= 4") == "True"


NUMBERS = [pa.array([0, 0]), pa.array([1, 1]), pa.array([1.5, 2.5]), pa.array([3.5, 4.5])]
SWAPPED = dense([pa.array([1]), pa.array([2])], [1, 0])
MISREPORTED = {
    "sparse": (pa.UnionArray.from_sparse(pa.array([2, 3], pa.int8()), NUMBERS), "sparse union"),
    "dense": (SWAPPED, "order of their type codes"),
    "in a list": (pa.ListArray.from_arrays([0, 2], SWAPPED), "order of their type codes"),
}


@pytest.mark.parametrize("name", MISREPORTED)
def test_a_union_whose_codes_java_misreports_is_refused(name, evaluate, allocator):
    array, message = MISREPORTED[name]
    with read_by_java(array, allocator) as reader:
        assert reader.loadNextBatch()
        with pytest.raises(java("java.lang.RuntimeException"), match=f"column x .*{message}"):
            evaluate(reader.getVectorSchemaRoot(), "x.to_pylist()")


def test_such_a_union_is_refused_in_a_dictionary_too(evaluate, allocator):
    with (
        read_by_java(pa.DictionaryArray.from_arrays([1, 0], SWAPPED), allocator) as reader,
        pytest.raises(java("java.lang.RuntimeException"), match="order of their type codes"),
    ):
        evaluate(reader, "x.to_pylist()")


@pytest.mark.parametrize(
    ("declared", "rows", "message"),
    [
        ("FLOAT8", 2, "not a valid Arrow union"),
        ("BIGINT", 1, "Declare every child"),
        ("STRUCT", 1, "Declare every child"),
    ],
)
def test_a_union_that_is_not_filled_as_declared_is_refused(
    declared, rows, message, evaluate, allocator
):
    vector = java(VECTOR + "complex.DenseUnionVector").empty("x", allocator)
    kind = java(VECTOR + "types.Types$MinorType").valueOf(declared).getType()
    code = vector.registerNewTypeId(java(VECTOR + "types.pojo.Field").nullable("a", kind))
    vector.allocateNew()
    vector.setTypeId(0, code)
    if declared == "STRUCT":
        vector.getStruct(code).getWriter().float8("undeclared").writeFloat8(1.5)
    else:
        vector.getFloat8Vector(code).setSafe(0, 1.5)
    with java(VECTOR + "VectorSchemaRoot").of(vector) as root:
        root.setRowCount(rows)
        with pytest.raises(java("java.lang.RuntimeException"), match=message):
            evaluate(root, "x.to_pylist()")


def test_a_list_of_nulls_with_no_rows_is_sent(evaluate, allocator):
    with read_by_java(pa.array([[None]]), allocator) as reader:
        assert evaluate(reader.getVectorSchemaRoot(), "x.to_pylist()") == "[]"


def test_such_a_list_is_sent_as_a_dictionary_too(evaluate, allocator):
    nulls = pa.nulls(2, pa.dictionary(pa.int32(), pa.list_(pa.null())))
    with read_by_java(nulls, allocator) as reader:
        (dictionary,) = reader.getDictionaryVectors().values()
        with dictionary.getVector().getField().createVector(allocator) as values:
            assert evaluate(java("Forwarding")(reader, values), "x.to_pylist()") == "[None, None]"


def field(name, kind, encoding=None, metadata=None):
    minor = java(VECTOR + "types.Types$MinorType").valueOf(kind)
    whole = java(VECTOR + "types.pojo.FieldType")(True, minor.getType(), encoding, metadata)
    return java(VECTOR + "types.pojo.Field")(name, whole, None)


def root_of(declared, vector):
    one = java("java.util.Collections").singletonList
    return java(VECTOR + "VectorSchemaRoot")(one(declared), one(vector), 0)


def test_a_column_has_its_schemas_name_and_metadata(evaluate, allocator):
    vector = field("other", "INT", metadata={"a": "1"}).createVector(allocator)
    with root_of(field("x", "INT", metadata={"b": "2"}), vector) as root:
        assert evaluate(root, "sorted(field.metadata)") == "[b'a', b'b']"


def test_an_encoding_that_only_the_schema_has_is_refused(evaluate, allocator):
    encoding = java(VECTOR + "types.pojo.DictionaryEncoding")(1, False, None)
    with (
        root_of(field("x", "INT", encoding), field("x", "INT").createVector(allocator)) as root,
        pytest.raises(java("java.lang.RuntimeException"), match="one dictionary encoding"),
    ):
        evaluate(root, "x.to_pylist()")


def test_a_dictionarys_values_may_name_their_encoding(evaluate, allocator):
    with read_by_java(pa.array(["a", "a"]).dictionary_encode(), allocator) as reader:
        encoding = reader.getVectorSchemaRoot().getVector(0).getField().getDictionary()
        with field("values", "VARCHAR", encoding).createVector(allocator) as values:
            values.setSafe(0, b"b")
            values.setValueCount(1)
            assert evaluate(java("Forwarding")(reader, values), "x.to_pylist()") == "['b', 'b']"


def encoded(values):
    return pa.DictionaryArray.from_arrays(pa.array(range(len(values)), pa.int32()), values)


CASED = pa.list_(pa.struct([("A", pa.int8()), ("a", pa.int8())]))
DICTIONARIES = {  # Of each batch. Arrow Java cannot copy these, or takes the second for the first.
    "list views": [pa.array([[], [None, None]], pa.list_view(pa.null()))],
    "lists of instants": [pa.array([[1]], pa.list_(pa.timestamp("s", "UTC")))],
    "nulls": [pa.nulls(1)],
    "runs": [runs([7, 8])],
    "a union": [dense([pa.array([1]), pa.array(["a"])], [0, 1])],
    "names in two cases": [pa.array([[row]], CASED) for row in ({"A": 1, "a": 2}, {"A": 2})],
    "inner ones": [pa.StructArray.from_arrays([encoded([word])], ["a"]) for word in "ab"],
}


@pytest.mark.parametrize("name", DICTIONARIES)
def test_a_dictionary_may_hold_any_type(name, evaluate, allocator):
    column = pa.chunked_array(map(encoded, DICTIONARIES[name]))
    with read_by_java(column, allocator) as reader:
        assert evaluate(reader, "[part.to_pylist() for part in (x, *later)]") == repr(
            [part.to_pylist() for part in column.chunks]
        )


def test_a_dictionary_that_stays_the_same_is_sent_once(evaluate, allocator):
    with read_by_java(pa.chunked_array([encoded([[1]])] * 3), allocator) as reader:
        places = "{part.dictionary.values.buffers()[1].address for part in (x, *later)}"
        assert evaluate(reader, f"len({places}), len(later)") == "(1, 2)"


def test_a_dictionary_that_gains_a_child_is_refused(evaluate, allocator):
    with (
        java("Growing")(allocator) as reader,
        pytest.raises(java("java.lang.Exception"), match="columns have changed"),
    ):
        evaluate(reader, "x.to_pylist()")


def test_indices_past_the_dictionarys_end_are_refused(evaluate, allocator):
    with (
        read_by_java(encoded(["a"]), allocator) as reader,
        field("values", "VARCHAR").createVector(allocator) as values,
    ):
        values.setSafe(0, b"b")
        with pytest.raises(java("java.lang.RuntimeException"), match="Call setValueCount"):
            evaluate(java("Forwarding")(reader, values), "x.to_pylist()")


def test_indices_of_another_type_than_declared_are_refused(evaluate, allocator):
    with read_by_java(encoded(["a"]), allocator) as reader:
        root = reader.getVectorSchemaRoot()
        with field("x", "BIGINT", root.getVector(0).getField().getDictionary()).createVector(
            allocator
        ) as wide:
            given = java("Forwarding")(reader, root_of(wide.getField(), wide), None)
            with pytest.raises(java("java.lang.RuntimeException"), match="declares indices of"):
                evaluate(given, "x.to_pylist()")


def test_a_map_with_no_types_is_refused_by_name(evaluate, allocator):
    vector = java(VECTOR + "complex.MapVector").empty("x", allocator, False)
    writer = vector.getWriter()
    writer.startMap()
    writer.endMap()
    with java(VECTOR + "VectorSchemaRoot").of(vector) as root:
        root.setRowCount(1)
        with pytest.raises(java("java.lang.RuntimeException"), match="x has a map with no types"):
            evaluate(root, "x.to_pylist()")


def test_a_union_that_cannot_be_laid_out_for_java_is_refused_by_name():
    with pytest.raises(TypeError, match=r"column 'x' is dense_union.*no children that are views"):
        buffers.describe(pa.record_batch({"x": WITH_EMPTY_BUFFERS["union"]}))
