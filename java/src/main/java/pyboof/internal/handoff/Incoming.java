package pyboof.internal.handoff;

import deepboof.Tensor;
import java.nio.ByteBuffer;
import java.util.Arrays;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.stock.Header;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/** Makes Java objects from the parcel that the native module has left waiting on this thread. */
public final class Incoming {
    private static final ElementType[] TYPES = ElementType.values();
    private static final ThreadLocal<long[]> WORDS = ThreadLocal.withInitial(() -> new long[Parcel.MOST_WORDS]);

    private Incoming() {
    }

    /** The parcel's object, so that JPype wraps it. */
    public static Object fetch() {
        return Native.take(null);
    }

    private static Parcel take() {
        long[] words = WORDS.get();
        return new Parcel(words, Native.take(words));
    }

    /** A stock tensor on the parcel's array. Its {@link Header} goes back in the parcel. */
    public static Tensor<?> stockTensor() {
        Parcel parcel = take();
        int start = Math.toIntExact(parcel.words()[Parcel.OFFSET]);
        Header header = new Header(new Stock(StockType.of(parcel.object()), parcel.object(), start, parcel.shape()));
        Native.put(header, null, 0);
        return header.tensor();
    }

    /** A tensor on memory that Python lends. The offset is its address, and the extent names the loan. */
    public static ArrowTensor arrowTensor() {
        Parcel parcel = take();
        long[] words = parcel.words();
        int[] shape = parcel.shape();
        long[] strides = Arrays.copyOfRange(words, Parcel.LENGTHS + shape.length, Parcel.LENGTHS + 2 * shape.length);
        ElementType type = TYPES[(int) words[Parcel.TYPE]];
        Layout fromFirst = new Layout(shape, strides, 0);
        long before = -Outgoing.reach(fromFirst, false);
        long count = fromFirst.size() == 0 ? 0 : before + Outgoing.reach(fromFirst, true) + 1;
        long start = words[Parcel.OFFSET] - before * type.byteSize();
        Releases.Claim loan = new Releases.Claim(words[Parcel.EXTENT]);
        Memory memory = Memory.over(count * type.byteSize(), true, (at, length) -> {
            ByteBuffer window = Native.window(start + at, length);
            loan.heldBy(window);
            return window;
        });
        return new View(memory, type, new Layout(shape, strides, before), words[Parcel.READ_ONLY] != 0).tensor();
    }
}
