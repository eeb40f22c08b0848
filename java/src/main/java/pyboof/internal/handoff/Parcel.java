package pyboof.internal.handoff;

import java.util.Arrays;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/**
 * One value on its way between the languages: some words, and at most one object. The constants are
 * those of native.h.
 *
 * <p>The words of a tensor are its kind, its element type, whether it is read-only, an offset, an
 * extent, its rank, its lengths, and its strides in elements. Any other value has a kind and one word.
 *
 * @param words what the value is
 * @param object what holds its memory
 */
record Parcel(long[] words, Object object) {
    static final int KIND = 0;
    static final int TYPE = 1;
    static final int VALUE = 1;
    static final int READ_ONLY = 2;
    static final int OFFSET = 3;
    static final int EXTENT = 4;
    static final int RANK = 5;
    static final int LENGTHS = 6;
    static final int MOST_WORDS = LENGTHS + 2 * Layout.MOST_AXES;

    /** Any object that is none of the following. */
    static final int OBJECT = 0;
    /** Elements of a Java array, which is the object. The offset and the extent are in elements. */
    static final int HEAP = 1;
    /** Elements in native memory, which the object keeps alive. The offset is their address. */
    static final int NATIVE = 2;
    /** Elements that Python can only copy. The object is the reason. */
    static final int UNSHARED = 3;
    /** An error. The object is the message of a ValueError, or the exception that Python raised. */
    static final int INVALID = 4;
    static final int NONE = 5;
    static final int BOOLEAN = 6;
    static final int INTEGER = 7;
    static final int REAL = 8;
    static final int TEXT = 9;
    /** A Python object, by its address. */
    static final int HANDLE = 10;
    /** An answer that is one of the call's own arguments, by its position. */
    static final int ARGUMENT = 11;
    /** The answer of a call that this thread has no stack left for. */
    static final int NO_STACK = 12;
    /** The answer of a call that came too late, or ended too late, because Python is exiting. */
    static final int NO_PYTHON = 13;
    /** Elements of an ArgumentCopy, which is the object. The offset is their address, the extent its block's. */
    static final int COPY = 14;
    /** An answer of plain data. The object is its bytes, or an array of its sides and then its bytes. */
    static final int ENCODED = 15;
    /** The answer of a call whose outcome the heap has no room for. */
    static final int NO_MEMORY = 16;
    /** As {@link #HEAP}, for an array that Python has just asked for. */
    static final int NEW_ARRAY = 17;

    private static final ElementType[] TYPES = ElementType.values();

    static Parcel plain(int kind, long value, Object object) {
        return new Parcel(new long[] {kind, value}, object);
    }

    static Parcel elements(int kind, Object object, ElementType type, boolean readOnly, Layout layout, long offset,
            long extent) {
        int rank = layout.shape().length;
        long[] words = new long[LENGTHS + 2 * rank];
        words[KIND] = kind;
        words[TYPE] = type.ordinal();
        words[READ_ONLY] = readOnly ? 1 : 0;
        words[OFFSET] = offset;
        words[EXTENT] = extent;
        words[RANK] = rank;
        for (int axis = 0; axis < rank; axis++) {
            words[LENGTHS + axis] = layout.shape()[axis];
            words[LENGTHS + rank + axis] = layout.strides()[axis];
        }
        return new Parcel(words, object);
    }

    /** The same words, as another kind and with another object. This parcel is of no use afterwards. */
    Parcel as(int kind, Object other) {
        words[KIND] = kind;
        return new Parcel(words, other);
    }

    /** The number of elements. */
    long size() {
        long size = 1;
        for (int axis = 0; axis < words[RANK]; axis++) {
            size *= words[LENGTHS + axis];
        }
        return size;
    }

    int kind() {
        return (int) words[KIND];
    }

    ElementType type() {
        return TYPES[(int) words[TYPE]];
    }

    int[] shape() {
        int[] shape = new int[(int) words[RANK]];
        for (int axis = 0; axis < shape.length; axis++) {
            shape[axis] = Math.toIntExact(words[LENGTHS + axis]);
        }
        return shape;
    }

    long[] strides() {
        int rank = (int) words[RANK];
        return Arrays.copyOfRange(words, LENGTHS + rank, LENGTHS + 2 * rank);
    }

    /** Gives this to the native module, which is waiting for it further up this thread's stack. */
    void send() {
        Native.put(object, words, words.length);
    }
}
