package pyboof.arrow;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.WritableByteChannel;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.ExtensionTypeRegistry;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.FieldType;
import org.apache.arrow.vector.util.DictionaryUtility;
import pyboof.Python;
import pyboof.internal.values.Tables;

/** The way from the rest of pyboof, which cannot mention Arrow Java, to its tables. */
final class ArrowTables implements Tables {
    /** It is never closed, since a tensor that was made from a vector may outlive its reader. */
    static final BufferAllocator ALLOCATOR = new RootAllocator();

    @Override
    public Source open(Object table) {
        try {
            return new LentTable(table);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    @Override
    public Hold hold(Object table) {
        return table instanceof ArrowReader reader ? Term.hold(reader) : isKept -> { };
    }

    static VectorSchemaRoot rootOf(Object table) throws IOException {
        return table instanceof ArrowReader reader ? reader.getVectorSchemaRoot() : (VectorSchemaRoot) table;
    }

    /** What Python is told of. An encoded field has its dictionary's type. The reader is null for a lone root. */
    static List<Field> fieldsOf(VectorSchemaRoot root, ArrowReader reader) {
        List<Field> declared = root.getSchema().getFields();
        return IntStream.range(0, declared.size())
                .mapToObj(i -> fieldOf(declared.get(i), root.getVector(i).getField()))
                .map(field -> reader == null ? field
                        : DictionaryUtility.toMessageFormat(field, reader, new HashSet<>()))
                .map(field -> requireWhole(field, field.getName(), reader != null)).toList();
    }

    /** The schema names a column. The vector has its type, since writing to it can add children to a list or struct. */
    private static Field fieldOf(Field declared, Field own) {
        if (!Objects.equals(declared.getDictionary(), own.getDictionary())) {
            throw new IllegalArgumentException("column " + declared.getName() + " has one dictionary encoding in its "
                    + "schema and another, or none, in its vector. Make the vectors from the schema.");
        }
        Map<String, String> metadata = new LinkedHashMap<>(own.getMetadata());
        metadata.putAll(declared.getMetadata());
        FieldType type = new FieldType(declared.isNullable() || own.isNullable(), own.getType(), own.getDictionary(),
                metadata);
        return new Field(declared.getName(), type, own.getChildren());
    }

    private static Field requireWhole(Field field, String column, boolean hasDictionaries) {
        if (field.getDictionary() != null && !hasDictionaries) {
            throw new IllegalArgumentException("column " + column + " is dictionary-encoded, and a VectorSchemaRoot "
                    + "does not hold its dictionary. Pass an ArrowReader, or decode the column.");
        }
        List<Field> children = field.getChildren();
        if (field.getType() instanceof ArrowType.Map && children.stream().allMatch(c -> c.getChildren().size() < 2)) {
            throw new IllegalArgumentException("column " + column + " has a map with no types for its keys and "
                    + "values. Declare them in its field.");
        }
        children.forEach(child -> requireWhole(child, column, hasDictionaries));
        return field;
    }

    @Override
    public boolean write(Object table, WritableByteChannel out, Runnable checkTime) throws IOException {
        ArrowReader reader = table instanceof ArrowReader stream ? stream : null;
        Term term = Term.of(reader);
        VectorSchemaRoot root = term.inTurn(() -> rootOf(table), checkTime);
        List<Field> fields = term.inTurn(() -> fieldsOf(root, reader), checkTime);
        try (WorkerWriter writer = new WorkerWriter(root, fields, reader, out)) {
            Loads.Step<Boolean> writeNext = () -> {
                boolean hasBatch = reader == null || reader.loadNextBatch();
                checkTime.run();
                if (hasBatch) {
                    requireFields(fields, root, reader);
                    root.getFieldVectors().forEach(vector -> requireRows(vector, root.getRowCount()));
                    writer.writeBatch();
                }
                return hasBatch && reader != null;
            };
            for (boolean mayHaveMore = true; mayHaveMore;) {
                mayHaveMore = term.inTurn(writeNext, checkTime);
            }
            writer.end();
        }
        return reader != null;
    }

    private static void requireRows(FieldVector vector, int rows) {
        if (vector.getValueCount() != rows) {
            throw new IllegalArgumentException("column " + vector.getName() + " has " + vector.getValueCount()
                    + " values, but its VectorSchemaRoot has " + rows + " rows. Call setRowCount after filling the "
                    + "vectors, and close them last.");
        }
    }

    static void requireFields(List<Field> declared, VectorSchemaRoot root, ArrowReader reader) throws IOException {
        List<Field> found = fieldsOf(root, reader);
        if (!declared.equals(found)) {
            throw new IOException("this reader's columns have changed to " + found + " in the middle of the stream. "
                    + "Declare every child in its schema.");
        }
        Layouts.require(declared, root.getFieldVectors(), reader);
    }

    @Override
    public Object reader(Supplier<ByteBuffer> pieces, Runnable close) {
        registerTensorType();
        return new WorkerReader(pieces, close);
    }

    @Override
    public Object reader(Object stream, Runnable endLoans) {
        registerTensorType();
        return new PythonReader((Python) stream, endLoans);
    }

    @Override
    public void close(Object stream) {
        ((Python) stream).attribute("close").call();
    }

    private static void registerTensorType() {
        if (ExtensionTypeRegistry.lookup("arrow.fixed_shape_tensor") == null) {
            FixedShapeTensorType.register();
        }
    }
}
