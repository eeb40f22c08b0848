package pyboof.internal.handoff;

import deepboof.Tensor;
import java.lang.reflect.Array;
import java.nio.Buffer;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.access.Tensors;
import pyboof.internal.libraries.Kind;
import pyboof.internal.libraries.Region;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.pins.Machine;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/** Describes Java's tensors, arrays, images and matrices to Python. The native module trusts what is said here. */
public final class Outgoing {
    private static final String REFUSAL = Machine.current().refusal();
    private static final long LEAST_SHARED_BYTES = Machine.current().leastSharedBytes();
    private static final String SCATTERED =
            "Java holds this tensor of over 2 GiB in several pieces. Share a part of it.";

    private Outgoing() {
    }

    /** Sends the description of a tensor or array, if the object is one. */
    public static void give(Object object) {
        Parcel parcel = describe(object);
        if (parcel != null) {
            (needsCopy(parcel) ? parcel.as(Parcel.UNSHARED, REFUSAL) : parcel).send();
        }
    }

    /** Whether these are elements of an array that this JVM might move. Such a parcel must never be sent. */
    static boolean needsCopy(Parcel parcel) {
        return LEAST_SHARED_BYTES > 0 && parcel.kind() == Parcel.HEAP
                && parcel.words()[Parcel.EXTENT] * parcel.type().byteSize() < LEAST_SHARED_BYTES;
    }

    /** Sends an object as it is. */
    public static void keep(Object object) {
        Native.put(object, null, 0);
    }

    /** Null if the object is no tensor or array. */
    static Parcel describe(Object object) {
        try {
            if (object instanceof Tensor<?> tensor) {
                if (StockType.of(tensor) == null) {
                    return null;
                }
                Stock stock = Stock.of(tensor);
                return inArray(stock.array(), stock.type().element, Layout.rowMajor(stock.shape(), stock.start()));
            }
            if (object instanceof ArrowTensor tensor) {
                return inNativeMemory(tensor);
            }
            Region region = object == null ? null : Kind.regionOf(object);
            return region == null ? null : inArray(region.array(), region.type(), region.layout());
        } catch (IllegalArgumentException error) {
            return Parcel.plain(Parcel.INVALID, 0, error.getMessage());
        }
    }

    /** Sends all the elements of a direct buffer of any type. */
    public static void giveDirect(Buffer buffer, int typeOrdinal) {
        Layout layout = Layout.rowMajor(new int[] {buffer.capacity()}, 0);
        ElementType type = ElementType.values()[typeOrdinal];
        Parcel.elements(Parcel.NATIVE, buffer, type, buffer.isReadOnly(), layout, Native.address(buffer), 0).send();
    }

    private static Parcel inArray(Object array, ElementType type, Layout layout) {
        return Parcel.elements(Parcel.HEAP, array, type, false, layout, layout.offset(), Array.getLength(array));
    }

    private static Parcel inNativeMemory(ArrowTensor tensor) {
        View view = Tensors.viewOf(tensor);
        Memory memory = view.memory();
        Layout layout = view.layout();
        int width = view.type().byteSize();
        long first = view.byteOffset();
        // Memory in several address ranges can still be shared where the view keeps to one window.
        long base = memory.isOneAddressRange() ? 0 : first + Region.reach(layout, false) * width;
        if (!memory.isOneAddressRange()
                && (Region.reach(layout, true) - Region.reach(layout, false)) * width >= memory.available(base)) {
            return Parcel.elements(Parcel.UNSHARED, SCATTERED, view.type(), view.readOnly(), layout, 0, 0);
        }
        long address = Native.address(memory.window(base)) + memory.index(base) + first - base;
        return Parcel.elements(Parcel.NATIVE, tensor, view.type(), view.readOnly(), layout, address, 0);
    }

    /** Copies a tensor or primitive array into a contiguous tensor of the same shape and type. */
    public static void copy(Object source, ArrowTensor target) {
        if (source instanceof ArrowTensor tensor) {
            Tensors.viewOf(tensor).copyInto(Tensors.viewOf(target));
        } else if (source instanceof Tensor<?> tensor) {
            target.copyFrom(tensor);
        } else {
            Stock whole = new Stock(StockType.of(source), source, 0, new int[] {Array.getLength(source)});
            whole.copy(Tensors.viewOf(target), true);
        }
    }

    /** Whether two references are to one object, which Python cannot ask through JPype. */
    public static boolean same(Object one, Object other) {
        return one == other;
    }
}
