package pyboof.internal.memory;

import java.nio.ByteBuffer;

/** Bulk copies between any primitive array and a buffer, from the buffer's position on, which they leave as it is. */
public final class PrimitiveArrays {
    private static final int PIECE_ELEMENTS = 1 << 24;

    private PrimitiveArrays() {
    }

    /** Fills an array from the start of some memory. */
    public static void get(Memory memory, Object array, int length, int width) {
        for (int done = 0, count; done < length; done += count) {
            count = Math.min(PIECE_ELEMENTS, length - done);
            get(memory.slice((long) done * width, count * width), array, done, count);
        }
    }

    public static void put(Object array, int start, int count, ByteBuffer bytes) {
        if (array instanceof float[] values) {
            bytes.asFloatBuffer().put(values, start, count);
        } else if (array instanceof double[] values) {
            bytes.asDoubleBuffer().put(values, start, count);
        } else if (array instanceof int[] values) {
            bytes.asIntBuffer().put(values, start, count);
        } else if (array instanceof long[] values) {
            bytes.asLongBuffer().put(values, start, count);
        } else if (array instanceof short[] values) {
            bytes.asShortBuffer().put(values, start, count);
        } else if (array instanceof char[] values) {
            bytes.asCharBuffer().put(values, start, count);
        } else if (array instanceof byte[] values) {
            bytes.put(bytes.position(), values, start, count);
        } else {
            for (int i = 0; i < count; i++) {
                bytes.put(bytes.position() + i, (byte) (((boolean[]) array)[start + i] ? 1 : 0));
            }
        }
    }

    public static void get(ByteBuffer bytes, Object array, int start, int count) {
        if (array instanceof float[] values) {
            bytes.asFloatBuffer().get(values, start, count);
        } else if (array instanceof double[] values) {
            bytes.asDoubleBuffer().get(values, start, count);
        } else if (array instanceof int[] values) {
            bytes.asIntBuffer().get(values, start, count);
        } else if (array instanceof long[] values) {
            bytes.asLongBuffer().get(values, start, count);
        } else if (array instanceof short[] values) {
            bytes.asShortBuffer().get(values, start, count);
        } else if (array instanceof char[] values) {
            bytes.asCharBuffer().get(values, start, count);
        } else if (array instanceof byte[] values) {
            bytes.get(bytes.position(), values, start, count);
        } else {
            for (int i = 0; i < count; i++) {
                ((boolean[]) array)[start + i] = bytes.get(bytes.position() + i) != 0;
            }
        }
    }
}
