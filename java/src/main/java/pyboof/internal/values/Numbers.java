package pyboof.internal.values;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Map;
import java.util.function.Function;

/** Gives a number another type, unless its value would not fit. None is ever rounded into an integer. */
final class Numbers {
    /** Each gives null for a number that its class cannot hold. */
    static final Map<Class<?>, Function<Number, Object>> TO = Map.of(
            Double.class, number -> isFinite(number) && Double.isInfinite(number.doubleValue()) ? null
                    : number instanceof Double ? number : (Object) number.doubleValue(),
            Float.class, number -> isFinite(number) && Float.isInfinite(number.floatValue()) ? null
                    : (Object) number.floatValue(),
            Long.class, number -> hasBits(number, Long.SIZE) ? (Object) number.longValue() : null,
            Integer.class, number -> hasBits(number, Integer.SIZE) ? (Object) number.intValue() : null,
            Short.class, number -> hasBits(number, Short.SIZE) ? (Object) number.shortValue() : null,
            Byte.class, number -> hasBits(number, Byte.SIZE) ? (Object) number.byteValue() : null,
            BigInteger.class, Numbers::whole,
            BigDecimal.class, Numbers::decimal);
    /** A decimal such as 1e999999999 is short, but would take minutes to spell out. */
    private static final int MOST_ADDED_ZEROS = 10_000;

    private Numbers() {
    }

    private static boolean isFinite(Number number) {
        return !(number instanceof Double || number instanceof Float) || Double.isFinite(number.doubleValue());
    }

    private static boolean hasBits(Number number, int bits) {
        if (number instanceof Long value) {
            return value << Long.SIZE - bits >> Long.SIZE - bits == value;
        }
        BigInteger whole = whole(number);
        return whole != null && whole.bitLength() < bits;
    }

    private static BigInteger whole(Number number) {
        if (number instanceof BigInteger whole) {
            return whole;
        }
        if (!isFinite(number)) {
            return null;
        }
        BigDecimal exact = number instanceof Double real ? new BigDecimal(real) : decimal(number);
        int scale = exact.stripTrailingZeros().scale();
        return scale <= 0 && scale >= -MOST_ADDED_ZEROS ? exact.toBigInteger() : null;
    }

    private static BigDecimal decimal(Number number) {
        if (number instanceof BigDecimal decimal) {
            return decimal;
        }
        return isFinite(number) ? new BigDecimal(number.toString()) : null;
    }
}
