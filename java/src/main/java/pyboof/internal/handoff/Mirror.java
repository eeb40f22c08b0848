package pyboof.internal.handoff;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;
import pyboof.ElementType;

/**
 * A copy in native memory of a range of a primitive array. Other threads may be writing to the array meanwhile, so
 * only the elements that were changed in the copy go back. A second copy is kept, to tell which those are.
 *
 * <p>Writing back is done in Java, since C can write scattered elements only while it holds off every collection. On the
 * JVMs that need copies, that makes other threads fail with OutOfMemoryError.
 *
 * @param array the primitive array
 * @param start the index of the range's first element
 * @param length the number of elements
 * @param type what they are
 * @param work the copy
 * @param before what the copy held when it was filled
 */
record Mirror(Object array, int start, int length, ElementType type, Block work, Block before) {
    /** From each change on, this much is compared element by element, since changes seldom come alone. */
    private static final int LEAST_STRETCH = 256;
    private static final int LONGEST_STRETCH = 1 << 20;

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
        for (long done = 0; done < bytes; done += LONGEST_STRETCH) {
            int count = (int) Math.min(LONGEST_STRETCH, bytes - done);
            to.memory.slice(done, count).put(from.memory.slice(done, count));
        }
    }

    /** This leaves {@code before} as it was, so it is the last step. */
    void writeBack() {
        long bytes = (long) length * type.byteSize();
        int stretch = LEAST_STRETCH;
        for (long done = 0; done < bytes;) {
            // Bits and not values are compared, since NaN differs from itself and -0.0 does not from 0.0.
            long from = done + Native.equalBytes(work.data() + done, before.data() + done, bytes - done);
            // Where the last stretch ran straight into another change, a longer one saves on searches.
            stretch = from == done && done > 0 ? Math.min(2 * stretch, LONGEST_STRETCH) : LEAST_STRETCH;
            int count = (int) Math.min(stretch, bytes - from);
            if (count > 0) {
                int first = start + (int) (from / type.byteSize());
                merge(work.memory.slice(from, count), before.memory.slice(from, count), first);
            }
            done = from + count;
        }
    }

    /** Writes each changed element of a stretch, which begins at index {@code first} of the array. */
    private void merge(ByteBuffer now, ByteBuffer old, int first) {
        if (array instanceof float[] values) {
            merge(now.asIntBuffer(), old.asIntBuffer(), values, first);
        } else if (array instanceof double[] values) {
            merge(now.asLongBuffer(), old.asLongBuffer(), values, first);
        } else if (array instanceof int[] values) {
            merge(now.asIntBuffer(), old.asIntBuffer(), values, first);
        } else if (array instanceof long[] values) {
            merge(now.asLongBuffer(), old.asLongBuffer(), values, first);
        } else if (array instanceof byte[] values) {
            merge(now, old, values, first);
        } else {
            mergeRareType(now, old, first);
        }
    }

    /** No stock tensor has these types. */
    private void mergeRareType(ByteBuffer now, ByteBuffer old, int first) {
        for (int i = 0, count = now.limit() / type.byteSize(); i < count; i++) {
            if (array instanceof boolean[] values) {
                if (now.get(i) != old.get(i)) {
                    values[first + i] = now.get(i) != 0;
                }
            } else if (now.getShort(2 * i) != old.getShort(2 * i)) {
                if (array instanceof short[] values) {
                    values[first + i] = now.getShort(2 * i);
                } else {
                    ((char[]) array)[first + i] = now.getChar(2 * i);
                }
            }
        }
    }

    private static void merge(IntBuffer now, IntBuffer old, float[] values, int first) {
        for (int i = 0, count = now.limit(); i < count; i++) {
            if (now.get(i) != old.get(i)) {
                values[first + i] = Float.intBitsToFloat(now.get(i));
            }
        }
    }

    private static void merge(LongBuffer now, LongBuffer old, double[] values, int first) {
        for (int i = 0, count = now.limit(); i < count; i++) {
            if (now.get(i) != old.get(i)) {
                values[first + i] = Double.longBitsToDouble(now.get(i));
            }
        }
    }

    private static void merge(IntBuffer now, IntBuffer old, int[] values, int first) {
        for (int i = 0, count = now.limit(); i < count; i++) {
            if (now.get(i) != old.get(i)) {
                values[first + i] = now.get(i);
            }
        }
    }

    private static void merge(LongBuffer now, LongBuffer old, long[] values, int first) {
        for (int i = 0, count = now.limit(); i < count; i++) {
            if (now.get(i) != old.get(i)) {
                values[first + i] = now.get(i);
            }
        }
    }

    private static void merge(ByteBuffer now, ByteBuffer old, byte[] values, int first) {
        for (int i = 0, count = now.limit(); i < count; i++) {
            if (now.get(i) != old.get(i)) {
                values[first + i] = now.get(i);
            }
        }
    }
}
