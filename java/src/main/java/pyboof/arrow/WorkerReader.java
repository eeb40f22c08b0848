package pyboof.arrow;

import java.io.IOException;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.Supplier;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.memory.ArrowBuf;
import org.apache.arrow.memory.ForeignAllocation;
import org.apache.arrow.memory.util.MemoryUtil;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.ipc.ArrowReader;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Schema;

/** Reads the IPC stream that a worker sends piece by piece. The vectors lie on the mapped pieces themselves. */
final class WorkerReader extends ArrowReader {
    private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

    private final Supplier<ByteBuffer> pieces;
    private final Runnable close;
    private final Loads loads = new Loads();
    /** Null at the end. */
    private ByteBuffer piece = EMPTY;
    private long bytesRead;

    WorkerReader(Supplier<ByteBuffer> pieces, Runnable close) {
        super(ArrowTables.ALLOCATOR);
        this.pieces = pieces;
        this.close = close;
    }

    @Override
    protected Schema readSchema() throws IOException {
        return MessageSerializer.deserializeSchema(loads.run(this::nextMessage));
    }

    @Override
    public boolean loadNextBatch() throws IOException {
        return loads.run(this::load);
    }

    private boolean load() throws IOException {
        getVectorSchemaRoot().getFieldVectors().forEach(FieldVector::clear);
        getVectorSchemaRoot().setRowCount(0);
        for (Message message = nextMessage(); message != null; message = nextMessage()) {
            ArrowBuf body = on(take(Math.toIntExact(message.bodyLength())));
            if (message.headerType() == MessageHeader.RecordBatch) {
                loadRecordBatch(MessageSerializer.deserializeRecordBatch(message, body));
                return true;
            }
            loadDictionary(MessageSerializer.deserializeDictionaryBatch(message, body));
        }
        return false;
    }

    /** Null at the end. */
    private Message nextMessage() {
        while (piece != null && !piece.hasRemaining()) {
            piece = EMPTY; // The last piece may take up the room that the next needs.
            piece = pieces.get();
        }
        // Its length follows a marker.
        return piece == null ? null : Message.getRootAsMessage(take(take(2 * Integer.BYTES).getInt(Integer.BYTES)));
    }

    private ByteBuffer take(int bytes) {
        ByteBuffer part = piece.slice(piece.position(), bytes).order(ByteOrder.LITTLE_ENDIAN);
        piece.position(piece.position() + bytes);
        bytesRead += bytes;
        return part;
    }

    private ArrowBuf on(ByteBuffer body) {
        if (!body.hasRemaining()) {
            return allocator.getEmpty();
        }
        long address = MemoryUtil.getByteBufferAddress(body);
        return allocator.wrapForeignAllocation(new ForeignAllocation(body.remaining(), address) {
            @Override
            protected void release0() {
                Reference.reachabilityFence(body); // The collector unmaps it.
            }
        });
    }

    @Override
    public long bytesRead() {
        return bytesRead;
    }

    @Override
    public void close(boolean closesSource) throws IOException {
        loads.close(true, () -> super.close(false));
        if (closesSource) {
            closeReadSource();
        }
    }

    @Override
    protected void closeReadSource() {
        piece = null;
        close.run();
    }
}
