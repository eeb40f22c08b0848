package pyboof.arrow;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedChannelException;

/** Reads one buffer from front to back in constant memory, unpacking it on the way if it is compressed. */
final class BufferReader implements Closeable {
    private static final int CHUNK_BYTES = 1 << 16;

    private final BodyBuffer buffer;
    private final ByteBuffer chunk;
    /** Made on first use, and only for a compressed buffer. */
    private InputStream unpacked;
    /** How many of the buffer's bytes lie before the end of the chunk. */
    private long fetched;
    private int bits;
    private int bitsLeft;

    BufferReader(BodyBuffer buffer, ByteOrder order) {
        this.buffer = buffer;
        chunk = ByteBuffer.allocate((int) Math.min(CHUNK_BYTES, buffer.size())).order(order).limit(0);
    }

    /** Passes over the buffer's first bits. Call it before reading. */
    void skipBits(long count) throws IOException {
        skipTo(count / Byte.SIZE);
        for (int i = 0; i < count % Byte.SIZE; i++) {
            nextBit();
        }
    }

    private void skipTo(long position) throws IOException {
        while (buffer.codec() != null && fetched < position) {
            fetch(position - fetched);
        }
        fetched = position;
        chunk.limit(0);
    }

    boolean nextBit() throws IOException {
        if (bitsLeft == 0) {
            bits = available().get();
            bitsLeft = Byte.SIZE;
        }
        return (bits >> Byte.SIZE - bitsLeft-- & 1) != 0;
    }

    long nextOffset(int width) throws IOException {
        return width == Long.BYTES ? available().getLong() : available().getInt();
    }

    /** Fills what remains of the target. */
    void read(ByteBuffer target) throws IOException {
        while (target.hasRemaining()) {
            int count = target.remaining();
            if (buffer.codec() == null && !chunk.hasRemaining() && count >= CHUNK_BYTES) {
                IpcReader.readFully(buffer.file(), target, buffer.position() + fetched);
                fetched += count;
            } else {
                count = Math.min(count, available().remaining());
                target.put(chunk.array(), chunk.position(), count);
                chunk.position(chunk.position() + count);
            }
        }
    }

    /** Reads on to the end, which is where a decoder finds out that a length or a checksum is wrong. */
    void finish() throws IOException {
        skipTo(buffer.size());
        if (buffer.codec() != null && buffer.size() > 0 && unpack(1) > 0) {
            throw wrongSize();
        }
    }

    private ByteBuffer available() throws IOException {
        if (!chunk.hasRemaining()) {
            fetch(buffer.size() - fetched);
        }
        return chunk;
    }

    private void fetch(long most) throws IOException {
        int count = (int) Math.min(chunk.capacity(), most);
        chunk.clear().limit(count);
        if (buffer.codec() == null) {
            IpcReader.readFully(buffer.file(), chunk, buffer.position() + fetched);
            chunk.flip();
        } else if (unpack(count) < count) {
            throw wrongSize();
        }
        fetched += count;
    }

    private int unpack(int count) throws IOException {
        try {
            if (unpacked == null) {
                unpacked = buffer.codec().unpack(buffer.storedBytes());
            }
            return unpacked.readNBytes(chunk.array(), 0, count);
        } catch (ClosedChannelException interrupted) {
            throw interrupted;
        } catch (IOException error) {
            throw new IllegalArgumentException(
                    "its " + buffer.codec() + " data cannot be unpacked, so it may be damaged. " + error, error);
        }
    }

    private IllegalArgumentException wrongSize() {
        return IpcReader.damaged("a buffer does not unpack to the " + buffer.size() + " bytes that it declares");
    }

    @Override
    public void close() throws IOException {
        if (unpacked != null) {
            unpacked.close();
        }
    }
}
