package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.PrimitiveIterator;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.ArrowFieldNode;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.DictionaryEncoding;
import org.apache.arrow.vector.types.pojo.Schema;
import pyboof.Python;

/** Reads a Stream from pyboof/_values/tables.py, batch by batch, on Python's own buffers. */
final class PythonReader extends ArrowReader {
    /** A marker and a length come before each message. */
    static final int PREFIX_BYTES = 2 * Integer.BYTES;

    private final Stream stream;
    private final Runnable endLoans;
    private final Loads loads = new Loads();
    /** The batches that this thread is to drop at the end of {@link #releasing}, or null outside that. */
    private final ThreadLocal<List<Long>> released = new ThreadLocal<>();
    private long bytesRead;

    private interface Stream {
        byte[] schema();

        /** Null at the end. */
        Batch next();

        void drop(long number);

        void close();
    }

    private record Batch(long number, long[] words) {
    }

    /** Tells Python when the last buffer of a batch has been released. */
    private final class Loan {
        private final AtomicInteger holders = new AtomicInteger(1);
        private final long number;

        Loan(long number) {
            this.number = number;
        }

        ArrowBuf buffer(long address, long size) {
            if (size == 0) {
                return ArrowTables.ALLOCATOR.getEmpty();
            }
            holders.incrementAndGet();
            bytesRead += size;
            return ArrowTables.ALLOCATOR.wrapForeignAllocation(new ForeignAllocation(size, address) {
                @Override
                protected void release0() {
                    letGo();
                }
            });
        }

        void letGo() {
            if (holders.decrementAndGet() > 0) {
                return;
            }
            List<Long> later = released.get();
            if (later == null) {
                stream.drop(number);
            } else {
                later.add(number);
            }
        }
    }

    PythonReader(Python stream, Runnable endLoans) {
        super(ArrowTables.ALLOCATOR);
        this.stream = stream.as(Stream.class);
        this.endLoans = endLoans;
    }

    /** Not through a channel, which an interrupt would close. */
    @Override
    protected Schema readSchema() {
        ByteBuffer message = ByteBuffer.wrap(stream.schema()).position(PREFIX_BYTES);
        return MessageSerializer.deserializeSchema(Message.getRootAsMessage(message));
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        return loads.run(this::load);
    }

    private boolean load() throws IOException {
        VectorSchemaRoot root = getVectorSchemaRoot();
        // Only lets go of the buffers. Setting the row count of a vector that has some may write to them.
        releasing(() -> root.getFieldVectors().forEach(FieldVector::clear));
        root.setRowCount(0);
        Batch batch = stream.next();
        if (batch == null) {
            return false;
        }
        PrimitiveIterator.OfLong words = Arrays.stream(batch.words).iterator();
        Loan loan = new Loan(batch.number);
        try {
            int rows = Math.toIntExact(words.nextLong());
            for (FieldVector vector : root.getFieldVectors()) {
                load(vector, words, loan);
            }
            root.setRowCount(rows);
            return true;
        } finally {
            loan.letGo();
        }
    }

    /**
     * Arrow releases a buffer inside a monitor. On Java 21, a virtual thread that waited for Python there would hold up
     * its carrier. So Python is told afterwards.
     */
    private void releasing(Loads.Release release) throws IOException {
        List<Long> numbers = new ArrayList<>();
        released.set(numbers);
        try {
            release.run();
        } finally {
            released.remove();
            numbers.forEach(stream::drop);
        }
    }

    private void load(FieldVector vector, PrimitiveIterator.OfLong words, Loan loan) throws IOException {
        ArrowFieldNode node = new ArrowFieldNode(words.nextLong(), words.nextLong());
        List<ArrowBuf> buffers = new ArrayList<>();
        try {
            for (long count = words.nextLong(); count > 0; count--) {
                buffers.add(loan.buffer(words.nextLong(), words.nextLong()));
            }
            vector.loadFieldBuffers(node, buffers);
        } finally {
            buffers.forEach(ArrowBuf::close);
        }
        for (FieldVector child : vector.getChildrenFromFields()) {
            load(child, words, loan);
        }
        DictionaryEncoding encoding = vector.getField().getDictionary();
        if (encoding != null) {
            FieldVector values = lookup(encoding.getId()).getVector();
            releasing(values::clear);
            load(values, words, loan);
        }
    }

    @Override
    public long bytesRead() {
        return bytesRead;
    }

    @Override
    public void close(boolean closesSource) throws IOException {
        if (closesSource) {
            // First, since a load on another thread, or dropping a query plan, may wait for the interrupt in this.
            endLoans.run();
        }
        // Java's interrupts do not reach Python in this process.
        loads.close(false, () -> releasing(() -> super.close(false)));
        if (closesSource) {
            closeReadSource(); // After the drops, since a source may not be able to close while its memory is lent.
        }
    }

    @Override
    protected void closeReadSource() {
        stream.close();
    }
}
