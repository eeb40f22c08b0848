package pyboof.onnx;

import java.math.BigDecimal;
import java.util.Locale;
import pyboof.ArrowTensor;
import pyboof.ElementType;

/** Checks that a cast has changed no number, except by rounding a float to a narrower one. */
final class Casts {
    private static final double TWO_TO_63 = 0x1p63;

    private Casts() {
    }

    /** Both are contiguous, and have the same shape. */
    static void requireSame(ArrowTensor source, ArrowTensor result) {
        ArrowTensor from = source.reshape((int) source.size());
        ArrowTensor to = result.reshape((int) result.size());
        boolean wasFloat = Port.isFloat(from.elementType());
        boolean isFloat = Port.isFloat(to.elementType());
        if (wasFloat && isFloat && to.elementType().byteSize() >= from.elementType().byteSize()) {
            return;
        }
        for (int[] at = {0}; at[0] < from.size(); at[0]++) {
            boolean isSame;
            if (wasFloat && isFloat) {
                isSame = !Double.isInfinite(to.getDouble(at)) || Double.isInfinite(from.getDouble(at));
            } else if (wasFloat || isFloat) {
                isSame = equal((wasFloat ? from : to).getDouble(at), wasFloat ? to : from, at);
            } else {
                isSame = from.getLong(at) == to.getLong(at) && isHuge(from, at) == isHuge(to, at);
            }
            if (!isSame) {
                String value = wasFloat ? Double.toString(from.getDouble(at))
                        : isHuge(from, at) ? Long.toUnsignedString(from.getLong(at)) : Long.toString(from.getLong(at));
                throw new IllegalArgumentException(to.elementType().name().toLowerCase(Locale.ROOT) + " cannot hold "
                        + value + ".");
            }
        }
    }

    /** Whether it is a uint64 that a long shows as negative. */
    private static boolean isHuge(ArrowTensor integers, int[] at) {
        return integers.elementType() == ElementType.UINT64 && integers.getLong(at) < 0;
    }

    private static boolean equal(double number, ArrowTensor integers, int[] at) {
        long integer = integers.getLong(at);
        if (isHuge(integers, at)) {
            return Double.isFinite(number)
                    && new BigDecimal(number).compareTo(new BigDecimal(Long.toUnsignedString(integer))) == 0;
        }
        return number < TWO_TO_63 && number == integer && (long) number == integer;
    }
}
