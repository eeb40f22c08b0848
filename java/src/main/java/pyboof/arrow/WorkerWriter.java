package pyboof.arrow;

import java.io.IOException;
import java.nio.channels.WritableByteChannel;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.ReferenceManager;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.dictionary.DictionaryProvider;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowDictionaryBatch;
import org.apache.arrow.vector.ipc.message.ArrowRecordBatch;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;

/** Writes a root's batches as a stream for a worker. */
final class WorkerWriter extends ArrowStreamWriter {
    private static final int PIECE_BYTES = 1 << 20;

    private final Map<Long, byte[]> lastDigests = new HashMap<>();

    WorkerWriter(VectorSchemaRoot root, List<Field> fields, DictionaryProvider dictionaries, WritableByteChannel out) {
        super(withFields(root, fields), dictionaries, out);
    }

    /** A view that follows the root as each batch is loaded. */
    private static VectorSchemaRoot withFields(VectorSchemaRoot root, List<Field> fields) {
        Schema schema = new Schema(fields, root.getSchema().getCustomMetadata());
        return new VectorSchemaRoot(schema, root.getFieldVectors(), 0) {
            @Override
            public int getRowCount() {
                return root.getRowCount();
            }

            @Override
            public List<FieldVector> getFieldVectors() {
                return root.getFieldVectors();
            }
        };
    }

    @Override
    protected ArrowBlock writeRecordBatch(ArrowRecordBatch batch) throws IOException {
        return super.writeRecordBatch(withOwnEmptyBuffers(batch));
    }

    /** Arrow's own finds changes by copying each value, which fails, loses data or never ends for many nested types. */
    @Override
    protected void ensureDictionariesWritten(DictionaryProvider dictionaries, Set<Long> ids) throws IOException {
        for (long id : ids) {
            writeDictionaryBatch(dictionaries.lookup(id));
        }
    }

    /** Leaves out one whose bytes have not changed. The caller ignores the result. */
    @Override
    protected ArrowBlock writeDictionaryBatch(ArrowDictionaryBatch batch) throws IOException {
        ArrowRecordBatch values = withOwnEmptyBuffers(batch.getDictionary());
        byte[] digest = digestOf(values);
        return Arrays.equals(digest, lastDigests.put(batch.getDictionaryId(), digest)) ? null
                : super.writeDictionaryBatch(new ArrowDictionaryBatch(batch.getDictionaryId(), values, false));
    }

    /**
     * All of a process's vectors share one empty buffer, and an empty list on any thread sets its length to 4 bytes.
     * The result retains nothing, so it is not closed.
     */
    private static ArrowRecordBatch withOwnEmptyBuffers(ArrowRecordBatch batch) {
        List<ArrowBuf> buffers = batch.getBuffers().stream().map(buffer -> buffer.capacity() > 0 ? buffer
                : new ArrowBuf(ReferenceManager.NO_OP, null, 0, buffer.memoryAddress())).toList();
        boolean aligns = true;
        boolean retains = false;
        return new ArrowRecordBatch(batch.getLength(), batch.getNodes(), buffers, batch.getBodyCompression(),
                batch.getVariadicBufferCounts(), aligns, retains);
    }

    private static byte[] digestOf(ArrowRecordBatch values) throws IOException {
        MessageDigest digest;
        try {
            digest = MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException error) {
            throw new IOException(error); // Every Java has it.
        }
        digest.update(MessageSerializer.serializeMetadata(values, IpcOption.DEFAULT));
        for (ArrowBuf buffer : values.getBuffers()) {
            for (long start = buffer.readerIndex(); start < buffer.writerIndex(); start += PIECE_BYTES) {
                digest.update(buffer.nioBuffer(start, (int) Math.min(PIECE_BYTES, buffer.writerIndex() - start)));
            }
        }
        return digest.digest();
    }
}
