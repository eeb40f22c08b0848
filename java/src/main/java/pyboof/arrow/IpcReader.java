package pyboof.arrow;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
import java.nio.charset.StandardCharsets;
import java.util.stream.IntStream;
import org.apache.arrow.flatbuf.Block;
import org.apache.arrow.flatbuf.DictionaryBatch;
import org.apache.arrow.flatbuf.Footer;
import org.apache.arrow.flatbuf.Message;
import org.apache.arrow.flatbuf.MessageHeader;
import org.apache.arrow.flatbuf.MetadataVersion;
import org.apache.arrow.flatbuf.Schema;

/**
 * Finds the schema and the record batches of an Arrow IPC file or stream. Arrow Java's own readers
 * cannot map, hold every column of a batch at once, and allocate whatever the metadata asks for.
 *
 * <p>Here and in the classes that this one leads to, a fault in the content is an
 * IllegalArgumentException, which {@link ColumnReader} turns into an IOException that names the file.
 */
final class IpcReader {
    static final byte[] MAGIC = "ARROW1".getBytes(StandardCharsets.US_ASCII);
    static final String CONVERT = "Convert it in Python: pyboof.save(\"new.arrow\", pyboof.load(path)). "
            + "If it has several columns, give load a list of them.";
    static final int ALIGNMENT = 8;

    private static final int WIDE_ALIGNMENT = 64;
    private static final int CONTINUATION = -1;
    private static final int TAIL = Integer.BYTES + MAGIC.length;
    private static final int MOST_METADATA_ON_HEAP = 1 << 20;

    /** A message, and where its body starts. The message is null at a stream's end marker. */
    private record Frame(Message message, long body) {
    }

    private final FileChannel file;
    private final IpcSchema schema;
    /** Null for a stream. */
    private final Footer footer;
    /** Where the messages end. */
    private long end;
    /** The bytes taken up by the messages read so far. In a stream, that is where the next one starts. */
    private long consumed;
    private int nextBlock;

    IpcReader(FileChannel file) throws IOException {
        this.file = file;
        end = file.size();
        ByteBuffer head = read(0, (int) Math.min(end, ALIGNMENT));
        if (startsWith(head, "ARROW1")) {
            footer = readFooter();
            schema = new IpcSchema(footer.schema());
            requireFooterToAgree();
        } else {
            requireStream(head);
            footer = null;
            schema = new IpcSchema(readStreamSchema());
            requireWholeStream();
        }
    }

    static IllegalArgumentException damaged(String how) {
        return new IllegalArgumentException("it is truncated or damaged: " + how + ".");
    }

    private static boolean startsWith(ByteBuffer bytes, String magic) {
        return StandardCharsets.ISO_8859_1.decode(bytes.duplicate()).toString().startsWith(magic);
    }

    private void requireStream(ByteBuffer head) {
        if (startsWith(head, "PAR1")) {
            throw unsupported("a Parquet file");
        }
        if (startsWith(head, "\u0093NUMPY")) {
            throw unsupported("a NumPy .npy file");
        }
        if (startsWith(head, "FEA1")) {
            throw new IllegalArgumentException("it is a Feather version 1 file. Write it again as version 2.");
        }
        // A stream has no magic. Before Arrow 0.15 it had no marker either, and began with a padded length.
        int first = head.remaining() < ALIGNMENT ? 0 : head.getInt(0);
        if (first != CONTINUATION && (first % ALIGNMENT != Integer.BYTES || first > end)) {
            throw new IllegalArgumentException("it is not an Arrow IPC file or stream. Write one with pyboof.save.");
        }
    }

    private static IllegalArgumentException unsupported(String format) {
        return new IllegalArgumentException("it is " + format + ", and Java reads only Arrow's columns. " + CONVERT);
    }

    private Footer readFooter() throws IOException {
        if (end < ALIGNMENT + TAIL || !read(end - MAGIC.length, MAGIC.length).equals(ByteBuffer.wrap(MAGIC))) {
            throw damaged("it has no footer");
        }
        int length = read(end - TAIL, Integer.BYTES).getInt();
        ByteBuffer bytes = read(end - TAIL - length, length);
        end -= TAIL + length;
        return Footer.getRootAsFooter(bytes);
    }

    /** A file is a stream with a footer. Readers go by the footer, so only the stream can show damage to that. */
    private void requireFooterToAgree() throws IOException {
        Frame last = markedFrameAt(ALIGNMENT);
        last = last == null ? markedFrameAt(WIDE_ALIGNMENT) : last;
        if (last != null && last.message().headerType() == MessageHeader.Schema
                && !new IpcSchema((Schema) last.message().header(new Schema())).fields().equals(schema.fields())) {
            throw damaged("its two copies of its schema differ");
        }
        long furthest = IntStream.range(0, footer.recordBatchesLength())
                .mapToLong(i -> footer.recordBatches(i).offset()).max().orElse(-1);
        last = furthest < 0 ? last : markedFrameAt(furthest);
        while (last != null) {
            last = markedFrameAt(last.body() + last.message().bodyLength());
            if (last != null && last.message().headerType() == MessageHeader.RecordBatch) {
                throw damaged("it has more batches than its footer lists");
            }
        }
    }

