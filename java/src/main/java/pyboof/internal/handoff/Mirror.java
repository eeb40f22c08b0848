package pyboof.internal.handoff;

import pyboof.ElementType;
import pyboof.internal.memory.Changes;

/**
 * A copy in native memory of a range of a primitive array, whose {@link Changes} go back.
 *
 * <p>Writing back is done in Java, since C can write scattered elements only while it holds off every collection. On
 * the JVMs that need copies, that makes other threads fail with OutOfMemoryError.
 *
 * @param array the primitive array
 * @param start the index of the range's first element
 * @param length the number of elements
 * @param type what they are
 * @param work the copy
 * @param before what the copy held when it was filled
 */
record Mirror(Object array, int start, int length, ElementType type, Block work, Block before) {
    private static final int PIECE_BYTES = 1 << 20;

    void fill() {
        Native.copyTwice(array, type.ordinal(), start, length, work.data(), before.data());
    }

    /**
     * Brings each side's changes to the other. Other threads may be writing to either meanwhile, so each is read once,
     * into a third copy, and only the elements that changed are written.
     */
    void exchange() {
        long bytes = (long) length * type.byteSize();
        Block seen = Block.take(bytes);
        try {
            copy(work, seen, bytes);
            new Mirror(array, start, length, type, seen, before).writeBack();
            copy(seen, before, bytes);
            Native.copyTwice(array, type.ordinal(), start, length, seen.data(), 0);
            Native.takeChanges(seen.data(), before.data(), work.data(), bytes, type.byteSize());
        } finally {
            seen.giveBack();
        }
    }

    private static void copy(Block from, Block to, long bytes) {
        for (long done = 0; done < bytes; done += PIECE_BYTES) {
            int count = (int) Math.min(PIECE_BYTES, bytes - done);
            to.memory.slice(done, count).put(from.memory.slice(done, count));
        }
    }

    /** This leaves {@code before} as it was, so it is the last step. */
    void writeBack() {
        new Changes(work.memory, 0, before.memory, 0, type.byteSize()).writeTo(array, start, length);
    }
}
