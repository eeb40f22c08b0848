package pyboof.internal.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import pyboof.internal.pacing.Gauge;
import pyboof.internal.pacing.Releases;

/**
 * Native memory of any size, seen through direct buffers of under 2 GiB each.
 *
 * <p>Window {@code i} starts at byte {@code i * step}, and may run on past the start of the next.
 * Nothing here frees memory. Its owner does, once the collector finds the windows unreachable, and
 * every buffer derived from a window keeps that window reachable.
 */
public final class Memory {
    /** The distance between the starts of overlapping windows. */
    public static final long STEP = 1L << 30;
    /** The longest window: the largest multiple of every element size that an int holds. */
    public static final int LONGEST = Integer.MAX_VALUE - 7;
    /** A smaller tensor leaves about as much garbage on the heap as off it, so the collector keeps up by itself. */
    private static final int LEAST_COUNTED = 1024;

    /** Makes one window. */
    public interface Opener<E extends Exception> {
        ByteBuffer open(long start, int length) throws E;
    }

    private final ByteBuffer[] windows;
    private final long step;
    private final boolean oneAddressRange;
    private Runnable giveBack;
    private Object javaArray;
    private Object sharedFile;
    private boolean isAllocation;

    /** Takes over the windows. They lie in one address range only if one allocation backs them. */
    public Memory(ByteBuffer[] windows, long step, boolean oneAddressRange) {
        for (ByteBuffer window : windows) {
            window.order(ByteOrder.nativeOrder());
        }
        this.windows = windows;
        this.step = windows.length == 1 ? Long.MAX_VALUE : step;
        this.oneAddressRange = oneAddressRange || windows.length == 1;
    }

    /** Covers existing memory with windows that overlap, so that any 1 GiB of it lies in one. */
    public static <E extends Exception> Memory over(long size, boolean oneAddressRange, Opener<E> opener) throws E {
        ByteBuffer[] windows = new ByteBuffer[size <= LONGEST ? 1 : (int) ((size - 1) / STEP + 1)];
        for (int i = 0; i < windows.length; i++) {
            windows[i] = opener.open(i * STEP, (int) Math.min(LONGEST, size - i * STEP));
        }
        return new Memory(windows, STEP, oneAddressRange);
    }

    /** Takes {@code count} elements of {@code width} bytes from a caller's buffer, starting at its position. */
    public static Memory of(ByteBuffer buffer, long count, int width) {
        if (!buffer.isDirect()) {
            throw new IllegalArgumentException(
                    "this buffer is on the Java heap, and has no fixed address. Use ByteBuffer.allocateDirect.");
        }
        ByteBuffer rest = buffer.slice();
        if (count * width > rest.capacity()) {
            throw new IllegalArgumentException("this shape and type need " + count * width + " bytes, but the buffer "
                    + "has " + rest.capacity() + " remaining. Rewind the buffer, or use a smaller shape.");
        }
        if (width > 1 && buffer.order() != ByteOrder.nativeOrder()) {
            throw new IllegalArgumentException("this buffer is " + buffer.order() + ", but tensors are in native "
                    + "order. Call order(ByteOrder.nativeOrder()) on it before filling it, and on any slice of it.");
        }
        if (rest.alignmentOffset(0, width) != 0) {
            throw new IllegalArgumentException("position " + buffer.position() + " of this buffer is not aligned for "
                    + "elements of " + width + " bytes. Start at an address that is a multiple of " + width + ".");
        }
        return new Memory(new ByteBuffer[] {rest.slice(0, (int) (count * width))}, STEP, true);
    }

    /** Allocates zeroed memory, in pieces that split no row of {@code rowBytes} that fits in one. */
    public static Memory allocate(long size, long rowBytes) {
        Memory memory = inPieces(size, rowBytes);
        memory.isAllocation = true;
        return memory;
    }

    private static Memory inPieces(long size, long rowBytes) {
        if (size <= LONGEST) {
            return new Memory(new ByteBuffer[] {direct((int) size)}, STEP, true);
        }
        long step = rowBytes > LONGEST ? STEP : Math.max(1, STEP / rowBytes) * rowBytes;
        long count = (size - 1) / step + 1;
        if (count > Short.MAX_VALUE) {
            throw new OutOfMemoryError("cannot allocate " + size + " bytes. Use a smaller shape.");
        }
        ByteBuffer[] windows = new ByteBuffer[(int) count];
        for (int i = 0; i < windows.length; i++) {
            windows[i] = direct((int) Math.min(step, size - i * step));
        }
        return new Memory(windows, step, false);
    }

    private static ByteBuffer direct(int bytes) {
        ByteBuffer buffer = ByteBuffer.allocateDirect(bytes);
        if (bytes >= LEAST_COUNTED) {
            new Releases.Claim(() -> Gauge.DIRECT.subtract(bytes)).heldBy(buffer);
            Gauge.DIRECT.add(bytes);
        }
        return buffer;
    }

    /** The window that holds a byte. Callers use absolute positions only, as threads share it. */
    public ByteBuffer window(long position) {
        return windows[(int) (position / step)];
    }

    /** Where that byte is in its window. */
    public int index(long position) {
        return (int) (position % step);
    }

    /** The only window, or null if there are several. */
    public ByteBuffer sole() {
        return windows.length == 1 ? windows[0] : null;
    }

    /** How many bytes from this one on lie in its window. */
    public int available(long position) {
        return window(position).capacity() - index(position);
    }

    /** Whether the addresses run on from each window into the next. */
    public boolean isOneAddressRange() {
        return oneAddressRange;
    }

    /** Whether the two came from different calls of {@link #allocate}, and so surely share no byte. */
    boolean isAllocatedApartFrom(Memory other) {
        return this != other && isAllocation && other.isAllocation;
    }

    /** Sets how borrowed memory is given back before it is collected. */
    public void setGiveBack(Runnable action) {
        giveBack = action;
    }

    /** Null unless the memory is borrowed. Only a caller that holds every reference to it may run it. */
    public Runnable giveBack() {
        return giveBack;
    }

    /** Notes that this memory is the inside of a pinned array. Call it before making a tensor on the memory. */
    public void setJavaArray(Object array) {
        javaArray = array;
    }

    /** The pinned array that this memory is known to be in, or null. */
    public Object javaArray() {
        return javaArray;
    }

    /** Notes the file that workers can map in order to see this memory. Call it before making a tensor. */
    public void setSharedFile(Object file) {
        sharedFile = file;
    }

    /** That file, or null. */
    public Object sharedFile() {
        return sharedFile;
    }

    /** A native-order buffer of bytes that lie in one window. */
    public ByteBuffer slice(long position, int length) {
        return window(position).slice(index(position), length).order(ByteOrder.nativeOrder());
    }
}
