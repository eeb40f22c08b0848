package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.arrow.flatbuf.Block;
import org.apache.arrow.flatbuf.Endianness;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.RecordBatch;
import org.apache.arrow.vector.TypeLayout;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.apache.arrow.vector.types.pojo.Schema;
import pyboof.internal.memory.Layout;

/** Finds where one column's elements lie in an Arrow IPC file. Arrow Java's own reader only copies. */
final class IpcReader {
    static final byte[] MAGIC = "ARROW1".getBytes(StandardCharsets.US_ASCII);
    private static final int TAIL = Integer.BYTES + MAGIC.length;

    /**
     * One record batch's part of the column.
     *
     * @param position where its elements start in the file
     * @param rows how many rows it has
     */
    record Extent(long position, long rows) {
    }

    private final FileChannel file;
    private final Footer footer;
    private final List<Field> fields;
    private final int index;
    private final Column column;

    IpcReader(FileChannel file, String name) throws IOException {
        this.file = file;
        long size = file.size();
        if (size < 2L * TAIL || !read(0, MAGIC.length).equals(ByteBuffer.wrap(MAGIC))) {
            throw new IllegalArgumentException("it is not an Arrow IPC file. Convert it with pyboof.save.");
        }
        if (!read(size - MAGIC.length, MAGIC.length).equals(ByteBuffer.wrap(MAGIC))) {
            throw new IllegalArgumentException("it is truncated.");
        }
        int footerLength = read(size - TAIL, Integer.BYTES).getInt();
        footer = Footer.getRootAsFooter(read(size - TAIL - footerLength, footerLength));
        if (footer.schema().endianness() != Endianness.Little || ByteOrder.nativeOrder() != ByteOrder.LITTLE_ENDIAN) {
            throw new IllegalArgumentException("it or this machine is big-endian. Convert it with pyboof.save.");
        }
        int[] fieldsLeft = {footerLength};
        for (int i = 0; i < footer.schema().fieldsLength(); i++) {
            checkNesting(footer.schema().fields(i), 0, fieldsLeft);
        }
        fields = Schema.convertSchema(footer.schema()).getFields();
        index = choose(name);
        column = Column.of(fields.get(index));
    }

    /** Damaged offsets can make a field its own child. */
    private static void checkNesting(org.apache.arrow.flatbuf.Field field, int depth, int[] fieldsLeft) {
        if (depth >= Layout.MOST_AXES || --fieldsLeft[0] < 0) {
            throw new IllegalArgumentException("its schema nests deeper than " + Layout.MOST_AXES + " or is damaged.");
        }
        for (int i = 0; i < field.childrenLength(); i++) {
            checkNesting(field.children(i), depth + 1, fieldsLeft);
        }
    }

    private int choose(String name) {
        List<String> candidates = new ArrayList<>();
        List<Integer> found = new ArrayList<>();
        for (int i = 0; i < fields.size(); i++) {
            if (Column.of(fields.get(i)) != null) {
                candidates.add(fields.get(i).getName());
                if (name == null || name.equals(fields.get(i).getName())) {
                    found.add(i);
                }
            }
        }
        if (found.size() != 1) {
            throw new IllegalArgumentException("it has " + found.size() + " tensor columns"
                    + (name == null ? "" : " called " + name) + ". Name one of " + candidates + ".");
        }
        return found.get(0);
    }

    Column column() {
        return column;
    }

    /** The batches that have rows. */
    List<Extent> extents() throws IOException {
        List<Extent> extents = new ArrayList<>();
        for (int i = 0; i < footer.recordBatchesLength(); i++) {
            Extent extent = extent(footer.recordBatches(i));
            if (extent.rows() > 0) {
                extents.add(extent);
            }
        }
        return extents;
    }

    private Extent extent(Block block) throws IOException {
        ByteBuffer metadata = read(block.offset(), block.metaDataLength());
        if (metadata.getInt() == -1) {
            metadata.getInt();  // The length follows a marker in all but the oldest files.
        }
        Message message = Message.getRootAsMessage(metadata);
        if (message.headerType() != MessageHeader.RecordBatch) {
            throw new IllegalArgumentException("its footer points at something other than a record batch.");
        }
        RecordBatch batch = (RecordBatch) message.header(new RecordBatch());
        if (batch.compression() != null) {
            throw new IllegalArgumentException("it is compressed. Convert it with pyboof.save.");
        }
        Cursor cursor = new Cursor(batch);
        fields.subList(0, index).forEach(cursor::skip);
        long count = batch.length();
        for (int size : column.listSizes()) {
            cursor.enter(count);
            count = Math.multiplyExact(count, size);
        }
        cursor.enter(count);
        long needed = column.byteSize(batch.length());
        long position = Math.addExact(block.offset() + block.metaDataLength(), cursor.values().offset());
        if (cursor.values().length() < needed || cursor.values().offset() < 0 || needed > file.size() - position) {
            throw new IllegalArgumentException("its metadata declares " + needed + " bytes that it does not have.");
        }
        return new Extent(position, batch.length());
    }

    private ByteBuffer read(long position, int length) throws IOException {
        if (position < 0 || length < 0 || length > file.size() - position) {
            throw new IllegalArgumentException("its metadata points outside the file, so it is damaged.");
        }
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        readFully(file, bytes, position);
        return bytes.flip();
    }

    static void readFully(FileChannel file, ByteBuffer bytes, long position) throws IOException {
        while (bytes.hasRemaining()) {
            if (file.read(bytes, position + bytes.position()) < 0) {
                throw new IllegalArgumentException("it is truncated.");
            }
        }
    }

    /** Walks a batch's flat lists of field nodes and buffers. */
    private static final class Cursor {
        private final RecordBatch batch;
        private int node;
        private int buffer;
        private int view;

        Cursor(RecordBatch batch) {
            this.batch = batch;
        }

        void skip(Field field) {
            node++;
            if (field.getDictionary() != null) {
                buffer += 2;
                return;
            }
            ArrowType type = field.getType() instanceof ArrowType.ExtensionType e ? e.storageType() : field.getType();
            buffer += TypeLayout.getTypeBufferCount(type);
            if (type instanceof ArrowType.Utf8View || type instanceof ArrowType.BinaryView) {
                buffer += Math.toIntExact(batch.variadicBufferCounts(view++));
            }
            field.getChildren().forEach(this::skip);
        }

        /** Passes one level of the column, and its validity buffer. */
        void enter(long count) {
            if (node >= batch.nodesLength() || batch.nodes(node).length() < count) {
                throw new IllegalArgumentException("its metadata declares " + count + " values that it does not have.");
            }
            if (batch.nodes(node).nullCount() != 0) {
                throw new IllegalArgumentException(
                        "it has nulls, and a tensor cannot. Convert it with pyboof.load's fill_null and pyboof.save.");
            }
            node++;
            buffer++;
        }

        org.apache.arrow.flatbuf.Buffer values() {
            return batch.buffers(Objects.checkIndex(buffer, batch.buffersLength()));
        }
    }
}
