package pyboof.internal.memory;

import java.nio.ByteBuffer;

/**
 * A copy in native memory of a range of a primitive array. Other threads may be writing to the array meanwhile, so
 * only the elements that were changed in the copy go back. A second copy is kept, to tell which those are.
 *
 * <p>This is Java and not C, since C can write scattered elements only while it holds off every collection. On the
 * JVMs that need copies, that makes other threads fail with OutOfMemoryError.
 *
 * @param array the primitive array
 * @param start the index of the range's first element
 * @param length the number of elements
 * @param width the size of one, in bytes
 * @param work the copy
 * @param before what the copy held when it was filled
 */
public record Mirror(Object array, int start, int length, int width, Memory work, Memory before) {
    /** Small enough to stay in the processor's cache between the first copy and the second. */
    private static final int PIECE_BYTES = 128 << 10;
    /** From each change on, this much is compared element by element, since changes seldom come alone. */
    private static final int STRETCH_BYTES = 512;

    public void fill() {
        for (long done = 0, bytes = (long) length * width; done < bytes; done += PIECE_BYTES) {
            int count = (int) Math.min(PIECE_BYTES, bytes - done);
            ByteBuffer piece = work.slice(done, count);
            read(start + (int) (done / width), count / width, piece);
            before.window(done).put(before.index(done), piece, 0, count);
        }
    }

    /** Call {@link #fill} before this is called again. */
    public void writeBack() {
        for (long done = 0, bytes = (long) length * width; done < bytes; done += PIECE_BYTES) {
            int count = (int) Math.min(PIECE_BYTES, bytes - done);
            ByteBuffer now = work.slice(done, count);
            ByteBuffer old = before.slice(done, count);
            // Bits and not values are compared, since NaN differs from itself and -0.0 does not from 0.0.
            for (int distance = now.mismatch(old); distance >= 0; distance = now.mismatch(old)) {
                int from = (now.position() + distance) & -width;
                // Where the last stretch ran straight into another change, a longer one saves on searches.
                int stretch = distance < 2 * Long.BYTES ? Math.max(from, STRETCH_BYTES) : STRETCH_BYTES;
                int to = Math.min(count, from + stretch);
                merge(now, old, from / width, to / width, start + (int) (done / width));
                now.position(to);
                old.position(to);
            }
        }
    }

    private void read(int first, int count, ByteBuffer piece) {
        if (array instanceof float[] values) {
            piece.asFloatBuffer().put(0, values, first, count);
        } else if (array instanceof double[] values) {
            piece.asDoubleBuffer().put(0, values, first, count);
        } else if (array instanceof int[] values) {
            piece.asIntBuffer().put(0, values, first, count);
        } else if (array instanceof long[] values) {
            piece.asLongBuffer().put(0, values, first, count);
        } else {
            piece.put(0, (byte[]) array, first, count);
        }
    }

    /** Writes each changed element of a stretch of one piece. The piece begins at index {@code first} of the array. */
    private void merge(ByteBuffer now, ByteBuffer old, int from, int to, int first) {
        if (array instanceof float[] values) {
            for (int i = from; i < to; i++) {
                if (now.getInt(i * Float.BYTES) != old.getInt(i * Float.BYTES)) {
                    values[first + i] = now.getFloat(i * Float.BYTES);
                }
            }
        } else if (array instanceof double[] values) {
            for (int i = from; i < to; i++) {
                if (now.getLong(i * Double.BYTES) != old.getLong(i * Double.BYTES)) {
                    values[first + i] = now.getDouble(i * Double.BYTES);
                }
            }
        } else if (array instanceof int[] values) {
            for (int i = from; i < to; i++) {
                if (now.getInt(i * Integer.BYTES) != old.getInt(i * Integer.BYTES)) {
                    values[first + i] = now.getInt(i * Integer.BYTES);
                }
            }
        } else if (array instanceof long[] values) {
            for (int i = from; i < to; i++) {
                if (now.getLong(i * Long.BYTES) != old.getLong(i * Long.BYTES)) {
                    values[first + i] = now.getLong(i * Long.BYTES);
                }
            }
        } else {
            byte[] values = (byte[]) array;
            for (int i = from; i < to; i++) {
                if (now.get(i) != old.get(i)) {
                    values[first + i] = now.get(i);
                }
            }
        }
    }
}
