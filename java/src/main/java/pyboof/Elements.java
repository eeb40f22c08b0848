package pyboof;

import java.math.BigDecimal;
import java.nio.ByteBuffer;

/** Reads and writes elements of any type. A write refuses a value that the type cannot hold; a cast does not. */
final class Elements {
    private static final double TWO_TO_63 = 0x1p63;
    /** The least magnitude that rounds to infinity in half precision. */
    private static final double HALF_OVERFLOW = 65520;

    private Elements() {
    }

    static double readDouble(ElementType type, ByteBuffer bytes, int at) {
        // DeepBoof's two types come first and alone, so that the JIT inlines them into loops.
        if (type == ElementType.FLOAT32) {
            return bytes.getFloat(at);
        }
        return type == ElementType.FLOAT64 ? bytes.getDouble(at) : readOther(type, bytes, at);
    }

    private static double readOther(ElementType type, ByteBuffer bytes, int at) {
        if (type == ElementType.FLOAT16) {
            return fromHalf(bytes.getShort(at));
        }
        long value = readLong(type, bytes, at);
        if (type == ElementType.UINT64 && value < 0) {
            return (double) halve(value) * 2;
        }
        return value;
    }

    static long readLong(ElementType type, ByteBuffer bytes, int at) {
        return switch (type) {
            case INT8 -> bytes.get(at);
            case INT16 -> bytes.getShort(at);
            case INT32 -> bytes.getInt(at);
            case INT64, UINT64 -> bytes.getLong(at);
            case UINT8 -> Byte.toUnsignedLong(bytes.get(at));
            case UINT16 -> Short.toUnsignedLong(bytes.getShort(at));
            case UINT32 -> Integer.toUnsignedLong(bytes.getInt(at));
            case BOOL -> bytes.get(at) == 0 ? 0 : 1;
            case FLOAT16, FLOAT32, FLOAT64 -> truncate(readDouble(type, bytes, at));
        };
    }

    private static long truncate(double value) {
        if (!(value >= -TWO_TO_63 && value < TWO_TO_63)) {
            throw new ArithmeticException("a long cannot hold " + value + ". Use getDouble.");
        }
        return (long) value;
    }

    static void writeDouble(ElementType type, ByteBuffer bytes, int at, double value) {
        switch (type) {
            case FLOAT64 -> bytes.putDouble(at, value);
            case FLOAT32 -> {
                require(Float.isFinite((float) value) || !Double.isFinite(value), type, value);
                bytes.putFloat(at, (float) value);
            }
            case FLOAT16 -> {
                require(Math.abs(value) < HALF_OVERFLOW || !Double.isFinite(value), type, value);
                bytes.putShort(at, toHalf(value));
            }
            case UINT64 -> {
                require(value >= 0 && value < 2 * TWO_TO_63 && value == Math.rint(value), type, value);
                bytes.putLong(at, value < TWO_TO_63 ? (long) value : new BigDecimal(value).longValue());
            }
            default -> {
                require(value >= -TWO_TO_63 && value < TWO_TO_63 && value == Math.rint(value), type, value);
                writeLong(type, bytes, at, (long) value);
            }
        }
    }

    static void writeLong(ElementType type, ByteBuffer bytes, int at, long value) {
        if (type.isFloat()) {
            // Going through double would round a large value twice.
            writeDouble(type, bytes, at, type == ElementType.FLOAT32 ? (float) value : (double) value);
            return;
        }
        boolean fits = switch (type) {
            case INT8 -> value == (byte) value;
            case INT16 -> value == (short) value;
            case INT32 -> value == (int) value;
            case UINT8, UINT16, UINT32 -> value >>> type.byteSize() * Byte.SIZE == 0;
            case BOOL -> value >>> 1 == 0;
            default -> true;
        };
        if (!fits) {
            throw cannotHold(type, value);
        }
        writeLowBits(type, bytes, at, value);
    }

