package pyboof;

import java.lang.invoke.MethodType;
import java.math.BigInteger;

/** Gives a result from Python the type that the caller asked for. Python has converted tensors already. */
final class Results {
    private Results() {
    }

    @SuppressWarnings("unchecked")
    static <T> T as(Class<T> type, Object result, Python source) {
        Class<?> boxed = MethodType.methodType(type).wrap().returnType();
        if (boxed == Void.class || result == null && !type.isPrimitive()) {
            return null;
        }
        Object converted = result instanceof Long || result instanceof Double ? number(boxed, (Number) result) : result;
        if (!boxed.isInstance(converted)) {
            String found = result instanceof Number || result instanceof Python || result == null
                    ? String.valueOf(result) : "a " + result.getClass().getName();
            throw new ClassCastException(source + " returned " + found + ", which " + type.getTypeName()
                    + " cannot hold. Ask for another type, or convert it in Python.");
        }
        return (T) converted;
    }

    /** The number itself, if the type cannot hold its value. */
    private static Object number(Class<?> type, Number value) {
        if (type == Double.class) {
            return value.doubleValue();
        }
        if (type == Float.class) {
            boolean overflows = Float.isInfinite(value.floatValue()) && Double.isFinite(value.doubleValue());
            return overflows ? value : (Object) value.floatValue();
        }
        long whole = value.longValue();
        if (value instanceof Double real && (real != whole || real >= 0x1p63)) {
            return value;
        }
        if (type == Long.class) {
            return whole;
        }
        if (type == BigInteger.class) {
            return BigInteger.valueOf(whole);
        }
        if (type == Integer.class && whole == (int) whole) {
            return (int) whole;
        }
        if (type == Short.class && whole == (short) whole) {
            return (short) whole;
        }
        return type == Byte.class && whole == (byte) whole ? (Object) (byte) whole : value;
    }
}
