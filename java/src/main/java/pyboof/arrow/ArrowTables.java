package pyboof.arrow;

import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import org.apache.arrow.vector.util.DictionaryUtility;
import pyboof.Python;
import pyboof.internal.values.Tables;

/**
 * Shows Arrow Java's tables to Python, on their own buffers.
 *
 * <p>Arrow's C data interface does the same job, but Arrow Java's exporter and importer read or make every validity
 * bitmap, so their time grows with the batch. They also call the JVM from wherever Python drops a batch, which hangs in
 * a forked child.
 */
final class ArrowTables implements Tables {
    @Override
    public byte[] schemaOf(Object table) throws IOException {
        VectorSchemaRoot root = rootOf(table);
        List<Field> fields = new ArrayList<>();
        for (FieldVector vector : root.getFieldVectors()) {
            if (!(table instanceof ArrowReader)) {
                requireNoDictionary(vector.getField());
            }
            // The vector's own field, since writing to a list or a struct can add children that the root's lacks.
            fields.add(DictionaryUtility.toMessageFormat(vector.getField(), dictionariesOf(table), new HashSet<>()));
        }
        return new Schema(fields, root.getSchema().getCustomMetadata()).serializeAsMessage();
    }

    private static void requireNoDictionary(Field field) {
        if (field.getDictionary() != null) {
            throw new IllegalArgumentException("column " + field.getName() + " is dictionary-encoded, and a "
                    + "VectorSchemaRoot does not hold its dictionary. Pass an ArrowReader, or decode the column.");
        }
        field.getChildren().forEach(ArrowTables::requireNoDictionary);
    }

    private static VectorSchemaRoot rootOf(Object table) throws IOException {
        return table instanceof ArrowReader reader ? reader.getVectorSchemaRoot() : (VectorSchemaRoot) table;
    }

    private static DictionaryProvider dictionariesOf(Object table) {
        return table instanceof ArrowReader reader ? reader : new DictionaryProvider.MapDictionaryProvider();
    }

    @Override
    public Batch next(Object table) throws IOException {
        if (table instanceof ArrowReader reader && !reader.loadNextBatch()) {
            return null;
        }
        VectorSchemaRoot root = rootOf(table);
        LongStream.Builder words = LongStream.builder().add(root.getRowCount());
        List<ReferenceManager> owners = new ArrayList<>();
        for (FieldVector vector : root.getFieldVectors()) {
            describe(vector, dictionariesOf(table), words, owners);
        }
        owners.forEach(ReferenceManager::retain);
        return new Batch(words.build().toArray(), () -> owners.forEach(ReferenceManager::release));
    }

    private static void describe(FieldVector vector, DictionaryProvider dictionaries, LongStream.Builder words,
            List<ReferenceManager> owners) {
        List<ArrowBuf> buffers = vector.getFieldBuffers();
        words.add(vector.getValueCount()).add(-1).add(buffers.size());
        for (ArrowBuf buffer : buffers) {
            words.add(buffer.memoryAddress()).add(buffer.capacity());
            if (buffer.capacity() > 0) {
                owners.add(buffer.getReferenceManager());
            }
        }
        for (FieldVector child : vector.getChildrenFromFields()) {
            describe(child, dictionaries, words, owners);
        }
        DictionaryEncoding encoding = vector.getField().getDictionary();
        if (encoding != null) {
            describe(dictionaries.lookup(encoding.getId()).getVector(), dictionaries, words, owners);
        }
    }

    @Override
    public Object reader(Object stream) {
        return new PythonReader((Python) stream);
    }
}
