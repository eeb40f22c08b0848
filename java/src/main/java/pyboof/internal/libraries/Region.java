package pyboof.internal.libraries;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Locale;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;

/**
 * Elements that lie in a Java array. Making one checks that they all do.
 *
 * @param array the primitive array
 * @param type what the elements mean
 * @param layout where they lie
 * @param readOnly whether Python may not write to them
 */
public record Region(Object array, ElementType type, Layout layout, boolean readOnly) {
    public Region {
        if (array == null) {
            throw new IllegalArgumentException("the Java object's data is null. Give it an array.");
        }
        Layout.rowMajor(layout.shape(), 0); // Refuses negative lengths, and sizes that overflow.
        long low = layout.offset() + reach(layout, false);
        long high = layout.offset() + reach(layout, true);
        if (layout.size() == 0) {
            layout = new Layout(layout.shape(), layout.strides(), 0);
        } else if (low < 0 || high < low || high >= Array.getLength(array)) {
            throw new IllegalArgumentException("the Java object's shape " + layout + ", strides "
                    + Arrays.toString(layout.strides()) + " and start " + layout.offset() + " need elements " + low
                    + " to " + high + ", but its array has " + Array.getLength(array) + ". Correct its fields.");
        }
    }

    /** How many elements the highest or lowest one lies from the first. */
    public static long reach(Layout layout, boolean upwards) {
        long reach = 0;
        for (int axis = 0; axis < layout.shape().length; axis++) {
            if (layout.shape()[axis] == 0) {
                return 0;
            }
            long distance = (layout.shape()[axis] - 1) * layout.strides()[axis];
            reach += upwards ? Math.max(0, distance) : Math.min(0, distance);
        }
        return reach;
    }

    int length(int axis) {
        return layout.shape()[axis];
    }

    /** Whether a step along an axis is this long. Along an axis of one position, any step is. */
    boolean steps(int axis, long stride) {
        return length(axis) < 2 || layout.size() == 0 || layout.strides()[axis] == stride;
    }

    /** Throws unless these are elements of this type in an array of that class, and may be written. */
    void require(Class<?> kind, ElementType wanted, Class<?> arrayClass) {
        if (type != wanted) {
            String name = wanted.name().toLowerCase(Locale.ROOT);
            throw refusal(kind, "it holds " + name + ", but this tensor holds " + type.name().toLowerCase(Locale.ROOT)
                    + ". Ask for the class that fits, or cast with x.to(\"" + name + "\").");
        }
        if (array.getClass() != arrayClass) {
            throw refusal(kind, "this tensor's memory is a " + array.getClass().getSimpleName() + ". Pass its copy().");
        }
        if (readOnly) {
            throw refusal(kind, "this tensor is read-only. Pass its copy().");
        }
    }

    void requireRank(Class<?> kind, int rank, String axes) {
        if (layout.shape().length != rank) {
            throw refusal(kind, "it needs " + axes + ", but this tensor has shape " + layout
                    + ". Index or reshape the tensor.");
        }
    }

    /** For classes that have no offset or stride, and that are free to use all of their array. */
    void requireWholeArray(Class<?> kind) {
        if (!layout.isContiguous() || layout.size() != Array.getLength(array)) {
            throw refusal(kind, "it needs a whole array in row-major order, but this tensor is a part or a strided view"
                    + " of one. Pass its copy(), and use copy_from() to bring results back.");
        }
    }

    static IllegalArgumentException refusal(Class<?> kind, String reason) {
        return new IllegalArgumentException("cannot share this tensor as a " + kind.getSimpleName() + ": " + reason);
    }
}
