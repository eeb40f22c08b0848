package pyboof.internal.memory;

import java.nio.ByteBuffer;
import java.util.function.Function;
import pyboof.ArrowTensor;
import pyboof.ElementType;

/**
 * The inside of an {@link ArrowTensor}, for pyboof's other packages.
 *
 * @param memory what the elements lie in
 * @param type what they are
 * @param layout where they lie
 * @param readOnly whether writes are refused
 */
public record View(Memory memory, ElementType type, Layout layout, boolean readOnly) {
    /** Java tells a buffer's address only as its remainder by a power of two, of which this is the largest. */
    private static final int ADDRESS_MODULUS = 1 << 30;
    private static Function<View, ArrowTensor> wrapper;
    private static Function<ArrowTensor, View> opener;

    /** Receives elements that are adjacent in one window of the memory. */
    public interface Piece<E extends Exception> {
        void accept(ByteBuffer window, int byteIndex, long flatIndex, int count) throws E;
    }

    /** Called by ArrowTensor as it loads, which keeps these two operations out of its API. */
    public static void grant(Function<View, ArrowTensor> wrap, Function<ArrowTensor, View> open) {
        wrapper = wrap;
        opener = open;
    }

    public static View of(ArrowTensor tensor) {
        return opener.apply(tensor);
    }

    public ArrowTensor tensor() {
        ArrowTensorLoaded.ensure();
        return wrapper.apply(this);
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

    /** Loading this class loads ArrowTensor, which calls {@link #grant}. */
    private static final class ArrowTensorLoaded {
        static {
            ArrowTensor.allocate(ElementType.BOOL, 0);
        }

        static void ensure() {
        }
    }
}