    /** Null unless a message with a marker is there. Some writers leave a file's unlisted parts without one. */
    private Frame markedFrameAt(long position) throws IOException {
        boolean isMarked = position <= end - ALIGNMENT && read(position, Integer.BYTES).getInt() == CONTINUATION;
        Frame frame = isMarked ? frameAt(position) : null;
        return frame == null || frame.message() == null ? null : frame;
    }

    private Schema readStreamSchema() throws IOException {
        Message message = nextInStream().message();
        if (message != null && message.headerType() == MessageHeader.Tensor) {
            throw unsupported("an Arrow tensor message");
        }
        if (message == null || message.headerType() != MessageHeader.Schema) {
            throw damaged("its stream does not start with a schema");
        }
        return (Schema) message.header(new Schema());
    }

    /** One wrong length shifts all that follows it, so no row is given out before every length has added up. */
    private void requireWholeStream() throws IOException {
        long afterSchema = consumed;
        Frame frame;
        do {
            frame = nextInStream();
        } while (frame.message() != null);
        consumed = afterSchema;
    }

    IpcSchema schema() {
        return schema;
    }

    /** The next record batch, or null after the last, when this must not be called again. */
    IpcBatch nextBatch() throws IOException {
        Frame frame = footer == null ? nextInStream() : nextInFooter();
        while (footer == null && isDictionary(frame.message())) {
            frame = nextInStream();
        }
        if (frame.message() == null) {
            return null;
        }
        if (frame.message().headerType() != MessageHeader.RecordBatch) {
            throw damaged("it has another message where a record batch should be");
        }
        return new IpcBatch(file, frame.message(), frame.body());
    }

    private boolean isDictionary(Message message) {
        return message != null && message.headerType() == MessageHeader.DictionaryBatch
                && message.header(new DictionaryBatch()) instanceof DictionaryBatch batch
                && schema.hasDictionary(batch.id());
    }

    private Frame nextInStream() throws IOException {
        // The format lets a writer leave the marker out, but then a stream that was cut looks whole.
        if (consumed == end) {
            throw new IllegalArgumentException(
                    "its Arrow stream has no end marker, so it is truncated or still being written.");
        }
        Frame frame = frameAt(consumed);
        if (frame.message() != null) {
            consumed = frame.body() + frame.message().bodyLength();
        } else if (frame.body() != end) {
            throw damaged(end - frame.body() + " bytes follow the end of its stream");
        }
        return frame;
    }

    private Frame nextInFooter() throws IOException {
        if (nextBlock == footer.recordBatchesLength()) {
            return new Frame(null, end);
        }
        Block block = footer.recordBatches(nextBlock++);
        Frame frame = frameAt(block.offset());
        if (frame.message() == null || frame.body() - block.offset() != block.metaDataLength()
                || frame.message().bodyLength() > block.bodyLength()) {
            throw damaged("its footer disagrees with a record batch");
        }
        // A footer that names one batch many times would make a small file fill the memory.
        consumed += block.metaDataLength() + frame.message().bodyLength();
        if (consumed > end) {
            throw damaged("its record batches overlap");
        }
        return frame;
    }

    private Frame frameAt(long position) throws IOException {
        long start = position + Integer.BYTES;
        int length = read(position, Integer.BYTES).getInt();
        if (length == CONTINUATION) {
            length = read(start, Integer.BYTES).getInt();
            start += Integer.BYTES;
        }
        if (length == 0) {
            return new Frame(null, start);
        }
        Message message = Message.getRootAsMessage(read(start, length));
        if (message.version() != MetadataVersion.V4 && message.version() != MetadataVersion.V5) {
            throw new IllegalArgumentException("it has metadata version V" + (message.version() + 1)
                    + ", but only V4 and V5 are known. Write it again with a current Arrow library.");
        }
        requireInside(start + length, message.bodyLength());
        return new Frame(message, start + length);
    }

    private void requireInside(long position, long length) {
        if (position < 0 || length < 0 || length > end - position) {
            throw damaged("its metadata points outside the file");
        }
    }

    private ByteBuffer read(long position, int length) throws IOException {
        requireInside(position, length);
        // A damaged length can be as large as the file, and mapping that much costs nothing.
        if (length > MOST_METADATA_ON_HEAP) {
            return file.map(MapMode.READ_ONLY, position, length).order(ByteOrder.LITTLE_ENDIAN);
        }
        ByteBuffer bytes = ByteBuffer.allocate(length).order(ByteOrder.LITTLE_ENDIAN);
        readFully(file, bytes, position);
        return bytes.flip();
    }

    /** Fills what remains of a buffer. */
    static void readFully(FileChannel file, ByteBuffer bytes, long position) throws IOException {
        int start = bytes.position();
        while (bytes.hasRemaining()) {
            if (file.read(bytes, position + bytes.position() - start) < 0) {
                throw damaged("it became shorter while it was being read");
            }
        }
    }
}
