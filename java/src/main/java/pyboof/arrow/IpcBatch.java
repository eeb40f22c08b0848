package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.arrow.flatbuf.BodyCompression;
import org.apache.arrow.flatbuf.BodyCompressionMethod;
import org.apache.arrow.flatbuf.Buffer;
import org.apache.arrow.flatbuf.FieldNode;
import org.apache.arrow.flatbuf.KeyValue;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.vector.types.UnionMode;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;

/** Walks the field nodes and buffers of one record batch, which list its fields depth first. */
final class IpcBatch {
    /** How Arrow 0.17 flagged compression, before the format had a place for it. */
    private static final ByteBuffer OLD_COMPRESSION_KEY =
            StandardCharsets.US_ASCII.encode("ARROW:experimental_compression");
    private static final long LEFT_UNCOMPRESSED = -1;

    private final FileChannel file;
    private final Message message;
    private final RecordBatch batch;
    private final long body;
    private final Codec codec;
    private int node;
    private long buffer;
    private int view;

    IpcBatch(FileChannel file, Message message, long body) {
        this.file = file;
        this.message = message;
        this.body = body;
        batch = (RecordBatch) message.header(new RecordBatch());
        codec = findCodec();
    }

    private Codec findCodec() {
        BodyCompression compression = batch.compression();
        if (compression != null) {
            if (compression.method() != BodyCompressionMethod.BUFFER) {
                throw Codec.unknown("method " + compression.method());
            }
            return Codec.numbered(compression.codec());
        }
        for (int i = 0; message.version() == MetadataVersion.V4 && i < message.customMetadataLength(); i++) {
            KeyValue entry = message.customMetadata(i);
            if (OLD_COMPRESSION_KEY.equals(entry.keyAsByteBuffer())) {
                return Codec.named(entry.value());
            }
        }
        return null;
    }

    long rows() {
        return batch.length();
    }

    /**
     * Moves to the start of a column. The fields after it are counted too: were any count wrong, the
     * totals would differ, and the column would otherwise be read from another one's buffers.
     */
    void seek(List<Field> fields, int index) {
        fields.forEach(this::skip);
        if (node != batch.nodesLength() || buffer != batch.buffersLength()) {
            throw IpcReader.damaged("a record batch has " + batch.nodesLength() + " fields and " + batch.buffersLength()
                    + " buffers, where its schema needs " + node + " and " + buffer);
        }
        node = 0;
        buffer = 0;
        view = 0;
        fields.subList(0, index).forEach(this::skip);
        if (rows() < 0 || batch.nodes(node).length() != rows()) {
            throw IpcReader.damaged("a batch of " + rows() + " rows has a column of " + batch.nodes(node).length());
        }
    }

    private void skip(Field field) {
        node++;
        if (field.getDictionary() != null) {
            buffer += 2; // Validity and indices. The type and the children describe the dictionary.
            return;
        }
        buffer += bufferCount(field.getType());
        field.getChildren().forEach(this::skip);
    }

    /** The format's "Buffer Listing for Each Layout". */
    private long bufferCount(ArrowType type) {
        // Until V5, every type but null had a validity buffer.
        int oldValidity = message.version() == MetadataVersion.V4 ? 1 : 0;
        return switch (type.getTypeID()) {
            case Null -> 0;
            case RunEndEncoded -> oldValidity;
            case Union -> oldValidity + (((ArrowType.Union) type).getMode() == UnionMode.Dense ? 2 : 1);
            case Struct, FixedSizeList -> 1;
            case Bool, Int, FloatingPoint, Decimal, FixedSizeBinary, Date, Time, Timestamp, Interval, Duration -> 2;
            case List, LargeList, Map -> 2;
            case Binary, LargeBinary, Utf8, LargeUtf8, ListView, LargeListView -> 3;
            case BinaryView, Utf8View -> 2 + nextVariadicCount();
            default -> throw new IllegalArgumentException("a column has the unknown type " + type + ".");
        };
    }

    private long nextVariadicCount() {
        long count = view < batch.variadicBufferCountsLength() ? batch.variadicBufferCounts(view++) : -1;
        if (count < 0 || count > batch.buffersLength()) {
            throw IpcReader.damaged("a view column has no valid count of its buffers");
        }
        return count;
    }

    FieldNode nextNode() {
        return batch.nodes(node++);
    }

    void skipBuffer() {
        buffer++;
    }

    /** The next buffer, which must have at least this many bytes once it is unpacked. */
    BodyBuffer nextBuffer(long needed) throws IOException {
        Buffer place = checkedPlace((int) buffer++);
        BodyBuffer found = new BodyBuffer(file, body + place.offset(), place.length(), place.length(), null);
        if (codec != null && place.length() > 0) {
            found = afterLengthPrefix(found);
        }
        if (found.size() < needed) {
            throw IpcReader.damaged("a buffer has " + found.size() + " bytes, where " + needed + " are needed");
        }
        return found;
    }

    private Buffer checkedPlace(int index) {
        Buffer place = batch.buffers(index);
        long start = place.offset();
        if (place.length() == 0) {
            return place;
        }
        if (start < 0 || place.length() < 0 || place.length() > message.bodyLength() - start) {
            throw IpcReader.damaged("a buffer lies outside its record batch");
        }
        if (start % IpcReader.ALIGNMENT != 0) {
            throw IpcReader.damaged("a buffer is not aligned to " + IpcReader.ALIGNMENT + " bytes");
        }
        Buffer other = new Buffer();
        for (int i = 0; i < batch.buffersLength(); i++) {
            batch.buffers(other, i);
            boolean overlaps = other.offset() < start + place.length() && start - other.offset() < other.length();
            if (i != index && other.length() > 0 && overlaps) {
                throw IpcReader.damaged("two of its buffers overlap");
            }
        }
        return place;
    }

    private BodyBuffer afterLengthPrefix(BodyBuffer whole) throws IOException {
        long stored = whole.stored() - Long.BYTES;
        if (stored < 0) {
            throw IpcReader.damaged("a compressed buffer lacks its length");
        }
        ByteBuffer prefix = ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN);
        IpcReader.readFully(file, prefix, whole.position());
        long size = prefix.getLong(0);
        long position = whole.position() + Long.BYTES;
        return size == LEFT_UNCOMPRESSED
                ? new BodyBuffer(file, position, stored, stored, null)
                : new BodyBuffer(file, position, stored, size, codec);
    }
}
