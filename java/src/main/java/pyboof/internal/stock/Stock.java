package pyboof.internal.stock;

import deepboof.Tensor;
import java.lang.reflect.Array;
import java.nio.Buffer;
import java.nio.ByteBuffer;
import java.util.Arrays;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.View;

/**
 * A checked snapshot of a stock tensor. DeepBoof checks no sizes and its fields are public, so each
 * field is read once, and only the snapshot is trusted.
 *
 * @param type which stock class
 * @param array its primitive array
 * @param start the index of its first element
 * @param shape its shape
 */
public record Stock(StockType type, Object array, int start, int[] shape) {
    public static Stock of(Tensor<?> tensor) {
        StockType type = StockType.of(tensor);
        if (type == null) {
            throw new IllegalArgumentException(tensor.getClass().getName()
                    + " is not a stock tensor. Use Tensor_F32, _F64, _S32, _S64 or _U8.");
        }
        Object array = tensor.getData();
        int[] lengths = tensor.shape;
        int[] strides = tensor.strides;
        if (array == null || lengths == null || strides == null) {
            throw new IllegalArgumentException("the Java tensor's d, shape or strides is null. Set all three.");
        }
        Stock stock = new Stock(type, array, tensor.startIndex, lengths.clone());
        stock.check(strides);
        return stock;
    }

    private void check(int[] strides) {
        if (shape.length == 0) {
            throw new IllegalArgumentException(
                    "the Java tensor has rank 0, which DeepBoof counts as no elements. Give it a shape with reshape.");
        }
        long size = Layout.rowMajor(shape, 0).size();
        int length = Array.getLength(array);
        if (start < 0 || start + size > length) {
            throw new IllegalArgumentException("the Java tensor's shape " + Arrays.toString(shape) + " needs " + size
                    + " elements from startIndex " + start + ", but its array has " + length
                    + ". Correct its shape or startIndex.");
        }
        if (!isRowMajor(strides)) {
            throw new IllegalArgumentException("the Java tensor's strides " + Arrays.toString(strides)
                    + " are not row-major for shape " + Arrays.toString(shape) + ". Call computeStrides() on it.");
        }
    }

    private boolean isRowMajor(int[] strides) {
        if (strides == null || strides.length != shape.length) {
            return false;
        }
        int expected = 1;
        for (int axis = shape.length - 1; axis >= 0; axis--) {
            if (strides[axis] != expected) {
                return false;
            }
            expected *= shape[axis];
        }
        return true;
    }

    /** A new stock tensor on the array. As a subtensor it throws rather than grow into another. */
    public Tensor<?> header() {
        Tensor<?> tensor = type.create();
        tensor.setData(array);
        tensor.startIndex = start;
        tensor.shape = shape.clone();
        tensor.subtensor = true;
        tensor.computeStrides();
        return tensor;
    }

    private int size() {
        return (int) Layout.rowMajor(shape, 0).size();
    }

    /** The size of the whole array, of which this may be a part. */
    public long arrayBytes() {
        return (long) Array.getLength(array) * type.element.byteSize();
    }

    /** The shape without axis 0. */
    public int[] rowShape() {
        return Arrays.copyOfRange(shape, 1, shape.length);
    }

    /** A range of axis 0, on the same array. The caller keeps it within the tensor. */
    public Stock rows(int first, int count) {
        int[] lengths = shape.clone();
        lengths[0] = count;
        return new Stock(type, array, start + first * (size() / shape[0]), lengths);
    }

    public boolean overlaps(Stock other) {
        return array == other.array && start < other.start + other.size() && other.start < start + size();
    }

    /** The same elements in an array of their own. */
    public Stock duplicate() {
        Object own = Array.newInstance(type.primitive, size());
        System.arraycopy(array, start, own, 0, size());
        return new Stock(type, own, 0, shape);
    }

    boolean describes(Tensor<?> tensor) {
        return tensor.getData() == array && tensor.startIndex == start && tensor.subtensor
                && Arrays.equals(tensor.shape, shape) && isRowMajor(tensor.strides);
    }

    /** Copies every element between the array and a view of the same shape and type. */
    public void copy(View view, boolean intoView) {
        if (view.type() != type.element) {
            throw new IllegalArgumentException("a " + type.tensorClass.getSimpleName() + " holds " + type.element
                    + ", but this tensor holds " + view.type() + ". A bulk copy needs the same element type.");
        }
        if (!Arrays.equals(shape, view.layout().shape())) {
            throw new IllegalArgumentException("the stock tensor has shape " + Arrays.toString(shape)
                    + ", but this tensor has " + view.layout() + ". Reshape one to match.");
        }
        view.forEachPiece(new View.Piece<RuntimeException>() {
            private ByteBuffer current;
            private Buffer typed;

            @Override
            public void accept(ByteBuffer window, int byteIndex, long flatIndex, int count) {
                if (window != current) {
                    current = window;
                    typed = type.typed(window);
                }
                int index = byteIndex / type.element.byteSize();
                if (intoView) {
                    type.put(typed, index, array, start + (int) flatIndex, count);
                } else {
                    type.get(typed, index, array, start + (int) flatIndex, count);
                }
            }
        });
    }
}
