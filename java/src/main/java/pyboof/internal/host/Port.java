package pyboof.internal.host;

import deepboof.Tensor;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.LongBuffer;
import pyboof.ArrowTensor;
import pyboof.ElementType;
import pyboof.internal.memory.Layout;
import pyboof.internal.memory.Memory;
import pyboof.internal.memory.View;
import pyboof.internal.stock.Header;
import pyboof.internal.stock.Stock;
import pyboof.internal.stock.StockType;

/**
 * Carries one hand-off at a time between Python and Java.
 *
 * <p>JPype takes microseconds to convert an int array, so numbers travel in {@link #words}: kind,
 * element type, offset, extent, rank, the lengths, then the strides. Objects that Python needs as
 * raw JNI references travel in {@link #slot}. The other end is pyboof/_jvm/port.py.
 */
public final class Port {
    private static final int KIND = 0;
    private static final int TYPE = 1;
    private static final int OFFSET = 2;
    private static final int EXTENT = 3;
    private static final int RANK = 4;
    private static final int LENGTHS = 5;

    private static final int OTHER = 0;
    private static final int HEAP = 1;
    private static final int WRITABLE = 2;
    private static final int READ_ONLY = 3;
    private static final int SCATTERED = 4;

    private static final ElementType[] TYPES = ElementType.values();
    private static final Class<?>[] UNSTOCKED = {short.class, char.class, boolean.class};
    private static final ElementType[] UNSTOCKED_TYPES = {ElementType.INT16, ElementType.UINT16, ElementType.BOOL};

    public final ByteBuffer bytes = ByteBuffer.allocateDirect(Long.BYTES * (LENGTHS + 2 * Layout.MOST_AXES));
    public final Object[] slot = new Object[1];
    private final LongBuffer words = bytes.order(ByteOrder.nativeOrder()).asLongBuffer();

    /** Describes a tensor or primitive array, and leaves its array or first window in the slot. */
    public void describe(Object object) {
        words.put(KIND, OTHER);
        if (object instanceof ArrowTensor tensor) {
            describeView(View.of(tensor));
        } else if (object instanceof Tensor<?> tensor && StockType.of(tensor) != null) {
            Stock stock = Stock.of(tensor);
            write(HEAP, stock.type().element, stock.start(), Array.getLength(stock.array()), stock.shape());
            slot[0] = stock.array();
        } else if (object != null && elementType(object) != null) {
            int length = Array.getLength(object);
            write(HEAP, elementType(object), 0, length, new int[] {length});
            slot[0] = object;
        }
    }

    private static ElementType elementType(Object array) {
        for (int i = 0; i < UNSTOCKED.length; i++) {
            if (array.getClass().getComponentType() == UNSTOCKED[i]) {
                return UNSTOCKED_TYPES[i];
            }
        }
        StockType type = StockType.of(array);
        return type == null ? null : type.element;
    }

    private void describeView(View view) {
        Layout layout = view.layout();
        int kind = view.readOnly() ? READ_ONLY : WRITABLE;
        long first = view.byteOffset();
        // Memory in several address ranges can still be shared where the view keeps to one window.
        long base = view.memory().isOneAddressRange() ? 0 : first + reach(view, false);
        if (!view.memory().isOneAddressRange()
                && reach(view, true) - reach(view, false) >= view.memory().available(base)) {
            kind = SCATTERED;
        }
        write(kind, view.type(), view.memory().index(base) + first - base, 0, layout.shape());
        words.put(LENGTHS + layout.shape().length, layout.strides());
        slot[0] = kind == SCATTERED ? null : view.memory().window(base);
    }

    /** How many bytes the view's highest or lowest element lies from its first. */
    private static long reach(View view, boolean upwards) {
        Layout layout = view.layout();
        long reach = 0;
        for (int axis = 0; layout.size() > 0 && axis < layout.shape().length; axis++) {
            long distance = (layout.shape()[axis] - 1) * layout.strides()[axis];
            reach += upwards ? Math.max(0, distance) : Math.min(0, distance);
        }
        return reach * view.type().byteSize();
    }

    private void write(int kind, ElementType type, long offset, long extent, int[] shape) {
        words.put(KIND, kind).put(TYPE, type.ordinal()).put(OFFSET, offset).put(EXTENT, extent).put(RANK, shape.length);
        for (int axis = 0; axis < shape.length; axis++) {
            words.put(LENGTHS + axis, shape[axis]);
        }
    }

    private int[] shape() {
        int[] shape = new int[(int) words.get(RANK)];
        for (int axis = 0; axis < shape.length; axis++) {
            shape[axis] = Math.toIntExact(words.get(LENGTHS + axis));
        }
        return shape;
    }

    /** Leaves a new array of the described type and extent in the slot; false if the heap is full. */
    public boolean allocate() {
        for (StockType type : StockType.values()) {
            if (type.element.ordinal() == words.get(TYPE)) {
                try {
                    slot[0] = Array.newInstance(type.primitive, Math.toIntExact(words.get(EXTENT)));
                } catch (OutOfMemoryError full) {
                    return false;
                }
            }
        }
        return true;
    }

    /** The described stock tensor on the array in the slot. */
    public Header header() {
        Object array = slot[0];
        slot[0] = null;
        return new Header(new Stock(StockType.of(array), array, Math.toIntExact(words.get(OFFSET)), shape()));
    }

    /** The described tensor on memory that Python lends as one buffer. */
    public ArrowTensor borrow(ByteBuffer window) {
        return borrowAll(new ByteBuffer[] {window});
    }

    /** The same on buffers that start {@link Memory#STEP} bytes apart. */
    public ArrowTensor borrowAll(ByteBuffer[] windows) {
        Layout layout = Layout.rowMajor(shape(), words.get(OFFSET));
        // Here the extent is the number of strides, and none means row-major.
        words.get(LENGTHS + layout.shape().length, layout.strides(), 0, (int) words.get(EXTENT));
        Memory memory = new Memory(windows, Memory.STEP, true);
        return new View(memory, TYPES[(int) words.get(TYPE)], layout, words.get(KIND) == READ_ONLY).tensor();
    }

    /** Copies a tensor or primitive array into a contiguous tensor of the same shape and type. */
    public static void copy(Object source, ArrowTensor target) {
        if (source instanceof ArrowTensor tensor) {
            View.of(tensor).copyInto(View.of(target));
        } else if (source instanceof Tensor<?> tensor) {
            target.copyFrom(tensor);
        } else {
            new Stock(StockType.of(source), source, 0, new int[] {Array.getLength(source)}).copy(View.of(target), true);
        }
    }

    public static boolean same(Object one, Object other) {
        return one == other;
    }
}
