package pyboof.internal.memory;

import java.nio.ByteBuffer;
import java.util.function.BiFunction;
import pyboof.ElementType;

/**
 * The inside of an ArrowTensor, for pyboof's other packages.
 *
 * @param memory what the elements lie in
 * @param type what they are
 * @param layout where they lie
 * @param readOnly whether writes are refused
 */
public record View(Memory memory, ElementType type, Layout layout, boolean readOnly) {
    /** Java tells a buffer's address only as its remainder by a power of two, of which this is the largest. */
    private static final int ADDRESS_MODULUS = 1 << 30;
    private static volatile BiFunction<ElementType, int[], View> largeAllocator;

    /** Receives elements that are adjacent in one window of the memory. */
    public interface Piece<E extends Exception> {
        void accept(ByteBuffer window, int byteIndex, long flatIndex, int count) throws E;
    }

    /** Zeroed, row-major memory. It is in one address range if it is under 2 GiB, or if Python is here. */
    public static View allocate(ElementType type, int[] shape) {
        Layout layout = Layout.rowMajor(shape, 0);
        long bytes = layout.size() * type.byteSize();
        BiFunction<ElementType, int[], View> python = largeAllocator;
        if (bytes > Memory.LONGEST && python != null) {
            return python.apply(type, layout.shape());
        }
        long rowBytes = type.byteSize() * (shape.length == 0 ? 1 : layout.strides()[0]);
        return new View(Memory.allocate(bytes, rowBytes), type, layout, false);
    }

    /** Java 17 cannot allocate more than 2 GiB in one piece, but Python can do that for it. */
    public static void allocateLargeWith(BiFunction<ElementType, int[], View> allocator) {
        largeAllocator = allocator;
    }

    /** A contiguous, writable copy. */
    public View copy() {
        View copy = allocate(type, layout.shape());
        copyInto(copy);
        return copy;
    }

    public View with(Layout other) {
        return new View(memory, type, other, readOnly);
    }

    public long byteOffset() {
        return layout.size() == 0 ? 0 : layout.offset() * type.byteSize();
    }

    public long byteSize() {
        return layout.size() * type.byteSize();
    }

    /**
     * False only if the two share no byte. Different Memory objects can show the same bytes, so this compares
     * addresses. It sees only their remainders, and so may suspect views that are apart.
     */
    public boolean mayOverlap(View other) {
        if (layout.size() == 0 || other.layout.size() == 0 || memory.isAllocatedApartFrom(other.memory)) {
            return false;
        }
        if (!memory.isOneAddressRange() || !other.memory.isOneAddressRange()) {
            return true;
        }
        int distance = other.lowestAddress() - lowestAddress();
        return Math.floorMod(distance, ADDRESS_MODULUS) < layout.extent() * type.byteSize()
                || Math.floorMod(-distance, ADDRESS_MODULUS) < other.layout.extent() * other.type.byteSize();
    }

    private int lowestAddress() {
        long at = layout.lowest() * type.byteSize();
        return memory.window(at).alignmentOffset(memory.index(at), ADDRESS_MODULUS);
    }

    /** Visits every element in row-major order. */
    public <E extends Exception> void forEachPiece(Piece<E> piece) throws E {
        int width = type.byteSize();
        layout.<E>forEachRun((position, flatIndex, count) -> {
            long done = 0;
            while (done < count) {
                long at = (position + done) * width;
                int length = (int) Math.min(count - done, memory.available(at) / width);
                piece.accept(memory.window(at), memory.index(at), flatIndex + done, length);
                done += length;
            }
        });
    }

    /** Copies every element into a contiguous view of the same shape and type. */
    public void copyInto(View target) {
        int width = type.byteSize();
        forEachPiece((window, byteIndex, flatIndex, count) -> {
            int done = 0;
            while (done < count * width) {
                long at = target.byteOffset() + flatIndex * width + done;
                int length = Math.min(count * width - done, target.memory.available(at));
                target.memory.window(at).put(target.memory.index(at), window, byteIndex + done, length);
                done += length;
            }
        });
    }
}
