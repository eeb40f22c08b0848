package pyboof.onnx;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/** Direct buffers for reuse. There are never more than calls have needed at once. */
final class Buffers {
    private final Deque<ByteBuffer> idle = new ConcurrentLinkedDeque<>();

    /** A native-order buffer whose limit is the length. It holds whatever its last user left. */
    ByteBuffer take(int length) {
        ByteBuffer buffer = idle.pollFirst();
        if (buffer == null || buffer.capacity() < length) {
            return ByteBuffer.allocateDirect(length).order(ByteOrder.nativeOrder());
        }
        return buffer.clear().limit(length);
    }

    void giveBack(ByteBuffer buffer) {
        idle.addFirst(buffer);
    }

    void clear() {
        idle.clear();
    }
}
