package pyboof.arrow;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import org.apache.commons.codec.digest.XXHash32;
import org.apache.commons.compress.compressors.lz4.BlockLZ4CompressorInputStream;

/**
 * Unpacks one LZ4 frame, leaving its blocks to Commons Compress. That library reads frames too, but
 * where blocks are linked, as pyarrow's are, it moves 64 KiB of history for every few bytes it gives.
 */
final class Lz4FrameStream extends InputStream {
    private static final int MAGIC = 0x184D2204;
    private static final int HISTORY_BYTES = 1 << 16;
    private static final int VERSION_1 = 0x40;
    private static final int INDEPENDENT_BLOCKS = 0x20;
    private static final int BLOCK_CHECKSUMS = 0x10;
    private static final int CONTENT_SIZE = 0x08;
    private static final int CONTENT_CHECKSUM = 0x04;
    private static final int OPTIONS = INDEPENDENT_BLOCKS | BLOCK_CHECKSUMS | CONTENT_SIZE | CONTENT_CHECKSUM;

    private final InputStream stored;
    private final int flags;
    private final int mostBlockBytes;
    private final XXHash32 contentHash = new XXHash32();
    private byte[] history = {};
    private ByteBuffer block = ByteBuffer.allocate(0);
    private boolean ended;

    Lz4FrameStream(InputStream stored) throws IOException {
        this.stored = stored;
        require(nextInt() == MAGIC, "magic number");
        byte[] descriptor = next(2);
        flags = Byte.toUnsignedInt(descriptor[0]);
        int sizeCode = descriptor[1] >> 4; // 4 to 7 stand for 64 KiB, 256 KiB, 1 MiB and 4 MiB.
        require((flags & ~OPTIONS) == VERSION_1 && sizeCode >= 4, "descriptor");
        mostBlockBytes = 1 << (8 + 2 * sizeCode);
        int hash = hash(descriptor, next(has(CONTENT_SIZE) ? Long.BYTES : 0));
        require(next(1)[0] == (byte) (hash >> Byte.SIZE), "header checksum");
    }

    @Override
    public int read() throws IOException {
        return hasMore() ? Byte.toUnsignedInt(block.get()) : -1;
    }

    @Override
    public int read(byte[] target, int offset, int length) throws IOException {
        if (!hasMore()) {
            return -1;
        }
        int count = Math.min(length, block.remaining());
        block.get(target, offset, count);
        return count;
    }

    private boolean hasMore() throws IOException {
        while (!block.hasRemaining() && !ended) {
            int header = nextInt();
            ended = header == 0;
            if (!ended) {
                block = ByteBuffer.wrap(nextBlock(header));
            } else if (has(CONTENT_CHECKSUM)) {
                require(nextInt() == (int) contentHash.getValue(), "content checksum");
            }
        }
        return !ended;
    }

    /** The header is the block's length, with the sign bit set if the block was left uncompressed. */
    private byte[] nextBlock(int header) throws IOException {
        int length = header & Integer.MAX_VALUE;
        require(length <= mostBlockBytes, "block length");
        byte[] bytes = next(length);
        if (has(BLOCK_CHECKSUMS)) {
            require(nextInt() == hash(bytes), "block checksum");
        }
        if (header > 0) {
            try (var decoder = new BlockLZ4CompressorInputStream(new ByteArrayInputStream(bytes))) {
                decoder.prefill(history);
                bytes = decoder.readNBytes(mostBlockBytes);
                require(decoder.read() < 0, "unpacked block length");
            }
        }
        if (has(CONTENT_CHECKSUM)) {
            contentHash.update(bytes, 0, bytes.length);
        }
        if (!has(INDEPENDENT_BLOCKS)) {
            byte[] both = ByteBuffer.allocate(history.length + bytes.length).put(history).put(bytes).array();
            history = Arrays.copyOfRange(both, Math.max(0, both.length - HISTORY_BYTES), both.length);
        }
        return bytes;
    }

    private boolean has(int flag) {
        return (flags & flag) != 0;
    }

    private byte[] next(int count) throws IOException {
        byte[] bytes = new byte[count];
        if (stored.readNBytes(bytes, 0, count) < count) {
            throw new EOFException("the frame ends early");
        }
        return bytes;
    }

    private int nextInt() throws IOException {
        return ByteBuffer.wrap(next(Integer.BYTES)).order(ByteOrder.LITTLE_ENDIAN).getInt();
    }

    private static int hash(byte[]... parts) {
        XXHash32 hash = new XXHash32();
        for (byte[] part : parts) {
            hash.update(part, 0, part.length);
        }
        return (int) hash.getValue();
    }

    private static void require(boolean isRight, String part) throws IOException {
        if (!isRight) {
            throw new IOException("the frame has a wrong " + part);
        }
    }
}
