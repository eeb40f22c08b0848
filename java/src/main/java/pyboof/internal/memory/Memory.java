package pyboof.internal.memory;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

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

    /** Makes one window. */
    public interface Opener<E extends Exception> {
        ByteBuffer open(long start, int length) throws E;
    }

    private final ByteBuffer[] windows;
    private final long step;
    private final boolean oneAddressRange;
    private Runnable giveBack;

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

    /** Allocates zeroed memory, in pieces that split no row of {@code rowBytes} that fits in one. */
    public static Memory allocate(long size, long rowBytes) {
        if (size <= LONGEST) {
            return new Memory(new ByteBuffer[] {ByteBuffer.allocateDirect((int) size)}, STEP, true);
        }
        long step = rowBytes > LONGEST ? STEP : Math.max(1, STEP / rowBytes) * rowBytes;
        long count = (size - 1) / step + 1;
        if (count > Short.MAX_VALUE) {
            throw new OutOfMemoryError("cannot allocate " + size + " bytes. Use a smaller shape.");
        }
        ByteBuffer[] windows = new ByteBuffer[(int) count];
        for (int i = 0; i < windows.length; i++) {
            windows[i] = ByteBuffer.allocateDirect((int) Math.min(step, size - i * step));
        }
        return new Memory(windows, step, false);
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

    /** Sets how borrowed memory is given back before it is collected. */
    public void setGiveBack(Runnable action) {
        giveBack = action;
    }

    /** Null unless the memory is borrowed. Only a caller that holds every reference to it may run it. */
    public Runnable giveBack() {
        return giveBack;
    }

    /** A native-order buffer of bytes that lie in one window. */
    public ByteBuffer slice(long position, int length) {
        return window(position).slice(index(position), length).order(ByteOrder.nativeOrder());
    }
}
