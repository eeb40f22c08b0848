package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.util.ByteFunctionHelpers;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import pyboof.internal.values.Tables;

/**
 * Shows one of Arrow Java's tables to Python, on its own buffers.
 *
 * <p>Arrow's C data interface does the same job, but Arrow Java's exporter and importer read or make every validity
 * bitmap, so their time grows with the batch. They also call the JVM from wherever Python drops a batch, which hangs in
 * a forked child.
 */
final class LentTable implements Tables.Source {
    private final VectorSchemaRoot root;
    /** Null for a lone root. */
    private final ArrowReader reader;
    private final List<Field> fields;
    private final Term term;
    private final Loads loads = new Loads();
    /** Arrow's own readers load each batch into new buffers. Any other may refill those of a batch that Python has. */
    private final boolean lendsCopies;
    private Batch lastBatch = new Batch();

    LentTable(Object table) throws IOException {
        reader = table instanceof ArrowReader given ? given : null;
        term = Term.of(reader);
        root = term.open(() -> ArrowTables.rootOf(table));
        fields = ArrowTables.fieldsOf(root, reader);
        lendsCopies = !table.getClass().getName().matches("(org\\.apache\\.arrow\\.(vector|c)|pyboof)\\..*")
                && reader != null;
    }

    @Override
    public byte[] schema() {
        // Schema.serializeAsMessage writes to a channel, which an interrupt would close.
        Schema schema = new Schema(fields, root.getSchema().getCustomMetadata());
        ByteBuffer message = MessageSerializer.serializeMetadata(schema, IpcOption.DEFAULT);
        return ByteBuffer.allocate(PythonReader.PREFIX_BYTES + message.remaining()).order(ByteOrder.LITTLE_ENDIAN)
                .putInt(MessageSerializer.IPC_CONTINUATION_TOKEN).putInt(message.remaining()).put(message).array();
    }

    @Override
    public boolean isStream() {
        return reader != null;
    }

    @Override
    public Tables.Loan newLoan() {
        return new Batch();
    }

    private final class Batch implements Tables.Loan {
        /** Each has been retained. */
        private final List<ArrowBuf> lent = new ArrayList<>();

        @Override
        public long[] fill() throws IOException {
            return term.load(() -> loads.run(() -> reader == null || reader.loadNextBatch() ? lend() : null));
        }

        private synchronized long[] lend() throws IOException {
            ArrowTables.requireFields(fields, root, reader);
            LongStream.Builder words = LongStream.builder().add(root.getRowCount());
            Batch before = lastBatch;
            root.getFieldVectors().forEach(vector -> describe(vector, words, before));
            lastBatch = this;
            return words.build().toArray();
        }

        private void describe(FieldVector vector, LongStream.Builder words, Batch before) {
            describeStored(vector, words, before);
            DictionaryEncoding encoding = vector.getField().getDictionary();
            if (encoding != null) {
                // The values' own field may name the encoding too, which means nothing.
                describeStored(reader.lookup(encoding.getId()).getVector(), words, before);
            }
        }

        private void describeStored(FieldVector vector, LongStream.Builder words, Batch before) {
            List<ArrowBuf> buffers = vector.getFieldBuffers();
            words.add(vector.getValueCount()).add(-1).add(buffers.size());
            for (ArrowBuf buffer : buffers) {
                // The capacity may be that of a far larger batch.
                long size = lendsCopies ? Math.min(buffer.capacity(), buffer.writerIndex()) : buffer.capacity();
                words.add(size == 0 ? 0 : take(buffer, size, vector, before).memoryAddress()).add(size);
            }
            vector.getChildrenFromFields().forEach(child -> describe(child, words, before));
        }

        private ArrowBuf take(ArrowBuf buffer, long size, FieldVector vector, Batch before) {
            ArrowBuf taken = lendsCopies ? before.retainedIfEqual(lent.size(), buffer, size) : retained(buffer);
            if (taken == null) {
                taken = vector.getAllocator().buffer(size);
                taken.setBytes(0, buffer, 0, size);
            }
            lent.add(taken);
            return taken;
        }

        /** So that a dictionary which stays the same is not in memory once for each batch. */
        private synchronized ArrowBuf retainedIfEqual(int index, ArrowBuf buffer, long size) {
            boolean isEqual = index < lent.size() && lent.get(index).capacity() >= size
                    && ByteFunctionHelpers.equal(lent.get(index), 0, size, buffer, 0, size) == 1;
            return isEqual ? retained(lent.get(index)) : null;
        }

        @Override
        public synchronized void release() {
            lent.forEach(ArrowBuf::close);
            lent.clear();
        }
    }

    private static ArrowBuf retained(ArrowBuf buffer) {
        buffer.getReferenceManager().retain();
        return buffer;
    }
}
