package pyboof.internal.memory;

import java.nio.ByteBuffer;
import java.nio.IntBuffer;
import java.nio.LongBuffer;

/**
 * What Python has changed in a copy of some elements. Other threads may be writing to the originals meanwhile, so only
 * those that were changed go back. A second copy tells which they are. Bits and not values are compared, since NaN
 * differs from itself and -0.0 does not from 0.0.
 *
 * @param work holds the copy that Python had
 * @param workAt where that starts
 * @param before holds what the copy was filled with
 * @param beforeAt where that starts
 * @param width the size of an element
 */
public record Changes(Memory work, long workAt, Memory before, long beforeAt, int width) {
    /** From each change on, this much is compared element by element, since changes seldom come alone. */
    private static final int LEAST_STRETCH = 256;
    private static final int LONGEST_STRETCH = 1 << 20;

    private interface Merge {
        void apply(long index, ByteBuffer now, ByteBuffer old);
    }

    /** Writes them to a range of a primitive array. */
    public void writeTo(Object array, int start, int length) {
        forEachStretch(0, length, (index, now, old) -> mergeInto(array, start + (int) index, now, old));
    }

    /** Writes them to a view, of which the copy was made in row-major order. */
    public void writeTo(View view) {
        view.forEachPiece((window, byteIndex, flatIndex, count) -> forEachStretch(flatIndex, count,
                (index, now, old) -> {
            int first = byteIndex + (int) (index - flatIndex) * width;
            for (int at = 0; at < now.limit(); at += width) {
                mergeElement(now, old, at, window, first + at);
            }
        }));
    }

    private void mergeElement(ByteBuffer now, ByteBuffer old, int at, ByteBuffer target, int targetAt) {
        if (width == Long.BYTES && now.getLong(at) != old.getLong(at)) {
            target.putLong(targetAt, now.getLong(at));
        } else if (width == Integer.BYTES && now.getInt(at) != old.getInt(at)) {
            target.putInt(targetAt, now.getInt(at));
        } else if (width == Short.BYTES && now.getShort(at) != old.getShort(at)) {
            target.putShort(targetAt, now.getShort(at));
        } else if (width == 1 && now.get(at) != old.get(at)) {
            target.put(targetAt, now.get(at));
        }
    }

    private void forEachStretch(long first, long count, Merge merge) {
        long end = (first + count) * width;
        int stretch = LEAST_STRETCH / 2;
        for (long done = first * width; done < end;) {
            int span = (int) Math.min(LONGEST_STRETCH, end - done);
            int equal = work.slice(workAt + done, span).mismatch(before.slice(beforeAt + done, span));
            // Where the last stretch ran straight into another change, a longer one saves on searches.
            stretch = equal >= 0 && equal < LEAST_STRETCH ? Math.min(2 * stretch, LONGEST_STRETCH) : LEAST_STRETCH;
            done += equal < 0 ? span : equal - equal % width;
            if (equal >= 0) {
                int length = (int) Math.min(stretch, end - done);
                merge.apply(done / width, work.slice(workAt + done, length), before.slice(beforeAt + done, length));
                done += length;
            }
        }
    }

    /** Writes each changed element of a stretch, which begins at index {@code first} of the array. */
    private static void mergeInto(Object array, int first, ByteBuffer now, ByteBuffer old) {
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
            mergeRareType(array, first, now, old);
        }
    }

    /** No stock tensor has these types. */
    private static void mergeRareType(Object array, int first, ByteBuffer now, ByteBuffer old) {
        for (int i = 0, count = now.limit() / (array instanceof boolean[] ? 1 : 2); i < count; i++) {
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
