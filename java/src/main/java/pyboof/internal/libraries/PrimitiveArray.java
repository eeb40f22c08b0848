package pyboof.internal.libraries;

import java.lang.reflect.Array;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/** {@code float[]} and its kin. */
final class PrimitiveArray extends Kind {
    private final ElementType element;

    PrimitiveArray(Class<?> type) {
        super(type);
        element = ARRAYS.get(type);
    }

    @Override
    Region read(Object array) {
        return new Region(array, element, Layout.rowMajor(new int[] {Array.getLength(array)}, 0), false);
    }

    @Override
    Object make(Region region) {
        // An array has no signedness, so the bytes of a GrayS8 are a byte[] too.
        region.require(type, region.array().getClass() == type ? region.type() : element, type);
        region.requireWholeArray(type);
        return region.array();
    }
}
