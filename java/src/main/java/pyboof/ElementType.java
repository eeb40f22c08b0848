package pyboof;

import java.util.Locale;

/** The twelve element types. Java has no unsigned or 16-bit float primitive, so this says which. */
public enum ElementType {
    /** IEEE 754 half precision, stored as the bits of a {@code short}. */
    FLOAT16(short.class, 2),
    /** IEEE 754 single precision. */
    FLOAT32(float.class, 4),
    /** IEEE 754 double precision. */
    FLOAT64(double.class, 8),
    /** Signed 8-bit integer. */
    INT8(byte.class, 1),
    /** Signed 16-bit integer. */
    INT16(short.class, 2),
    /** Signed 32-bit integer. */
    INT32(int.class, 4),
    /** Signed 64-bit integer. */
    INT64(long.class, 8),
    /** Unsigned 8-bit integer. */
    UINT8(byte.class, 1),
    /** Unsigned 16-bit integer. */
    UINT16(short.class, 2),
    /** Unsigned 32-bit integer. */
    UINT32(int.class, 4),
    /** Unsigned 64-bit integer. */
    UINT64(long.class, 8),
    /** One byte an element: zero is false and anything else is true. */
    BOOL(boolean.class, 1);

    private final Class<?> primitive;
    private final int byteSize;

    ElementType(Class<?> primitive, int byteSize) {
        this.primitive = primitive;
        this.byteSize = byteSize;
    }

    /** {@return the number of bytes that one element takes} */
    public int byteSize() {
        return byteSize;
    }

    Class<?> primitive() {
        return primitive;
    }

    boolean isFloat() {
        return this == FLOAT32 || this == FLOAT64 || this == FLOAT16;
    }

    String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
