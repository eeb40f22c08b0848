package pyboof.internal.pins;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import pyboof.internal.stock.Stock;

/** Keeps a stock tensor's array in place, and counts the region that it holds, until it is closed. */
public final class Pin implements AutoCloseable {
    private static final Machine MACHINE = Machine.current();
    /** If not, the array is one that the collector never moves, and holding it is enough. */
    private static final boolean IS_NEEDED = MACHINE.canPin();
    private static final long SMALL_BYTES = MACHINE.smallBytes();
    private static final Regions REGIONS = new Regions();

    private final Jni jni;
    private final long address;
    private final boolean isSmall;
    private final boolean addsRegion;
    /** Null once closed, so that a closed pin does not keep the array alive. */
    private Stock stock;

    Pin(Jni jni, Stock stock) {
        this.jni = jni;
        this.stock = stock;
        isSmall = stock.arrayBytes() < SMALL_BYTES;
        address = IS_NEEDED ? jni.pin(stock.array()) : jni.addressOf(stock.array());
        try {
            addsRegion = isSmall && REGIONS.add(address / MACHINE.regionBytes());
        } catch (OutOfMemoryError error) {
            jni.unpin(stock.array(), address);
            throw error;
        }
    }

    /** A native-order buffer that starts so many bytes into the tensor. It must not be used after {@link #close}. */
    public ByteBuffer buffer(long start, int length) {
        long first = address + (long) stock.start() * stock.type().element.byteSize();
        return jni.buffer(first + start, length).order(ByteOrder.nativeOrder());
    }

    /** Whether this pin took a region that the cap has no room for. */
    boolean breaksCap() {
        return addsRegion && RegionCounts.isOverCap();
    }

    @Override
    public synchronized void close() {
        if (stock == null) {
            return;
        }
        if (IS_NEEDED) {
            jni.unpin(stock.array(), address);
        }
        stock = null;
        if (isSmall) {
            REGIONS.remove(address / MACHINE.regionBytes());
        }
    }
}
