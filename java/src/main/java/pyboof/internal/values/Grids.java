package pyboof.internal.values;

import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import pyboof.internal.memory.PrimitiveArrays;

/** Arrays of arrays of a primitive, such as {@code float[][]}, and their elements in row-major order. */
final class Grids {
    private static final Map<Class<?>, Integer> WIDTHS = Map.of(float.class, 4, double.class, 8, short.class, 2,
            char.class, 2, int.class, 4, long.class, 8, boolean.class, 1, byte.class, 1);

    private Grids() {
    }

    /** A {@code byte[][]} is not one, but a list of bytes. */
    static boolean isGrid(Class<?> type) {
        Class<?> primitive = primitiveOf(type);
        return type.isArray() && type.getComponentType().isArray() && primitive.isPrimitive()
                && primitive != byte.class;
    }

    static Class<?> primitiveOf(Class<?> type) {
        return type.isArray() ? primitiveOf(type.getComponentType()) : type;
    }

    static Class<?> named(String primitive) {
        return WIDTHS.keySet().stream().filter(type -> type.getName().equals(primitive)).findFirst().orElseThrow();
    }

    /** Null if it is ragged, or has a null row. */
    static List<Integer> shapeOf(Object array) {
        List<Integer> shape = new ArrayList<>();
        Object first = array;
        for (Class<?> type = array.getClass(); type.isArray(); type = type.getComponentType()) {
            shape.add(first == null ? 0 : Array.getLength(first));
            first = first instanceof Object[] rows && rows.length > 0 ? rows[0] : null;
        }
        return hasShape(array, shape, 0) ? shape : null;
    }

    private static boolean hasShape(Object array, List<Integer> shape, int axis) {
        boolean fits = array != null && Array.getLength(array) == shape.get(axis);
        for (int i = 0; fits && array instanceof Object[] rows && i < rows.length; i++) {
            fits = hasShape(rows[i], shape, axis + 1);
        }
        return fits;
    }

    /** A size that no buffer can have is given only roughly. */
    static long bytesOf(Class<?> primitive, List<Integer> shape) {
        double bytes = shape.stream().mapToDouble(length -> length).reduce(WIDTHS.get(primitive), (a, b) -> a * b);
        return (long) Math.min(bytes, 0x1p40);
    }

    static void put(Object array, ByteBuffer out) {
        move(array, out, true);
    }

    static Object get(Class<?> primitive, int[] shape, ByteBuffer in) {
        if (bytesOf(primitive, Arrays.stream(shape).boxed().toList()) != in.remaining()) {
            throw new IllegalArgumentException("an array's shape does not fit its bytes.");
        }
        Object array = Array.newInstance(primitive, shape);
        move(array, in, false);
        return array;
    }

    private static void move(Object array, ByteBuffer bytes, boolean intoBytes) {
        if (array instanceof Object[] rows) {
            for (Object row : rows) {
                move(row, bytes, intoBytes);
            }
            return;
        }
        int count = Array.getLength(array);
        if (intoBytes) {
            PrimitiveArrays.put(array, 0, count, bytes);
        } else {
            PrimitiveArrays.get(bytes, array, 0, count);
        }
        bytes.position(bytes.position() + count * WIDTHS.get(array.getClass().getComponentType()));
    }
}
