package pyboof.internal.handoff;

import deepboof.Tensor;
import java.nio.ByteBuffer;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.access.Tensors;
import pyboof.internal.libraries.Kind;
import pyboof.internal.libraries.Region;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.pacing.Releases;
import pyboof.internal.pins.ViewedArrays;
import pyboof.internal.stock.Header;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/** Makes Java objects from the parcel that the native module has left waiting on this thread. */
public final class Incoming {
    private static final ThreadLocal<long[]> WORDS = ThreadLocal.withInitial(() -> new long[Parcel.MOST_WORDS]);

    private Incoming() {
    }

    /** The parcel's object, so that JPype wraps it. */
    public static Object fetch() {
        return Native.take(null);
    }

    static Parcel take() {
        long[] words = WORDS.get();
        return new Parcel(words, Native.take(words));
    }

    /** A stock tensor on the parcel's array. Its {@link Header} goes back in the parcel. */
    public static Tensor<?> stockTensor() {
        Header header = headerOn(take());
        Native.put(header, null, 0);
        return header.tensor();
    }

    /** The same with no header, or null if the array's elements are of another type than this. */
    public static Tensor<?> stockTensorIfOf(int typeOrdinal) {
        Parcel parcel = take();
        StockType type = StockType.of(parcel.object());
        return type != null && type.element.ordinal() == typeOrdinal ? headerOn(parcel).tensor() : null;
    }

    private static Header headerOn(Parcel parcel) {
        int start = Math.toIntExact(parcel.words()[Parcel.OFFSET]);
        return new Header(new Stock(StockType.of(parcel.object()), parcel.object(), start, parcel.shape()));
    }

    /** An array, image or matrix on the parcel's array. */
    public static Object view(Class<?> kind) {
        Parcel parcel = take();
        long[] words = parcel.words();
        Layout layout = new Layout(parcel.shape(), parcel.strides(), words[Parcel.OFFSET]);
        ElementType type = parcel.type();
        return Kind.view(kind, new Region(parcel.object(), type, layout, words[Parcel.READ_ONLY] != 0));
    }

    /**
     * A tensor on memory that Python lends. The offset is its address, the extent names the loan, and
     * the object is the pinned array that it lies in, if any.
     */
    public static ArrowTensor arrowTensor() {
        Parcel parcel = take();
        long[] words = parcel.words();
        int[] shape = parcel.shape();
        long[] strides = parcel.strides();
        ElementType type = parcel.type();
        Layout fromFirst = new Layout(shape, strides, 0);
        long before = -Region.reach(fromFirst, false);
        long count = fromFirst.size() == 0 ? 0 : before + Region.reach(fromFirst, true) + 1;
        long start = words[Parcel.OFFSET] - before * type.byteSize();
        boolean readOnly = words[Parcel.READ_ONLY] != 0;
        Releases.Claim loan = loan(words[Parcel.EXTENT], parcel.object());
        Memory memory = Memory.over(count * type.byteSize(), true, (at, length) -> {
            ByteBuffer window = Native.window(start + at, length);
            loan.heldBy(window);
            return window;
        });
        memory.setJavaArray(parcel.object());
        return Tensors.on(new View(memory, type, new Layout(shape, strides, before), readOnly));
    }

    private static Releases.Claim loan(long handle, Object pinnedArray) {
        if (pinnedArray == null) {
            return PythonReferences.claim(handle, null);
        }
        long bytes = Kind.bytesOf(pinnedArray);
        ViewedArrays.add(pinnedArray, bytes);
        return PythonReferences.claim(handle, () -> ViewedArrays.remove(pinnedArray, bytes));
    }
}
