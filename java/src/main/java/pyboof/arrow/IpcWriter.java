package pyboof.arrow;

import com.google.flatbuffers.FlatBufferBuilder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.vector.ipc.ArrowStreamWriter;
import org.apache.arrow.vector.ipc.WriteChannel;
import org.apache.arrow.vector.ipc.message.ArrowBlock;
import org.apache.arrow.vector.ipc.message.ArrowFooter;
import org.apache.arrow.vector.ipc.message.IpcOption;
import org.apache.arrow.vector.ipc.message.MessageSerializer;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import pyboof.ArrowTensor;
import pyboof.internal.access.Tensors;
import pyboof.internal.memory.View;

/**
 * Writes tensors as an Arrow IPC file of one batch, straight from their memory. Arrow Java's own
 * writer needs vectors, which cannot be strided, read-only or past 2^31 elements.
 */
final class IpcWriter {
    private static final int STAGING_BYTES = 1 << 16;

    private final List<ArrowTensor> tensors = new ArrayList<>();
    private final Schema schema;

    IpcWriter(Map<String, ArrowTensor> columns) {
        if (columns.isEmpty()) {
            throw new IllegalArgumentException("there is nothing to write: the map is empty. Give it a column.");
        }
        List<Field> fields = new ArrayList<>();
        columns.forEach((name, tensor) -> {
            fields.add(Column.field(name, tensor));
            tensors.add(tensor);
            if (tensor.length(0) != tensors.get(0).length(0)) {
                throw new IllegalArgumentException("column " + name + " has " + tensor.length(0) + " rows, but the "
                        + "first has " + tensors.get(0).length(0) + ". The columns of a file need the same number.");
            }
        });
        schema = new Schema(fields);
    }

    void write(FileChannel file) throws IOException {
        WriteChannel out = new WriteChannel(file);
        out.write(IpcReader.MAGIC);
        out.align();
        MessageSerializer.serialize(out, schema);
        long start = out.getCurrentPosition();
        ByteBuffer header = header();
        int headerLength = MessageSerializer.writeMessageBuffer(out, header.remaining(), header);
        for (ArrowTensor tensor : tensors) {
            writeElements(out, Tensors.viewOf(tensor));
            out.align();
        }
        ArrowBlock block = new ArrowBlock(start, headerLength, out.getCurrentPosition() - start - headerLength);
        ArrowStreamWriter.writeEndOfStream(out, IpcOption.DEFAULT);
        out.writeIntLittleEndian((int) out.write(new ArrowFooter(schema, List.of(), List.of(block)), false));
        out.write(IpcReader.MAGIC);
    }

    private ByteBuffer header() {
        List<Long> nodes = new ArrayList<>();
        List<long[]> buffers = new ArrayList<>();
        long body = 0;
        for (ArrowTensor tensor : tensors) {
            long[] noNulls = {body, 0};
            if (tensor.getDimension() > 1) {
                nodes.add((long) tensor.length(0));
                buffers.add(noNulls);
            }
            long bytes = Tensors.viewOf(tensor).byteSize();
            nodes.add(tensor.size());
            buffers.add(noNulls);
            buffers.add(new long[] {body, bytes});
            body += (bytes + Long.BYTES - 1) / Long.BYTES * Long.BYTES;
        }
        // Flatbuffers are built from the end.
        FlatBufferBuilder builder = new FlatBufferBuilder();
        RecordBatch.startNodesVector(builder, nodes.size());
        for (int i = nodes.size() - 1; i >= 0; i--) {
            FieldNode.createFieldNode(builder, nodes.get(i), 0);
        }
        int nodeVector = builder.endVector();
        RecordBatch.startBuffersVector(builder, buffers.size());
        for (int i = buffers.size() - 1; i >= 0; i--) {
            Buffer.createBuffer(builder, buffers.get(i)[0], buffers.get(i)[1]);
        }
        int batch = RecordBatch.createRecordBatch(
                builder, tensors.get(0).length(0), nodeVector, builder.endVector(), 0, 0);
        return MessageSerializer.serializeMessage(builder, MessageHeader.RecordBatch, batch, body, IpcOption.DEFAULT);
    }

    private static void writeElements(WriteChannel out, View view) throws IOException {
        ByteBuffer staged = ByteBuffer.allocate(STAGING_BYTES);
        view.<IOException>forEachPiece((window, byteIndex, flatIndex, count) -> {
            ByteBuffer piece = window.slice(byteIndex, count * view.type().byteSize());
            if (piece.remaining() > staged.remaining()) {
                out.write(staged.flip());
                staged.clear();
            }
            if (piece.remaining() > staged.remaining()) {
                out.write(piece);
            } else {
                staged.put(piece);
            }
        });
        out.write(staged.flip());
    }
}
