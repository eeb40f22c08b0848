package pyboof.internal.memory;

import java.util.Arrays;

/**
 * Where a tensor's elements lie. Immutable: nobody writes to the arrays.
 *
 * @param shape the length of each axis
 * @param strides the step along each axis, in elements
 * @param offset the position of the first element, in elements
 */
public record Layout(int[] shape, long[] strides, long offset) {
    /** NumPy's limit, so that Python can see every tensor. */
    public static final int MOST_AXES = 64;

    /** Receives elements that are adjacent in memory. */
    public interface Run<E extends Exception> {
        void accept(long position, long flatIndex, long count) throws E;
    }

    public static Layout rowMajor(int[] lengths, long offset) {
        int[] shape = lengths.clone();
        if (shape.length > MOST_AXES) {
            throw new IllegalArgumentException(
                    "a tensor has at most " + MOST_AXES + " axes, but this shape has " + shape.length + ".");
        }
        long[] strides = new long[shape.length];
        long stride = 1;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            if (shape[axis] < 0) {
                throw new IllegalArgumentException(
                        "shape " + Arrays.toString(shape) + " has a negative length. Use lengths of 0 or more.");
            }
            strides[axis] = stride;
            if (shape[axis] > Long.MAX_VALUE / Long.BYTES / stride) {
                throw new IllegalArgumentException(
                        "shape " + Arrays.toString(shape) + " has more bytes than a long can count.");
            }
            stride *= Math.max(1, shape[axis]);
        }
        return new Layout(shape, strides, offset);
    }

    public long size() {
        long size = 1;
        for (int length : shape) {
            size *= length;
        }
        return size;
    }

    /** Turns an axis that may count from the end into one that counts from the start. */
    public int axis(int axis) {
        if (axis < -shape.length || axis >= shape.length) {
            throw new IndexOutOfBoundsException("axis " + axis + " is out of range for shape " + this + ".");
        }
        return axis < 0 ? axis + shape.length : axis;
    }

    public long position(int[] coordinate) {
        if (coordinate.length != shape.length) {
            throw new IndexOutOfBoundsException("a coordinate in shape " + this + " needs " + shape.length
                    + " positions, but " + coordinate.length + " were given.");
        }
        long position = offset;
        for (int axis = 0; axis < coordinate.length; axis++) {
            position += term(axis, coordinate[axis]);
        }
        return position;
    }

    /** Where the element with this row-major index lies. */
    public long position(long flatIndex) {
        long position = offset;
        long rest = flatIndex;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            position += rest % shape[axis] * strides[axis];
            rest /= shape[axis];
        }
        return position;
    }

    /** The least position of any element. The layout must not be empty. */
    public long lowest() {
        long position = offset;
        for (int axis = 0; axis < shape.length; axis++) {
            position += Math.min(0, (shape[axis] - 1) * strides[axis]);
        }
        return position;
    }

    /** How many positions there are from the least to the greatest. The layout must not be empty. */
    public long extent() {
        long extent = 1;
        for (int axis = 0; axis < shape.length; axis++) {
            extent += (shape[axis] - 1) * Math.abs(strides[axis]);
        }
        return extent;
    }

    private long term(int axis, int index) {
        if (index < 0 || index >= shape[axis]) {
            throw outOfRange(axis, index);
        }
        return index * strides[axis];
    }

    private IndexOutOfBoundsException outOfRange(int axis, int index) {
        return new IndexOutOfBoundsException(
                "position " + index + " is out of range for axis " + axis + " of shape " + this + ".");
    }

    public boolean isContiguous() {
        return size() == 0 || firstContiguousAxis() == 0;
    }

    private int firstContiguousAxis() {
        long expected = 1;
        int axis = shape.length;
        while (axis > 0 && (shape[axis - 1] == 1 || strides[axis - 1] == expected)) {
            axis--;
            expected *= shape[axis];
        }
        return axis;
    }

    /** How many elements at a time are adjacent in memory. */
    public long runLength() {
        long count = 1;
        for (int axis = firstContiguousAxis(); axis < shape.length; axis++) {
            count *= shape[axis];
        }
        return count;
    }

    /** Visits every element in row-major order, in runs as long as the layout allows. */
    public <E extends Exception> void forEachRun(Run<E> run) throws E {
        long size = size();
        int outer = firstContiguousAxis();
        long count = runLength();
        int[] coordinate = new int[shape.length];
        for (long done = 0; done < size; done += count) {
            run.accept(position(coordinate), done, count);
            advance(coordinate, outer);
        }
    }

    /** Steps the first {@code axes} positions of a coordinate on by one, in row-major order. */
    public void advance(int[] coordinate, int axes) {
        for (int axis = axes - 1; axis >= 0 && ++coordinate[axis] == shape[axis]; axis--) {
            coordinate[axis] = 0;
        }
    }

    public Layout slice(int anyAxis, int from, int to, int step) {
        int axis = axis(anyAxis);
        if (from < 0 || from > to || to > shape[axis]) {
            throw new IndexOutOfBoundsException(
                    "range " + from + " to " + to + " does not lie in axis " + axis + " of shape " + this + ".");
        }
        if (step < 1) {
            throw new IllegalArgumentException("step is " + step + ", but it must be 1 or more.");
        }
        int[] lengths = shape.clone();
        long[] steps = strides.clone();
        lengths[axis] = (int) (((long) to - from + step - 1) / step);
        steps[axis] *= lengths[axis] > 1 ? step : 1;
        return new Layout(lengths, steps, offset + from * strides[axis]);
    }

    public Layout select(int anyAxis, int index) {
        int axis = axis(anyAxis);
        int[] kept = new int[shape.length - 1];
        Arrays.setAll(kept, i -> i < axis ? i : i + 1);
        return pick(kept, offset + term(axis, index));
    }

    public Layout permute(int[] order) {
        int[] axes = order.clone();
        if (!isPermutation(axes, shape.length)) {
            throw new IllegalArgumentException(
                    Arrays.toString(axes) + " does not name each axis of shape " + this + " exactly once.");
        }
        return pick(axes, offset);
    }

    public static boolean isPermutation(int[] axes, int rank) {
        return axes.length == rank && Arrays.stream(axes).filter(a -> a >= 0 && a < rank).distinct().count() == rank;
    }

    private Layout pick(int[] axes, long start) {
        int[] lengths = Arrays.stream(axes).map(axis -> shape[axis]).toArray();
        return new Layout(lengths, Arrays.stream(axes).mapToLong(axis -> strides[axis]).toArray(), start);
    }

    public Layout reshape(int[] requested) {
        int[] lengths = requested.clone();
        for (int axis = 0; axis < lengths.length; axis++) {
            if (lengths[axis] == -1) {
                lengths[axis] = 1;
                long known = rowMajor(lengths, 0).size();
                lengths[axis] = known == 0 ? 0 : (int) Math.min(size() / known, Integer.MAX_VALUE);
                break;
            }
        }
        Layout result = rowMajor(lengths, offset);
        if (result.size() != size()) {
            throw new IllegalArgumentException("shape " + Arrays.toString(requested) + " cannot hold the " + size()
                    + " elements of " + this + ".");
        }
        if (!isContiguous()) {
            throw new IllegalStateException("a strided view cannot be reshaped. Reshape its copy().");
        }
        return result;
    }

    @Override
    public String toString() {
        return Arrays.toString(shape);
    }
}