    private static void writeLowBits(ElementType type, ByteBuffer bytes, int at, long value) {
        switch (type.byteSize()) {
            case 1 -> bytes.put(at, (byte) value);
            case 2 -> bytes.putShort(at, (short) value);
            case 4 -> bytes.putInt(at, (int) value);
            default -> bytes.putLong(at, value);
        }
    }

    /** Converts adjacent elements as NumPy's astype does. */
    static void cast(ElementType from, ByteBuffer source, int sourceAt, ElementType to, ByteBuffer target, int targetAt,
            int count) {
        if (from == to) {
            target.put(targetAt, source, sourceAt, count * from.byteSize());
            return;
        }
        for (int i = 0; i < count; i++) {
            int read = sourceAt + i * from.byteSize();
            int write = targetAt + i * to.byteSize();
            if (from.isFloat()) {
                castDouble(to, target, write, readDouble(from, source, read));
            } else {
                castLong(to, target, write, readLong(from, source, read), from == ElementType.UINT64);
            }
        }
    }

    private static void castDouble(ElementType type, ByteBuffer bytes, int at, double value) {
        switch (type) {
            case FLOAT64 -> bytes.putDouble(at, value);
            case FLOAT32 -> bytes.putFloat(at, (float) value);
            case FLOAT16 -> bytes.putShort(
                    at, toHalf(Math.abs(value) < HALF_OVERFLOW ? value : value * Double.POSITIVE_INFINITY));
            case BOOL -> bytes.put(at, (byte) (value == 0 ? 0 : 1));
            case UINT64 -> bytes.putLong(
                    at, value >= TWO_TO_63 ? (long) (value - TWO_TO_63) | Long.MIN_VALUE : (long) value);
            default -> writeLowBits(type, bytes, at, (long) value);
        }
    }

    private static void castLong(ElementType type, ByteBuffer bytes, int at, long value, boolean isUnsigned) {
        if (!type.isFloat()) {
            writeLowBits(type, bytes, at, type == ElementType.BOOL && value != 0 ? 1 : value);
            return;
        }
        boolean isHalved = isUnsigned && value < 0;
        long signed = isHalved ? halve(value) : value;
        // Going through double would round a large value twice.
        double rounded = type == ElementType.FLOAT32 ? (float) signed : (double) signed;
        castDouble(type, bytes, at, isHalved ? 2 * rounded : rounded);
    }

    /** Halves an unsigned value. Keeping the lowest bit makes the half round as the whole would. */
    private static long halve(long unsigned) {
        return unsigned >>> 1 | unsigned & 1;
    }

    private static void require(boolean fits, ElementType type, double value) {
        if (!fits) {
            throw cannotHold(type, value);
        }
    }

    private static IllegalArgumentException cannotHold(ElementType type, Number value) {
        return new IllegalArgumentException(
                type.label() + " cannot hold " + value + ". Round or clip it, or use a wider element type.");
    }

    // Float.float16ToFloat and its inverse arrive only in Java 20.
    private static double fromHalf(short bits) {
        int exponent = bits >> 10 & 0x1f;
        int fraction = bits & 0x3ff;
        double magnitude = switch (exponent) {
            case 0 -> fraction * 0x1p-24;
            case 0x1f -> fraction == 0 ? Double.POSITIVE_INFINITY : Double.NaN;
            default -> Math.scalb((double) (fraction | 0x400), exponent - 25);
        };
        return bits < 0 ? -magnitude : magnitude;
    }

    private static short toHalf(double value) {
        int sign = Double.doubleToRawLongBits(value) < 0 ? 0x8000 : 0;
        if (!Double.isFinite(value)) {
            return (short) (sign | (Double.isNaN(value) ? 0x7e00 : 0x7c00));
        }
        int exponent = Math.max(Math.getExponent(value), -14);
        // The significand's leading bit, and any carry from rounding, add into the exponent field.
        int significand = (int) Math.rint(Math.scalb(Math.abs(value), 10 - exponent));
        return (short) (sign | ((exponent + 14 << 10) + significand));
    }
}
