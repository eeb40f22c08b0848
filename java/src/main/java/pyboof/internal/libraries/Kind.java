package pyboof.internal.libraries;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.util.Map;
import pyboof.ElementType;

/** A class of another library whose objects keep their elements in a public array. */
public abstract class Kind {
    /** Bytes are taken to be unsigned, as in Tensor_U8. */
    static final Map<Class<?>, ElementType> ARRAYS = Map.of(
            float[].class, ElementType.FLOAT32, double[].class, ElementType.FLOAT64,
            byte[].class, ElementType.UINT8, short[].class, ElementType.INT16,
            int[].class, ElementType.INT32, long[].class, ElementType.INT64,
            char[].class, ElementType.UINT16, boolean[].class, ElementType.BOOL);

    private static final ClassValue<Kind> KINDS = new ClassValue<>() {
        @Override
        protected Kind computeValue(Class<?> type) {
            try {
                if (ARRAYS.containsKey(type)) {
                    return new PrimitiveArray(type);
                }
                if (Matrix.is(type)) {
                    return new Matrix(type);
                }
                if (Planar.is(type)) {
                    return new Planar(type);
                }
                if (Image.is(type)) {
                    return new Image(type);
                }
                return type.getSuperclass() == null ? null : get(type.getSuperclass());
            } catch (ReflectiveOperationException error) {
                throw new IllegalArgumentException(type.getName() + " is not as pyboof knows it: " + error, error);
            }
        }
    };

    final Class<?> type;

    Kind(Class<?> type) {
        this.type = type;
    }

    /** Where an object's elements lie, from one reading of its fields. Null if that is not in one array. */
    public static Region regionOf(Object object) {
        Kind kind = KINDS.get(object.getClass());
        try {
            return kind == null ? null : kind.read(object);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    /** Throws NoSuchElementException if no primitive array holds this type. */
    public static Object newArray(ElementType type, int length) {
        return Array.newInstance(ARRAYS.keySet().stream().filter(kind -> ARRAYS.get(kind) == type).findFirst()
                .orElseThrow().getComponentType(), length);
    }

    /** The size of a primitive array's elements, all together. */
    public static long bytesOf(Object array) {
        return (long) Array.getLength(array) * ARRAYS.get(array.getClass()).byteSize();
    }

    /** Whether {@link #view} knows this very class. */
    public static boolean isKnown(Class<?> type) {
        Kind kind = KINDS.get(type);
        return kind != null && kind.type == type;
    }

    /** A new object of a known class, on the region's own array. */
    public static Object view(Class<?> type, Region region) {
        try {
            return KINDS.get(type).make(region);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    abstract Region read(Object object) throws ReflectiveOperationException;

    abstract Object make(Region region) throws ReflectiveOperationException;

    final Field field(String name) throws NoSuchFieldException {
        return type.getField(name);
    }
}
