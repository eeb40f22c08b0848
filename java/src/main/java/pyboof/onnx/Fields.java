package pyboof.onnx;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;

/** Protobuf fields that are being written. They refer to the bytes that they are given, and copy none until the end. */
final class Fields {
    /** Anything larger is kept off the heap, which may be smaller than a model. */
    static final int MOST_HEAP_BYTES = 32 << 20;
    private static final int LONGEST_VARINT = 10;

    private final List<ByteBuffer> pieces = new ArrayList<>();
    private long size;

    long size() {
        return size;
    }

    Fields raw(ByteBuffer bytes) {
        pieces.add(bytes);
        size += bytes.remaining();
        return this;
    }

    Fields add(Fields others) {
        others.pieces.forEach(this::raw);
        return this;
    }

    Fields integer(int number, long value) {
        return varint(number << 3).varint(value);
    }

    Fields message(int number, Fields content) {
        return varint(number << 3 | 2).varint(content.size).add(content);
    }

    Fields text(int number, String text) {
        return message(number, new Fields().raw(StandardCharsets.UTF_8.encode(text)));
    }

    private Fields varint(long value) {
        ByteBuffer bytes = ByteBuffer.allocate(LONGEST_VARINT);
        long rest = value;
        for (; rest >>> 7 != 0; rest >>>= 7) {
            bytes.put((byte) (rest | 0x80));
        }
        return raw(bytes.put((byte) rest).flip());
    }

    /** A copy that nothing else can change. A large one lies in a temporary file, which has no name any more. */
    Message joined() throws IOException {
        if (size <= MOST_HEAP_BYTES) {
            ByteBuffer all = ByteBuffer.allocate((int) size);
            pieces.forEach(piece -> all.put(piece.duplicate()));
            return new Message(all.flip());
        }
        try (FileChannel file = FileChannel.open(Files.createTempFile("pyboof-", ".onnx"), StandardOpenOption.READ,
                StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE)) {
            for (ByteBuffer piece : pieces) {
                // In steps, since Java copies what it writes from the heap into a direct buffer as large.
                for (int done = 0; done < piece.remaining();) {
                    done += file.write(piece.slice(done, Math.min(1 << 20, piece.remaining() - done)));
                }
            }
            return new Message(file.map(FileChannel.MapMode.READ_ONLY, 0, size));
        }
    }
}
